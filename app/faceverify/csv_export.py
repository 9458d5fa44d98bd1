"""CSV that spreadsheets open as UTF-8, and in which no text becomes a formula."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched, chain

_ROWS_PER_CHUNK = 1000
# Where the list separator is a semicolon, Excel also starts a cell after one, quoted or not.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*+[=+\-@＝＋－＠])""")


def encode_csv(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Yield the file in chunks, and consume `rows` only as far as needed."""
    yield codecs.BOM_UTF8
    yield from encode_csv_rows(chain([headers], rows))


def encode_csv_rows(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Yield chunks to append to a file that `encode_csv` began."""
    for chunk in batched(rows, _ROWS_PER_CHUNK, strict=False):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(map(_format_cell, row) for row in chunk)
        yield buffer.getvalue().encode(errors="backslashreplace")


def _format_cell(value: object) -> object:
    match value:
        case str():
            return _FORMULA_START.sub(r"\1'", value)
        case None:
            return None
        case datetime():
            return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case bool():
            return "true" if value else "false"
        case list() | tuple():
            return _format_cell(",".join(value))
        case dict():
            return _format_cell(json.dumps(value, ensure_ascii=False))
    return value
