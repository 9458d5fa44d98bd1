"""What `train` and `evaluate` share."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich.markup import escape

from faceverify.subspace.option_fields import Options, OptionValues
from faceverify.subspace.options import OPTION_FIELDS, TrainingOptions, validate_option_values
lazy from faceverify.cli.output import create_progress, error_console, escape_text, report_skipped
lazy from faceverify.datasets.directory import DatasetImage, SkippedFile, scan_directory
lazy from faceverify.datasets.numbered_files import describe_numbered_files
lazy from faceverify.subspace.registry import get_method
lazy from faceverify.training.progress import ProgressCallback

DirectoryArgument = Annotated[
    Path,
    typer.Argument(exists=True, file_okay=False, help="A subdirectory of images for each person."),
]
AlignedOption = Annotated[
    bool, typer.Option("--aligned", help="The images are face crops: use them without detection.")
]


def add_method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer every method's options, and pass those that differ from the defaults as `options`."""
    added = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[field.type, typer.Option(help=field.metadata["help"])],
        )
        for field in OPTION_FIELDS.values()
        if "help" in field.metadata
    ]

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        options = {
            option.name: value
            for option in added
            if (value := arguments.pop(option.name)) != option.default
        }
        validate_option_values(options)
        command(options=options, **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    vars(run_command)["__signature__"] = inspect.Signature([*own, *added])
    return run_command


def report_unused_options(methods: Sequence[str], options: OptionValues) -> None:
    """List the `options` that none of `methods` has."""
    options_types: list[type[Options]] = [
        TrainingOptions,
        *(get_method(name).options_type for name in methods),
    ]
    used_names = {field.name for options_type in options_types for field in fields(options_type)}
    for name in sorted(options.keys() - used_names):
        error_console.print(
            f"Ignored --{name.replace('_', '-')}: it does not apply to {', '.join(methods)}."
        )


@contextmanager
def show_stages() -> Iterator[ProgressCallback]:
    """Yield a callback that shows a progress bar for each stage."""
    with create_progress() as progress:
        get_task = functools.cache(progress.add_task)
        yield lambda stage, completed, total: progress.update(
            get_task(escape(escape_text(stage))), completed=completed, total=total
        )


def report_skipped_file(skipped: SkippedFile) -> None:
    report_skipped(skipped.path, skipped.reason)


def list_images(directory: Path) -> Sequence[DatasetImage]:
    """Return the images in `directory`, and report the entries that are left out."""
    dataset = scan_directory(directory)
    for skipped in dataset.skipped:
        report_skipped_file(skipped)
    if advice := describe_numbered_files(directory, dataset.images):
        error_console.print(escape_text(advice))
    return dataset.images
