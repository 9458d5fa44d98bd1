"""`faceverify import`."""

import sys
from itertools import groupby
from pathlib import Path
from typing import Annotated
from unicodedata import normalize

import typer

from faceverify.datasets.table_dates import DateOrder
from faceverify.errors import DatasetError
lazy from faceverify.administration.client_import import ClientImport
lazy from faceverify.administration.import_results import ImportOptions
lazy from faceverify.administration.import_sync import sync_clients
lazy from faceverify.administration.import_target import open_import_target
lazy from faceverify.administration.startup import describe_store
lazy from faceverify.cli.import_report import ImportReport
lazy from faceverify.cli.output import create_progress, error_console, escape_text
lazy from faceverify.datasets.directory import scan_directory
lazy from faceverify.datasets.numbered_files import describe_numbered_files
lazy from faceverify.datasets.sheets import MAX_TABLE_SIZE
lazy from faceverify.datasets.table import ClientRecord, TableOptions, read_table
lazy from faceverify.datasets.table_header import parse_column_mapping
lazy from faceverify.datasets.table_images import create_directory_finder
lazy from faceverify.features.batch import map_in_threads
lazy from faceverify.imaging.files import read_image_file
lazy from faceverify.service.principal import COMMAND_LINE
lazy from faceverify.service.state import Service
lazy from faceverify.settings import load_settings


def import_clients(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="DIRECTORY_OR_TABLE",
            help="A subdirectory or one CLIENT_ID.jpg per client; or a CSV or XLSX file with the "
            "columns client_id, image, display_name, groups and expires_at.",
        ),
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=HEADER", help='Map a header: client_id="Employee No".'),
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read 03/04/2027.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The worksheet, if several fit.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Of a CSV file that is not Unicode. [default: cp1252]")
    ] = None,
    sync: Annotated[
        bool,
        typer.Option(
            "--sync",
            help="Disable imported clients who are no longer listed, and enable those who return.",
        ),
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Let --sync disable over a fifth of the imported clients.")
    ] = False,
    include_erased: Annotated[
        bool, typer.Option("--include-erased", help="Enroll clients who were deleted.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 1 if anything was skipped.")
    ] = False,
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
    """Enroll every person in a directory or a table. Run it again to resume or to update."""
    settings = load_settings()
    settings = settings.model_copy(update={"model": model or settings.model})
    table_options = TableOptions(parse_column_mapping(column or ()), date_order, sheet, encoding)
    report = ImportReport(dry_run, is_table=not path.is_dir())
    if report.is_table:
        records, listed_ids = _read_table_file(path, table_options, report)
    elif table_options == TableOptions():
        records, listed_ids = _read_directory(path, report)
    else:
        raise typer.BadParameter("--column, --date-order, --sheet and --encoding need a table.")
    if records:
        with open_import_target(settings, dry_run=dry_run) as service:
            if not dry_run:
                error_console.print("\n".join(describe_store(service.store)))
            if sync:
                _disable_unlisted(service, listed_ids, report, is_confirmed=yes)
            # A dry run writes too, into a copy.
            options = ImportOptions(force, sync, include_erased)
            _import_records(service, records, options, report)
    if not report.has_usable_client:
        raise DatasetError(
            f"table {str(path)!r} has no row that can be imported."
            if report.is_table
            else f"directory {str(path)!r} holds no image that can be enrolled. Give it a "
            "subdirectory of face images per client, or one CLIENT_ID.jpg per client."
        )
    report.print_summary(sync=sync)
    if strict and report.skipped_count:
        raise DatasetError(f"{report.skipped_count} rows or files were skipped, under --strict.")


def _read_table_file(
    path: Path, options: TableOptions, report: ImportReport
) -> tuple[list[ClientRecord], list[str]]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TABLE_SIZE + 1)
    except OSError as error:
        raise DatasetError(f"{str(path)!r} cannot be read: {error.strerror}.") from error
    table = read_table(data, create_directory_finder(path.parent), options)
    report.add_table(table)
    return table.records, table.listed_client_ids


def _read_directory(path: Path, report: ImportReport) -> tuple[list[ClientRecord], list[str]]:
    dataset = scan_directory(path)
    for file in dataset.skipped:
        report.add_skip(file.path, file.reason)
    if advice := describe_numbered_files(path, dataset.images):
        error_console.print(escape_text(advice))
    records = [
        ClientRecord(client_id, None, [str(image.path) for image in images], {})
        for client_id, images in groupby(dataset.images, lambda image: image.client_id)
    ]
    # A client whose directory is empty or unreadable is still listed.
    names = [normalize("NFC", file.path.relative_to(path).parts[0]) for file in dataset.skipped]
    return records, [*(record.client_id for record in records), *names]


def _disable_unlisted(
    service: Service, listed_ids: list[str], report: ImportReport, *, is_confirmed: bool
) -> None:
    preview = sync_clients(service, COMMAND_LINE, listed_ids, dry_run=True)
    if preview.needs_confirmation and not is_confirmed:
        if report.dry_run:
            error_console.print(f"{preview.describe_share()} A real run needs --yes.")
            is_confirmed = True
        elif sys.stdin.isatty():
            is_confirmed = typer.confirm(
                f"{preview.describe_share()} Continue?", err=True, abort=True
            )
    result = sync_clients(service, COMMAND_LINE, listed_ids, confirm=is_confirmed)
    report.add_disabled(result.disabled_client_ids)


def _import_records(
    service: Service, records: list[ClientRecord], options: ImportOptions, report: ImportReport
) -> None:
    importer = ClientImport(
        service, COMMAND_LINE, options, lambda path: read_image_file(Path(path))
    )
    with create_progress() as progress:
        task = progress.add_task("Importing", total=len(records))
        clients = importer.import_records(records, map_in_threads)
        for record, client in zip(records, clients, strict=True):
            report.add_client(record, client)
            progress.advance(task)
