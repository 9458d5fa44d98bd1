"""A table of clients, as a spreadsheet program saves it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from faceverify.client_fields import ClientFields, normalize_fields
from faceverify.client_ids import normalize_client_id
from faceverify.datasets.sheets import read_sheets
from faceverify.datasets.table_dates import DateOrder, infer_date_order, parse_expiry_cell
from faceverify.datasets.table_header import Header, find_header
from faceverify.datasets.table_images import ImageFinder
from faceverify.errors import InvalidRequestError, InvalidTableError

MAX_ROW_COUNT = 100_000
MAX_PATH_LENGTH = 1024
_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")

type _Row = tuple[int, list[str]]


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
        (row_number, _get_cell(header, cells, "expires_at")) for row_number, cells in rows
    )
    skipped = []
    client_rows = defaultdict(list)
    for row_number, cells in rows:
        try:
            client_id = _parse_client_id(_get_cell(header, cells, "client_id"))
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
            fields = _parse_fields(header, _merge_rows(header, own_rows), date_order)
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


def _read_rows(header: Header) -> list[_Row]:
    rows: list[_Row] = []
    for row_number, cells in enumerate(header.sheet.rows, header.row_number + 1):
        # A printed report repeats its header on each page.
        if any(cells) and cells != header.cells:
            if len(rows) == MAX_ROW_COUNT:
                raise InvalidTableError(f"The table has over {MAX_ROW_COUNT:,} rows. Split it.")
            rows.append((row_number, cells))
    if not rows:
        raise InvalidTableError(f"The table has no row below the header, row {header.row_number}.")
    return rows


def _find_truncated_row(data: bytes, header: Header, rows: list[_Row]) -> _Row | None:
    """Return the last row of a CSV file if it alone lacks cells, and a line break."""
    short_rows = [row for row in rows if len(row[1]) < len(header.cells)]
    is_complete = header.sheet.name or data.rstrip(b"\0").endswith((b"\n", b"\r"))
    return rows[-1] if short_rows == rows[-1:] and not is_complete else None


def _get_cell(header: Header, cells: list[str], field_name: str) -> str:
    index = header.field_indices.get(field_name, len(cells))
    return cells[index] if index < len(cells) else ""


def _parse_client_id(cell: str) -> str:
    # Exports write ="007" to keep the zeros, and pasted text may carry zero-width characters.
    cell = re.sub(r'^="(.*)"$', r"\1", cell).strip("\u200b\u200e\u200f\ufeff")
    if not cell:
        raise InvalidRequestError("client_id is empty.")
    if _ROUNDED_NUMBER.fullmatch(cell) or _FORMULA_ERROR.fullmatch(cell):
        raise InvalidRequestError(
            f"client_id {cell[:64]!r} is a rounded number or a formula's error. Format the column "
            "as text, and enter the id again."
        )
    return normalize_client_id(cell)


def _find_images(
    header: Header,
    client_rows: Mapping[str, list[_Row]],
    find_image: ImageFinder,
    skipped: list[SkippedRow],
) -> dict[str, list[str]]:
    """Return each client's files, and add the rows with an unusable `image` to `skipped`."""
    owners: dict[str, dict[str, int]] = defaultdict(dict)
    for client_id, rows in client_rows.items():
        for row_number, cells in rows:
            if not (cell := _get_cell(header, cells, "image")):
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


def _merge_rows(header: Header, rows: list[_Row]) -> list[str]:
    """Return the cells of a client, who has one row for each image."""
    merged = [""] * len(header.cells)
    for row_number, cells in rows:
        if header.sheet.name is None and any(cells[len(merged) :]):
            raise InvalidRequestError(
                f"Row {row_number} has more cells than the header. Put a cell that holds the "
                "delimiter in quotation marks."
            )
        for index, (title, cell) in enumerate(zip(header.cells, cells, strict=False)):
            if (
                title
                and merged[index] not in {"", cell}
                and cell
                and not _may_differ(header, index)
            ):
                raise InvalidRequestError(
                    f"Row {row_number} repeats this client_id with another {title!r}: "
                    f"{cell[:64]!r} instead of {merged[index][:64]!r}."
                )
            merged[index] = merged[index] or cell
    return merged


def _may_differ(header: Header, index: int) -> bool:
    return index in {header.field_indices["client_id"], header.field_indices.get("image")}


def _parse_fields(header: Header, cells: list[str], date_order: DateOrder) -> ClientFields:
    fields = ClientFields()
    for name, index in header.field_indices.items():
        cell = cells[index]
        if name != "image" and _FORMULA_ERROR.fullmatch(cell):
            raise InvalidRequestError(f"{name} is the formula error {cell[:64]!r}.")
        if name == "display_name":
            fields["display_name"] = cell
        elif name == "groups":
            fields["groups"] = [group for group in re.split(r"[,;|\n]", cell) if group.strip()]
        elif name == "expires_at":
            fields["expires_at"] = parse_expiry_cell(cell, date_order)
    if header.metadata_indices:
        fields["metadata"] = {name: cells[index] for name, index in header.metadata_indices.items()}
    return normalize_fields(fields)
