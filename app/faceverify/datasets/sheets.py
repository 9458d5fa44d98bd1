"""The cells of a CSV or XLSX file, as text."""

import codecs
import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

lazy import openpyxl
lazy from bs4.dammit import UnicodeDammit

from faceverify.errors import InvalidTableError

MAX_TABLE_SIZE = 25 * 2**20
MAX_EXPANDED_SIZE = 200 * 2**20
MAX_COLUMN_COUNT = 256
_MAX_SHEET_ROW_COUNT = 2**20
_DELIMITERS = ",;\t|"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# A number format such as 000 or "EMP-"0000.
_PADDED_FORMAT = re.compile(r'((?:"[^"]*"|\\.)*)(0+)')


@dataclass(frozen=True)
class Sheet:
    """A worksheet, which has a `name`, or a CSV file's text as split by one delimiter."""

    name: str | None
    encoding: str | None
    rows: Iterator[list[str]]


def read_sheets(data: bytes, encoding: str | None = None) -> list[Sheet]:
    """Return a workbook's visible worksheets, or a text file once for each delimiter."""
    if len(data) > MAX_TABLE_SIZE:
        raise InvalidTableError(f"The table exceeds {MAX_TABLE_SIZE >> 20} MiB. Split it.")
    if not data:
        raise InvalidTableError("The table is an empty file. Export it again.")
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data)
    if data.startswith(_OLE_SIGNATURE):
        raise InvalidTableError(
            "The table is an .xls or a password-protected workbook. Save it as .xlsx or CSV, "
            "without a password."
        )
    try:
        encodings = [codecs.lookup(encoding).name] if encoding else []
    except LookupError, ValueError:
        raise InvalidTableError(f"encoding {encoding!r} is unknown. An example: cp1250.") from None
    decoded = UnicodeDammit(data, user_encodings=[*encodings, "utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise InvalidTableError(
            "The table is neither an XLSX workbook nor text: it has NUL or undecodable bytes. Save "
            "it as .xlsx or as CSV UTF-8."
        )
    return [
        Sheet(None, decoded.original_encoding, _split_text(text, delimiter))
        for delimiter in _DELIMITERS
    ]


def _split_text(text: str, delimiter: str) -> Iterator[list[str]]:
    # MS-DOS tools end a file with Ctrl-Z.
    lines = io.StringIO(text.removesuffix("\x1a"), newline="")
    row_count = 0
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            row_count += 1
            yield [cell.strip() for cell in row[:MAX_COLUMN_COUNT]]
    except csv.Error as error:
        raise InvalidTableError(
            f"Row {row_count + 1} is not valid CSV ({error}). Check its quotation marks."
        ) from None


def _read_workbook(data: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_EXPANDED_SIZE:
                raise ValueError(f"it expands to more than {MAX_EXPANDED_SIZE >> 20} MiB")
        # The warnings are about styles and extensions that saving the workbook would lose.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:  # openpyxl has no error type of its own for a damaged file.
        raise _create_workbook_error(error) from error
    return [
        Sheet(worksheet.title, None, _read_worksheet(worksheet))
        for worksheet in workbook.worksheets
        if worksheet.sheet_state == "visible"
    ]


def _read_worksheet(worksheet: Any) -> Iterator[list[str]]:
    # Some programs declare too small a range, which would drop rows.
    worksheet.reset_dimensions()
    try:
        for row_index, row in enumerate(worksheet.iter_rows()):
            if row_index == _MAX_SHEET_ROW_COUNT:
                raise ValueError(f"it has more than {_MAX_SHEET_ROW_COUNT:,} rows")
            yield [_format_cell(cell.value, cell.number_format) for cell in row[:MAX_COLUMN_COUNT]]
    except Exception as error:
        raise _create_workbook_error(error) from error


def _format_cell(value: object, number_format: str | None) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime():
            return (value.date() if value.time() == time() else value).isoformat()
        # Excel keeps 15 digits, and shows a longer number in scientific notation.
        case int() | float() if abs(value) < 1e15 and value == int(value):
            padded = _PADDED_FORMAT.fullmatch(number_format or "")
            prefix, zeros = padded.groups() if padded else ("", "")
            return re.sub(r'["\\]', "", prefix) + str(int(value)).zfill(len(zeros))
        case int() | float():
            return f"{value:.15G}"
    return str(value).strip()


def _create_workbook_error(error: Exception) -> InvalidTableError:
    return InvalidTableError(
        f"The table cannot be read as an XLSX workbook: {str(error)[:200]}. Save it again as "
        ".xlsx or CSV."
    )
