"""`faceverify evaluate`."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from faceverify.cli.research import AlignedOption, add_method_options
from faceverify.errors import InvalidRequestError
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import METHOD_NAMES, SeedOptions
lazy from faceverify.cli.experiments import (
    create_image_systems,
    create_precomputed_systems,
    run_protocol,
)
lazy from faceverify.cli.output import escape_text
lazy from faceverify.evaluation.claim_tables import ignore_claims
lazy from faceverify.evaluation.report import create_report_directory, write_report
lazy from faceverify.evaluation.results import format_table
lazy from faceverify.evaluation.scores_file import open_scores_file
lazy from faceverify.settings import load_settings
lazy from faceverify.target_far import validate_target_far

# An option of another protocol is refused, so that nobody believes that it took effect.
PROTOCOL_OPTIONS = {
    "lausanne": ("split_count", "configuration", "unseen_clients"),
    "four-fold": (),
    "pairs": ("pairs_file",),
    "enroll": ("split_count", "reference_count", "probe_directory", "target_far"),
}


@add_method_options
def evaluate_directory(
    dataset: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="A subdirectory of images for each person, or an .npz file with the arrays "
            "`features` and `labels`.",
        ),
    ],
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
        typer.Option(exists=True, help="enroll: the images or the .npz file that make the claims."),
    ] = None,
    target_far: Annotated[
        float | None, typer.Option(help="enroll: FACEVERIFY_TARGET_FAR by default.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object per method.")] = False,
    report_directory: Annotated[
        Path | None, typer.Option(file_okay=False, help="Write index.html and CSV files here.")
    ] = None,
    scores_file: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write one CSV row per claim to this file.")
    ] = None,
    options: OptionValues,
) -> None:
    """Measure the error rates of a model, or compare methods, on face images or features."""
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
    if not method and (features or options.keys() - {"seed"}):
        raise InvalidRequestError(
            "--features and the methods' options need --method. A model has its own."
        )
    if dataset.is_dir():
        systems = create_image_systems(model, method or [], features, aligned, options)
    elif model or features or aligned:
        raise InvalidRequestError(
            f"--model, --features and --aligned need a directory of images, but {str(dataset)!r} "
            "is a file. Remove them to evaluate a features file."
        )
    else:
        systems = create_precomputed_systems(method or [], options)
    if scores_file is not None:
        check_scores_file(scores_file, [dataset, pairs_file, probe_directory, Path(model or ".")])
    if report_directory is not None:
        create_report_directory(report_directory)
    seed = SeedOptions.select(options).seed
    with open_scores_file(scores_file) if scores_file else nullcontext(ignore_claims) as on_claims:
        evaluations = run_protocol(protocol, systems, dataset, seed, arguments, on_claims)
    if as_json:
        print(*(json.dumps(evaluation.summarize()) for evaluation in evaluations), sep="\n")
    else:
        print(*map(escape_text, format_table(evaluations)), sep="\n")
    if report_directory is not None:
        write_report(evaluations, dataset, report_directory)


def check_scores_file(scores_file: Path, input_paths: Sequence[Path | None]) -> None:
    if scores_file.resolve() in {path.resolve() for path in input_paths if path}:
        raise InvalidRequestError(
            f"--scores-file {str(scores_file)!r} is an input of this command. Use another path."
        )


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
