"""`faceverify switch-model`."""

from typing import Annotated

import typer

from faceverify.errors import ModelError
lazy from faceverify.administration.model_switch import ModelSwitch
lazy from faceverify.cli.output import create_progress, error_console
lazy from faceverify.model.loading import load_model
lazy from faceverify.service.state import Service
lazy from faceverify.settings import load_settings
lazy from faceverify.storage.store import open_store


def switch_model(
    model: Annotated[str, typer.Argument(help="default, sface or the path of a trained model.")],
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Delete references without a usable crop, and clients left with none."
        ),
    ] = False,
) -> None:
    """Recompute every template with another model, from the stored crops."""
    settings = load_settings()
    with open_store(settings) as store:
        service = Service(settings, store, load_model(model, settings.model_dir))
        progress = create_progress()
        task = progress.add_task("Recomputing", total=None)
        switch = ModelSwitch(
            service, lambda count, total: progress.update(task, completed=count, total=total)
        )
        if not switch.is_needed():
            print(f"The database already uses {model!r}. Nothing was changed.")
            return
        with progress:
            result = switch.switch_model(force=force)
    for problem in result.problems:
        if problem.usable_count:
            effect = f"keeps {problem.usable_count} of {problem.reference_count} references"
        else:
            effect = "is deleted"
        error_console.print(
            f"Client {problem.client_id!r}: {'; '.join(problem.reasons)}. With --force it {effect}."
        )
    if not result.is_switched:
        raise ModelError(
            f"{len(result.problems)} clients have missing or unusable crops, so nothing was "
            "changed. Enroll them again with ?replace=true, or use --force."
        )
    print(
        f"Switched {result.client_count} clients ({result.reference_count} references) to "
        f"{model!r}. Restart each running service, without --model or FACEVERIFY_MODEL: it "
        "answers 503 until then."
    )
