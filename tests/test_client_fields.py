import csv
import io
import math
from datetime import UTC, datetime

import pytest

from faceverify.client_fields import create_search_text, normalize_fields, parse_expiry
from faceverify.csv_export import encode_csv
from faceverify.errors import InvalidRequestError


@pytest.mark.parametrize(
    ("query", "name"),
    [("jose", "JOSÉ"), ("SØREN", "Soren"), ("lukasz", "Łukasz"), ("strauss", "Strauß")],
)
def test_search_ignores_case_and_accents(query, name):
    assert create_search_text(query) in create_search_text("id", name)


@pytest.mark.parametrize(
    "fields",
    [
        {"display_name": "x" * 201},
        {"display_name": "a\0b"},
        {"groups": ["a,b"]},
        {"groups": [" "]},
        {"groups": [str(index) for index in range(33)]},
        {"metadata": {"a": "x" * 16_384}},
        {"metadata": {"a": math.nan}},
        {"expires_at": datetime(27, 6, 30, tzinfo=UTC)},
    ],
)
def test_fields_past_their_limits_are_refused(fields):
    with pytest.raises(InvalidRequestError, match=next(iter(fields)).removesuffix("s")):
        normalize_fields(fields)


def test_expiry_date_lasts_to_the_end_of_its_day():
    assert parse_expiry("2027-06-30").isoformat() == "2027-06-30T23:59:59+00:00"
    assert parse_expiry("2027-06-30T02:00+02:00").isoformat() == "2027-06-30T00:00:00+00:00"
    assert parse_expiry("9999-12-31T23:00-05:00").year == 9999


def test_csv_keeps_text_as_text():
    cells = ["=1+1", " @SUM(A1)", "a;-1", 'Zoë, "Z"', "a-b", -0.5, None, ["+x", "y"], True]
    data = b"".join(encode_csv(["a"], [cells]))
    assert data.startswith(b"\xef\xbb\xbfa\r\n")
    expected = ["'=1+1", "' @SUM(A1)", "a;'-1", 'Zoë, "Z"', "a-b", "-0.5", "", "'+x,y", "true"]
    assert list(csv.reader(io.StringIO(data.decode())))[1] == expected
