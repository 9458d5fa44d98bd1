"""`faceverify train`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from faceverify.cli.research import (
    AlignedOption,
    DirectoryArgument,
    add_method_options,
    list_images,
    report_skipped_file,
    report_unused_options,
    show_stages,
)
from faceverify.errors import ModelError
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import MethodName
lazy from faceverify.features.registry import create_extractor
lazy from faceverify.model.file_format import save_model
lazy from faceverify.settings import load_settings
lazy from faceverify.training.cross_fitting import check_training_size
lazy from faceverify.training.samples import extract_samples
lazy from faceverify.training.trainer import train_model


@add_method_options
def train_directory(
    directory: DirectoryArgument,
    *,
    output: Annotated[Path, typer.Option(dir_okay=False, help="The model file to write.")],
    method: Annotated[MethodName, typer.Option(help="The subspace method.")] = "nmffaces",
    features: Annotated[str, typer.Option(help="compact, pixels or sface.")] = "compact",
    aligned: AlignedOption = False,
    options: OptionValues,
) -> None:
    """Train a model on a directory of face images."""
    # Both checks come before minutes of work.
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise ModelError(
            f"--output is {str(output)!r}, but {str(output.parent)!r} is not a writable directory."
        )
    report_unused_options([method], options)
    images = list_images(directory)
    check_training_size([image.client_id for image in images])

    extractor = create_extractor(
        features, aligned=aligned, model_directory=load_settings().model_dir
    )
    with show_stages() as on_progress:
        samples = extract_samples(extractor, images, report_skipped_file, on_progress)
        samples = samples.select_faces()
        model = train_model(
            extractor,
            samples.features,
            [image.client_id for image in samples.images],
            method=method,
            options=options,
            on_progress=on_progress,
        )
    save_model(model, output)

    model_path, image_directory = (shlex.quote(str(p.absolute())) for p in (output, directory))
    print(
        f"Trained {method} on {len(samples.images)} images of {model.parameters['person_count']} "
        f"people; {len(images) - len(samples.images)} files were unusable.\n"
        f"EER on pairs of images of held-out people: {model.error_rates[0]['eer']:.1%}.\n"
        f"Wrote {model_path}. Next, enroll these people and serve:\n"
        f"  faceverify import {image_directory} --model {model_path}\n"
        f"  faceverify serve --model {model_path}\n"
        "If the database already has clients of another model, first run:\n"
        f"  faceverify switch-model {model_path}"
    )
