"""The cells of one client's rows, as an id and fields."""

import re

from faceverify.client_fields import ClientFields, normalize_fields
from faceverify.client_ids import normalize_client_id
from faceverify.datasets.table_dates import DateOrder, parse_expiry_cell
from faceverify.datasets.table_header import Header
from faceverify.errors import InvalidRequestError

_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")

type Row = tuple[int, list[str]]


def get_cell(header: Header, cells: list[str], field_name: str) -> str:
    index = header.field_indices.get(field_name, len(cells))
    return cells[index] if index < len(cells) else ""


def parse_client_id(cell: str) -> str:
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


def merge_rows(header: Header, rows: list[Row]) -> list[str]:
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


def parse_fields(header: Header, cells: list[str], date_order: DateOrder) -> ClientFields:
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
