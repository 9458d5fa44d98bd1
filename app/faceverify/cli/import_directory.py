"""`faceverify import`."""

from pathlib import Path
from typing import Annotated

import typer

from faceverify.errors import DatasetError
lazy from faceverify.administration.directory_import import import_images
lazy from faceverify.administration.import_target import open_import_target
lazy from faceverify.administration.startup import describe_store
lazy from faceverify.cli.output import create_progress, error_console, report_skipped
lazy from faceverify.datasets.directory import scan_directory
lazy from faceverify.settings import load_settings


def import_directory(
    directory: Annotated[
        Path,
        typer.Argument(help="A subdirectory per client, or one CLIENT_ID.jpg per client."),
    ],
    model: Annotated[
        str | None,
        typer.Option(help="default, sface or a trained file. [default: the database's model]"),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Override face_mismatch and duplicate_face.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Report what would happen, and store nothing.")
    ] = False,
) -> None:
    """Enroll every person in a directory. Run it again to resume it, or to add new images."""
    settings = load_settings()
    settings = settings.model_copy(update={"model": model or settings.model})
    dataset = scan_directory(directory)
    for file in dataset.skipped:
        report_skipped(file.path, file.reason)
    client_count = added_count = unchanged_count = 0
    skipped_count = len(dataset.skipped)
    if dataset.images:
        with (
            open_import_target(settings, dry_run=dry_run) as service,
            create_progress() as progress,
        ):
            if not dry_run:
                error_console.print("\n".join(describe_store(service.store)))
            task = progress.add_task("Importing", total=len(dataset.images))
            for client in import_images(service, dataset.images, force=force):
                for file in client.skipped:
                    report_skipped(file.path, file.reason)
                client_count += client.added_count > 0
                added_count += client.added_count
                unchanged_count += client.unchanged_count
                skipped_count += len(client.skipped)
                image_count = client.added_count + client.unchanged_count + len(client.skipped)
                progress.advance(task, image_count)
    if not added_count and not unchanged_count:
        raise DatasetError(
            f"directory {str(directory)!r} holds no image that can be enrolled. Give it a "
            "subdirectory of face images per client, or one CLIENT_ID.jpg per client."
        )
    print(
        f"{'Dry run: would enroll' if dry_run else 'Enrolled'} {added_count} images of "
        f"{client_count} clients; {unchanged_count} already stored; {skipped_count} skipped."
    )
