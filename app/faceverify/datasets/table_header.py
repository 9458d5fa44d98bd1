"""Finds a table's header row, and the field that each column holds."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from faceverify.client_fields import create_search_text
from faceverify.datasets.sheets import Sheet
from faceverify.errors import AmbiguousSheetError, InvalidTableError, MissingColumnError

FIELD_NAMES = ("client_id", "image", "display_name", "groups", "expires_at")
MAX_HEADER_ROW_NUMBER = 50


@dataclass(frozen=True)
class Header:
    """`sheet.rows` continues with the row after `row_number`."""

    sheet: Sheet
    row_number: int
    cells: list[str]
    field_indices: dict[str, int]
    metadata_indices: dict[str, int]


def parse_column_mapping(assignments: Iterable[str]) -> dict[str, str]:
    """Return the header for each field, from items such as `client_id=Employee No`."""
    fields = {_normalize_header(name): name for name in FIELD_NAMES}
    mapping = {}
    for assignment in assignments:
        name, _, header = assignment.partition("=")
        field = fields.get(_normalize_header(name))
        if field is None or field in mapping or not _normalize_header(header):
            raise InvalidTableError(
                f"column {assignment[:100]!r} is invalid. Use FIELD=HEADER, at most once for each "
                f"of the fields {', '.join(FIELD_NAMES)}."
            )
        mapping[field] = header
    return mapping


def find_header(sheets: list[Sheet], mapping: Mapping[str, str], sheet_name: str | None) -> Header:
    """Return the first row that has the client_id column, which may be below a title."""
    names = [sheet.name for sheet in sheets if sheet.name]
    if sheet_name is not None and names:
        sheets = [s for s in sheets if s.name and s.name.casefold() == sheet_name.casefold()]
        if not sheets:
            raise AmbiguousSheetError(f"No sheet is named {sheet_name!r}.", names)
    id_header = mapping.get("client_id", "client_id")
    id_key = _normalize_header(id_header)
    matches = []
    widest_row: list[str] = []
    for sheet in sheets:
        # Split by the wrong delimiter, valid CSV may be invalid.
        with suppress(*([] if sheet.name else [InvalidTableError])):
            for row_number, row in enumerate(islice(sheet.rows, MAX_HEADER_ROW_NUMBER), 1):
                if id_key in map(_normalize_header, row):
                    matches.append((sheet, row_number, row))
                    break
                widest_row = max(widest_row, [cell[:100] for cell in row if cell], key=len)
    if not matches:
        raise _create_missing_column_error("client_id", id_header, widest_row)
    if names and len(matches) > 1:
        raise AmbiguousSheetError(
            f"{len(matches)} sheets have the column {id_header!r}.",
            [sheet.name for sheet, _, _ in matches if sheet.name],
        )
    return _assign_columns(*max(matches, key=lambda match: len(match[2])), mapping)


def _assign_columns(
    sheet: Sheet, row_number: int, cells: list[str], mapping: Mapping[str, str]
) -> Header:
    keys = [_normalize_header(cell) for cell in cells]
    mapped_keys = set(map(_normalize_header, mapping.values()))
    field_indices = {}
    for field in FIELD_NAMES:
        key = _normalize_header(mapping.get(field, field))
        if field not in mapping and key in mapped_keys:
            continue
        if keys.count(key) > 1:
            raise _create_repeated_column_error(row_number, cells[keys.index(key)])
        if key in keys:
            field_indices[field] = keys.index(key)
        elif field in mapping:
            raise _create_missing_column_error(field, mapping[field], [*filter(None, cells)])
    metadata_indices: dict[str, int] = {}
    for index, cell in enumerate(cells):
        if cell and index not in field_indices.values():
            if cell in metadata_indices:
                raise _create_repeated_column_error(row_number, cell)
            metadata_indices[cell] = index
    return Header(sheet, row_number, cells, field_indices, metadata_indices)


def _normalize_header(header: str) -> str:
    """Return `header` without case, accents, spaces or punctuation, unless that is all of it."""
    return "".join(filter(str.isalnum, create_search_text(header))) or header.strip()


def _create_missing_column_error(field: str, header: str, found: list[str]) -> MissingColumnError:
    listing = f"Its columns seem to be {', '.join(map(repr, found))}" if found else "It is empty"
    return MissingColumnError(
        f"The table has no column {header!r} in its first {MAX_HEADER_ROW_NUMBER} rows. {listing}. "
        f'Name the column with --column {field}="HEADER".',
        found,
    )


def _create_repeated_column_error(row_number: int, header: str) -> InvalidTableError:
    return InvalidTableError(f"Row {row_number} has the column {header!r} twice. Rename one.")
