"""`faceverify evaluate`."""

import functools
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from faceverify.cli.research import (
    AlignedOption,
    DirectoryArgument,
    add_method_options,
    list_images,
    report_skipped_file,
    show_stages,
)
from faceverify.errors import InvalidRequestError
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import METHOD_NAMES, SeedOptions
lazy from faceverify.cli.output import escape_text
lazy from faceverify.datasets.pairs import read_pairs_file
lazy from faceverify.evaluation.protocols import Experiment
lazy from faceverify.evaluation.report import create_report_directory, write_report
lazy from faceverify.evaluation.results import Evaluation, format_table
lazy from faceverify.evaluation.systems import MethodSystem, ModelSystem, System
lazy from faceverify.features.registry import create_extractor
lazy from faceverify.model.loading import load_model
lazy from faceverify.settings import load_settings
lazy from faceverify.subspace.registry import validate_method_name
lazy from faceverify.target_far import validate_target_far
lazy from faceverify.training.samples import Samples, extract_samples

# An option of another protocol is refused, so that nobody believes that it took effect.
PROTOCOL_OPTIONS = {
    "lausanne": ("split_count", "configuration", "unseen_clients"),
    "four-fold": (),
    "pairs": ("pairs_file",),
    "enroll": ("split_count", "reference_count", "probe_directory", "target_far"),
}


@add_method_options
def evaluate_directory(
    directory: DirectoryArgument,
    *,
    protocol: Annotated[
        Literal["lausanne", "four-fold", "pairs", "enroll"],
        typer.Option(help="enroll measures the service's own decisions."),
    ],
    model: Annotated[
        str | None, typer.Option(help="default, sface or the path of a trained model.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help=f"Train on each split. May repeat: {', '.join(METHOD_NAMES)}, or all."),
    ] = None,
    features: Annotated[
        str | None, typer.Option(help="For --method: compact (the default), pixels or sface.")
    ] = None,
    aligned: AlignedOption = False,
    pairs_file: Annotated[
        Path | None, typer.Option(dir_okay=False, help="pairs: the list, in LFW's format.")
    ] = None,
    split_count: Annotated[
        int | None, typer.Option(min=1, help="Random splits: 10 for lausanne, 1 for enroll.")
    ] = None,
    configuration: Annotated[
        Literal["I", "II"] | None, typer.Option(help="lausanne: I by default.")
    ] = None,
    unseen_clients: Annotated[
        bool | None,
        typer.Option("--unseen-clients", help="lausanne: train the projection on other people."),
    ] = None,
    reference_count: Annotated[
        int | None, typer.Option(min=1, help="enroll: references per client, 3 by default.")
    ] = None,
    probe_directory: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="enroll: the images that make the claims."),
    ] = None,
    target_far: Annotated[
        float | None, typer.Option(help="enroll: FACEVERIFY_TARGET_FAR by default.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object per method.")] = False,
    report_directory: Annotated[
        Path | None, typer.Option(file_okay=False, help="Write index.html and CSV files here.")
    ] = None,
    options: OptionValues,
) -> None:
    """Measure the error rates of a model, or compare methods, on a directory of face images."""
    arguments = select_protocol_arguments(
        protocol,
        split_count=split_count,
        configuration=configuration,
        unseen_clients=unseen_clients,
        pairs_file=pairs_file,
        reference_count=reference_count,
        probe_directory=probe_directory,
        target_far=target_far,
    )
    systems = create_systems(model, method or [], features, aligned, options)
    if report_directory is not None:
        create_report_directory(report_directory)
    evaluations = run_protocol(
        protocol, systems, directory, SeedOptions.select(options).seed, arguments
    )
    if as_json:
        print(*(json.dumps(evaluation.summarize()) for evaluation in evaluations), sep="\n")
    else:
        print(*map(escape_text, format_table(evaluations)), sep="\n")
    if report_directory is not None:
        write_report(evaluations, directory, report_directory)


def select_protocol_arguments(protocol: str, **values: Any) -> dict[str, Any]:
    """Return those of `values` that are set, and check that `protocol` takes them."""
    arguments = {name: value for name, value in values.items() if value is not None}
    for name in sorted(arguments.keys() - PROTOCOL_OPTIONS[protocol]):
        raise InvalidRequestError(
            f"--{name.replace('_', '-')} does not apply to --protocol {protocol}. Remove it."
        )
    if protocol == "pairs" and "pairs_file" not in arguments:
        raise InvalidRequestError("--protocol pairs needs --pairs-file.")
    if protocol == "enroll":
        validate_target_far(arguments.setdefault("target_far", load_settings().target_far))
    return arguments


def create_systems(
    model_name: str | None,
    methods: Sequence[str],
    features: str | None,
    aligned: bool,
    options: OptionValues,
) -> list[System]:
    settings = load_settings()
    systems: list[System] = []
    if not methods and (features or options.keys() - {"seed"}):
        raise InvalidRequestError(
            "--features and the methods' options need --method. A model has its own."
        )
    if model_name or not methods:
        model_name = model_name or settings.model or "default"
        model = load_model(model_name, settings.model_dir)
        if aligned and not model.extractor.aligned:
            extractor = create_extractor(
                model.extractor.name,
                aligned=True,
                model_directory=settings.model_dir,
                assets=model.extractor.assets,
            )
            model = replace(model, extractor=extractor)
        systems.append(ModelSystem(model_name, model))
    if methods:
        names = METHOD_NAMES if "all" in methods else [*map(validate_method_name, methods)]
        extractor = create_extractor(
            features or "compact", aligned=aligned, model_directory=settings.model_dir
        )
        systems += [MethodSystem(name, extractor, options) for name in dict.fromkeys(names)]
    return systems


def run_protocol(
    protocol: str, systems: Sequence[System], directory: Path, seed: int, arguments: dict[str, Any]
) -> list[Evaluation]:
    pairs = read_pairs_file(arguments.pop("pairs_file"), directory) if protocol == "pairs" else []
    probe_directory = arguments.pop("probe_directory", None)
    extractors = {id(system.extractor): system.extractor for system in systems}
    with show_stages() as on_progress:

        @functools.cache
        def read_samples(extractor_id: int, path: Path) -> Samples:
            images = list_images(path)
            if pairs and all(isinstance(system, ModelSystem) for system in systems):
                listed = {path for pair in pairs for path in (pair.first_path, pair.second_path)}
                images = [image for image in images if image.path in listed]
            return extract_samples(
                extractors[extractor_id], images, report_skipped_file, on_progress
            )

        def evaluate_system(system: System) -> Evaluation:
            experiment = Experiment(
                system, read_samples(id(system.extractor), directory), on_progress
            )
            match protocol:
                case "lausanne":
                    return experiment.run_lausanne(seed=seed, **arguments)
                case "four-fold":
                    return experiment.run_four_fold()
                case "pairs":
                    return experiment.run_pairs(pairs)
            probes = probe_directory and read_samples(id(system.extractor), probe_directory)
            return experiment.run_enroll(probes=probes, seed=seed, **arguments)

        return [evaluate_system(system) for system in systems]
