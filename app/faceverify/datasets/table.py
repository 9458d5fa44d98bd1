"""A table of clients, as a spreadsheet program saves it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from faceverify.client_fields import ClientFields
from faceverify.datasets.sheets import read_sheets
from faceverify.datasets.table_dates import DateOrder, infer_date_order
from faceverify.datasets.table_header import Header, find_header
from faceverify.datasets.table_images import ImageFinder
from faceverify.datasets.table_rows import Row, get_cell, merge_rows, parse_client_id, parse_fields
from faceverify.errors import InvalidRequestError, InvalidTableError

MAX_ROW_COUNT = 100_000
MAX_PATH_LENGTH = 1024


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class ClientRecord:
    """One client's rows. In `fields`, an empty cell of `metadata` is an empty string.

    `has_all_images` is false if a listed image is missing from `images`.
    """

    client_id: str
    row_number: int | None
    images: list[str]
    fields: ClientFields
    has_all_images: bool = True


@dataclass(frozen=True)
class SkippedRow:
    row_number: int
    client_id: str | None
    reason: str


@dataclass(frozen=True)
class Table:
    """`listed_client_ids` includes the clients of skipped rows, who have not left."""

    headers: list[str]
    metadata_headers: list[str]
    encoding: str | None
    records: list[ClientRecord]
    skipped: list[SkippedRow]
    listed_client_ids: list[str]


def read_table(data: bytes, find_image: ImageFinder, options: TableOptions) -> Table:
    """Return the clients in a CSV or XLSX file, or raise `InvalidTableError`."""
    header = find_header(read_sheets(data, options.encoding), options.columns, options.sheet)
    rows = _read_rows(header)
    date_order = options.date_order or infer_date_order(
        (row_number, get_cell(header, cells, "expires_at")) for row_number, cells in rows
    )
    skipped = []
    client_rows = defaultdict(list)
    for row_number, cells in rows:
        try:
            client_id = parse_client_id(get_cell(header, cells, "client_id"))
            client_rows[client_id].append((row_number, cells))
        except InvalidRequestError as error:
            skipped.append(SkippedRow(row_number, None, str(error)))
    images = _find_images(header, client_rows, find_image, skipped)
    incomplete_ids = {row.client_id for row in skipped}
    cut_row = _find_truncated_row(data, header, rows)
    records = []
    for client_id, own_rows in client_rows.items():
        row_number = own_rows[0][0]
        try:
            if own_rows[-1] == cut_row:
                raise InvalidRequestError("The file ends in the middle of a row. Export it again.")
            fields = parse_fields(header, merge_rows(header, own_rows), date_order)
            has_all_images = client_id not in incomplete_ids
            records.append(
                ClientRecord(client_id, row_number, images[client_id], fields, has_all_images)
            )
        except InvalidRequestError as error:
            skipped.append(SkippedRow(row_number, client_id, str(error)))
    return Table(
        [cell for cell in header.cells if cell],
        list(header.metadata_indices),
        header.sheet.encoding,
        records,
        sorted(skipped, key=lambda row: row.row_number),
        list(client_rows),
    )


def _read_rows(header: Header) -> list[Row]:
    rows: list[Row] = []
    for row_number, cells in enumerate(header.sheet.rows, header.row_number + 1):
        # A printed report repeats its header on each page.
        if any(cells) and cells != header.cells:
            if len(rows) == MAX_ROW_COUNT:
                raise InvalidTableError(f"The table has over {MAX_ROW_COUNT:,} rows. Split it.")
            rows.append((row_number, cells))
    if not rows:
        raise InvalidTableError(f"The table has no row below the header, row {header.row_number}.")
    return rows


def _find_truncated_row(data: bytes, header: Header, rows: list[Row]) -> Row | None:
    """Return the last row of a CSV file if it alone lacks cells, and a line break."""
    short_rows = [row for row in rows if len(row[1]) < len(header.cells)]
    is_complete = header.sheet.name or data.rstrip(b"\0").endswith((b"\n", b"\r"))
    return rows[-1] if short_rows == rows[-1:] and not is_complete else None


def _find_images(
    header: Header,
    client_rows: Mapping[str, list[Row]],
    find_image: ImageFinder,
    skipped: list[SkippedRow],
) -> dict[str, list[str]]:
    """Return each client's files, and add the rows with an unusable `image` to `skipped`."""
    owners: dict[str, dict[str, int]] = defaultdict(dict)
    for client_id, rows in client_rows.items():
        for row_number, cells in rows:
            if not (cell := get_cell(header, cells, "image")):
                continue
            match find_image(cell) if len(cell) <= MAX_PATH_LENGTH else []:
                case [path]:
                    owners[path].setdefault(client_id, row_number)
                case [first, second, *_]:
                    reason = f"image {cell!r} is ambiguous: it fits {first!r} and {second!r}."
                    skipped.append(SkippedRow(row_number, client_id, reason))
                case _:
                    reason = f"image {cell[:200]!r} was not found. Paths are relative to the table."
                    skipped.append(SkippedRow(row_number, client_id, reason))
    images = defaultdict(list)
    for path, row_numbers in owners.items():
        for client_id, row_number in row_numbers.items():
            if len(row_numbers) == 1:
                images[client_id].append(path)
            else:
                reason = f"image {path!r} is listed for {len(row_numbers)} different clients."
                skipped.append(SkippedRow(row_number, client_id, reason))
    return images
