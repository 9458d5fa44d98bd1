"""The fields of a client that an operator sets, and their limits."""

import json
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Any, TypedDict

from faceverify.errors import InvalidRequestError

MAX_DISPLAY_NAME_LENGTH = 200
MAX_GROUP_COUNT = 32
MAX_GROUP_LENGTH = 64
MAX_METADATA_SIZE = 16_384
MAX_METADATA_DEPTH = 16
END_OF_DAY = time(23, 59, 59, tzinfo=UTC)
_EPOCH = datetime.fromtimestamp(0, UTC)

# Letters with a stroke and ligatures, which Unicode does not decompose.
_BASE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
)


class ClientStatus(StrEnum):
    """A client has the first status that applies."""

    DISABLED = "disabled"
    EXPIRED = "expired"
    LOCKED = "locked"
    ENABLED = "enabled"


class ClientFields(TypedDict, total=False):
    """A change of a client. An absent field keeps its value."""

    display_name: str | None
    groups: list[str]
    metadata: dict[str, Any]
    enabled: bool
    expires_at: datetime | None


def normalize_fields(fields: ClientFields) -> ClientFields:
    """Return `fields` as they are stored, or raise `InvalidRequestError` naming the field."""
    normalized = fields.copy()
    if (name := fields.get("display_name")) is not None:
        normalized["display_name"] = (
            _normalize_text("display_name", name, MAX_DISPLAY_NAME_LENGTH) or None
        )
    if "groups" in fields:
        normalized["groups"] = normalize_groups(fields["groups"])
    if "metadata" in fields:
        encode_metadata(fields["metadata"])
    if (expiry := fields.get("expires_at")) is not None:
        normalized["expires_at"] = normalize_expiry(expiry)
    return normalized


def normalize_groups(names: Iterable[str]) -> list[str]:
    """Return the distinct groups in their first spelling. Groups are compared in any case."""
    groups: dict[str, str] = {}
    for name in names:
        group = _normalize_text("group", name, MAX_GROUP_LENGTH)
        if not group or "," in group:
            raise InvalidRequestError(
                f"group {name[:MAX_GROUP_LENGTH]!r} is invalid. Use a non-empty name with no comma."
            )
        groups.setdefault(group.casefold(), group)
        if len(groups) > MAX_GROUP_COUNT:
            raise InvalidRequestError(f"groups has more than the limit of {MAX_GROUP_COUNT} names.")
    return list(groups.values())


def split_groups(names: str) -> list[str]:
    return names.split(",") if names else []


def create_group_text(groups: Iterable[str]) -> str:
    """Return a text that contains the text of each of `groups` alone, in any case."""
    names = [" ".join(unicodedata.normalize("NFC", name).split()).casefold() for name in groups]
    return f",{','.join(names)}," if names else ""


def decode_time(timestamp: float | None) -> datetime | None:
    # On Windows, `fromtimestamp` refuses the year 9999, which HR systems write for "never".
    return None if timestamp is None else _EPOCH + timedelta(seconds=timestamp)


def normalize_expiry(expiry: date) -> datetime:
    """Return `expiry` in whole seconds of UTC. A date alone lasts to the end of that day."""
    if not isinstance(expiry, datetime):
        expiry = datetime.combine(expiry, END_OF_DAY)
    aware = expiry if expiry.tzinfo else expiry.replace(tzinfo=UTC)
    latest = datetime.combine(date.max, END_OF_DAY)
    if aware < _EPOCH:
        raise InvalidRequestError(f"expires_at {aware.isoformat()} is before 1970. Check the year.")
    return min(aware, latest).astimezone(UTC).replace(microsecond=0)


def parse_expiry(text: str) -> datetime:
    """Return the expiry time for an ISO 8601 date, or date and time."""
    try:
        is_date = len(text) <= len("2027-06-30")
        return normalize_expiry((date if is_date else datetime).fromisoformat(text))
    except ValueError:
        raise InvalidRequestError(
            f"expires_at {text[:64]!r} is not an ISO 8601 date or time. Use a form such as "
            "2027-06-30 or 2027-06-30T18:00+02:00."
        ) from None


def encode_metadata(metadata: dict[str, Any]) -> bytes:
    """Return `metadata` as JSON, or raise `InvalidRequestError` if it is past a limit."""
    _check_depth(metadata, MAX_METADATA_DEPTH)
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        encoded = text.encode()
    except ValueError:
        raise InvalidRequestError("metadata holds NaN, infinity or invalid Unicode.") from None
    if len(encoded) > MAX_METADATA_SIZE:
        raise InvalidRequestError(
            f"metadata has {len(encoded):,} bytes as JSON, and the limit is {MAX_METADATA_SIZE:,}."
        )
    return encoded


def create_search_text(*texts: str | None) -> str:
    """Return `texts`, one per line, without case, accents or repeated spaces."""
    lines = (" ".join(text.split()) for text in texts if text)
    decomposed = unicodedata.normalize("NFKD", "\n".join(lines)).casefold()
    letters = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return letters.translate(_BASE_LETTERS)


def _normalize_text(field_name: str, text: str, max_length: int) -> str:
    normalized = " ".join(unicodedata.normalize("NFC", text).split())
    if len(normalized) > max_length or any(
        unicodedata.category(character) in {"Cc", "Cs"} for character in normalized
    ):
        raise InvalidRequestError(
            f"{field_name} {text[:64]!r} is invalid. Use at most {max_length} characters, and no "
            "control characters."
        )
    return normalized


def _check_depth(value: object, remaining_depth: int) -> None:
    if isinstance(value, dict | list):
        if not remaining_depth:
            raise InvalidRequestError(f"metadata is nested over {MAX_METADATA_DEPTH} levels deep.")
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, remaining_depth - 1)
