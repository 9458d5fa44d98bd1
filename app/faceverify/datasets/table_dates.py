"""The `expires_at` column, in the spellings of spreadsheets."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from functools import partial

lazy from dateutil import parser

from faceverify.client_fields import END_OF_DAY, normalize_expiry
from faceverify.errors import AmbiguousDateError, InvalidRequestError

_NO_EXPIRY = frozenset({"", "-", "–", "—", "n/a", "na", "none", "null", "never"})
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2}) ?[./ -] ?(\d{1,2}) ?[./ -] ?(\d{4}|\d\d)(?!\d)")
_MAX_DATE_LENGTH = 64
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class DateOrder(StrEnum):
    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"


def infer_date_order(cells: Iterable[tuple[int, str]]) -> DateOrder:
    """Return the order that the (row number, text) `cells` prove, as 25/04/2027 does.

    Raises `AmbiguousDateError` if a cell depends on an order that they leave open.
    """
    proofs: dict[DateOrder, str] = {}
    ambiguous = None
    for row_number, text in cells:
        if match := _YEAR_LAST.search(text):
            first, second = int(match[1]), int(match[2])
            location = f"{text[:_MAX_DATE_LENGTH]!r} in row {row_number}"
            if 1 <= second <= 12 < first <= 31:
                proofs.setdefault(DateOrder.DAY_FIRST, location)
            elif 1 <= first <= 12 < second <= 31:
                proofs.setdefault(DateOrder.MONTH_FIRST, location)
            elif first != second and 1 <= first <= 12 and 1 <= second <= 12:
                ambiguous = ambiguous or location
    if len(proofs) == 1:
        return next(iter(proofs))
    if proofs:
        cause = (
            f"expires_at is ambiguous: {proofs[DateOrder.DAY_FIRST]} has the day first, and "
            f"{proofs[DateOrder.MONTH_FIRST]} the month."
        )
    elif ambiguous:
        cause = f"expires_at {ambiguous} is ambiguous: the day or the month could be first."
    else:
        return DateOrder.DAY_FIRST
    raise AmbiguousDateError(
        f"{cause} Use --date-order day_first or month_first, or write dates as 2027-06-30."
    )


def parse_expiry_cell(text: str, order: DateOrder) -> datetime | None:
    """Return the expiry time, or raise `InvalidRequestError`."""
    if text.casefold() in _NO_EXPIRY:
        return None
    try:
        return normalize_expiry(_parse_date(text, order))
    except ValueError, ArithmeticError:
        raise InvalidRequestError(
            f"expires_at {text[:_MAX_DATE_LENGTH]!r} is not a valid, complete date. Format the "
            "cell as a date, or write it as 2027-06-30."
        ) from None


def _parse_date(text: str, order: DateOrder) -> date:
    if len(text) > _MAX_DATE_LENGTH or re.fullmatch(r"\d{1,4}|\d{6,7}", text):
        raise ValueError(text)
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        # A date cell with the number format General shows its serial number.
        moment = _SERIAL_EPOCH + timedelta(seconds=round(float(text) * 86_400))
        return moment.date() if moment.time() == time() else moment

    def write_year_first(match: re.Match[str]) -> str:
        first, second, year = match.groups()
        day, month = (first, second) if order is DateOrder.DAY_FIRST else (second, first)
        return f"{year if len(year) == 4 else f'20{year}'}-{month:0>2}-{day:0>2}"

    text = _YEAR_LAST.sub(write_year_first, text)
    # dateutil reads UTC+2 as POSIX does, with the opposite sign.
    text = re.sub(r"(?i)(?:UTC|GMT) ?(?=[+-]\d)", "", text)
    parse = partial(parser.parse, text, tzinfos=_get_time_zone)
    # What differs between two defaults is absent from the text.
    early = parse(default=datetime(2000, 1, 1, tzinfo=UTC))
    late = parse(default=datetime.combine(date(2004, 3, 3), END_OF_DAY))
    if early.date() != late.date():
        raise ValueError(text)
    # Programs export a date as its midnight.
    is_date = early.time() == time() and not re.search(
        r"(?i)(Z|UTC|GMT|:\d\d ?[+-]\d\d:?\d\d)$", text
    )
    return early.date() if is_date else early


def _get_time_zone(name: str | None, offset_seconds: int | None) -> int:
    if name and offset_seconds is None:
        raise ValueError(f"The time zone {name!r} is ambiguous.")
    return offset_seconds or 0
