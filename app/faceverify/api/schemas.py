"""Query parameters, and the few response bodies that are not in `service.results`."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from faceverify.api.problems import quote_input
from faceverify.client_fields import ClientStatus, parse_expiry
from faceverify.errors import InvalidRequestError
from faceverify.imaging.face import Box
from faceverify.service.principal import DEFAULT_MAX_FAILURES_PER_MINUTE, LivenessMode, Scope
from faceverify.service.results import Action, ApiKey, Outcome


def restore_utc_offset(text: str | None) -> str | None:
    """Undo the query string's decoding of the `+` in an unescaped `+02:00`."""
    return text and re.sub(r"(?<=:\d\d)(\.\d+)? (\d\d:?\d\d)$", r"\1+\2", text)


Time = Annotated[
    datetime | None,
    BeforeValidator(restore_utc_offset),
    Field(description="An ISO 8601 date or time; in UTC unless it has an offset."),
]


def convert_expiry(value: object) -> datetime | None:
    """Refuse a number, which pydantic would read as a timestamp."""
    return None if value is None else parse_expiry(str(value))


Expiry = Annotated[
    datetime | None,
    BeforeValidator(convert_expiry),
    Field(description="An ISO 8601 time, or a date, which lasts to its end in UTC."),
]


class QueryModel(BaseModel, extra="forbid"):
    """Refuses an unknown parameter: a mistyped `target_far` would loosen the threshold."""

    @model_validator(mode="before")
    @classmethod
    def list_known_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        for name in values.keys() - cls.model_fields.keys():
            raise InvalidRequestError(
                f"The query parameter {quote_input(name)} is unknown. "
                f"This route takes: {', '.join(cls.model_fields) or 'none'}."
            )
        return values


class ClaimQuery(QueryModel):
    target_far: float | None = Field(
        None, description="A false accept rate no higher than FACEVERIFY_TARGET_FAR."
    )


class IdentifyQuery(ClaimQuery):
    limit: int = Field(5, description="The number of candidates, from 1 to 1,000.")


class EnrollQuery(QueryModel):
    replace: bool = Field(False, description="Replace the stored references.")
    force: bool = Field(False, description="Override `face_mismatch` and `duplicate_face`.")


class PageQuery(QueryModel):
    cursor: str | None = Field(None, description="The previous page's `next_cursor`.")
    limit: int = Field(100, description="The page size, from 1 to 1,000.")
    format: Literal["json", "csv"] = Field("json", description="`csv` streams every row.")
    search: str | None = Field(None, description="A part of the id or the name.")
    group: str | None = None

    def get_filters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"cursor", "limit", "format"})


class ClientsQuery(PageQuery):
    status: ClientStatus | None = None


class DeleteQuery(QueryModel):
    keep_attempts: bool = Field(False, description="Keep the id's attempts until they expire.")


class AttemptsQuery(PageQuery):
    client_id: str | None = None
    action: Action | None = None
    outcome: list[Outcome] = []
    key_name: str | None = None
    since: Time = None
    until: Time = None


class ClientUpdate(BaseModel, extra="forbid"):
    """An absent field keeps its value. `groups` and `metadata` are replaced whole."""

    display_name: str | None = None
    groups: list[str] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    # Unlike a default, a factory is not in the OpenAPI document, whose clients would send it.
    enabled: bool = Field(default_factory=bool)
    expires_at: Expiry = None


class KeyRequest(BaseModel, extra="forbid"):
    name: str
    scopes: list[Scope] = Field(min_length=1)
    groups: list[str] = []
    expires_at: Expiry = None
    max_failures_per_minute: int = Field(DEFAULT_MAX_FAILURES_PER_MINUTE, ge=0, le=10**9)
    liveness: LivenessMode = LivenessMode.OPTIONAL


class KeyList(BaseModel):
    keys: list[ApiKey]


class Point(BaseModel):
    x: float
    y: float


class DetectedFace(BaseModel):
    """Coordinates are pixels of the upright image."""

    box: Box
    landmarks: dict[str, Point]
    quality_issues: list[str]


class DetectResponse(BaseModel):
    faces: list[DetectedFace]


class KeyResponse(BaseModel):
    name: str
    scopes: list[Scope]
    liveness: LivenessMode
    groups: list[str]
    expires_at: datetime | None
    is_admin: bool


class StatusResponse(BaseModel):
    status: str
