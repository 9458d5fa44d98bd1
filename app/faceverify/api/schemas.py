"""Query parameters, and the few response bodies that are not in `service.results`."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from faceverify.api.problems import quote_input
from faceverify.errors import InvalidRequestError
from faceverify.imaging.face import Box
from faceverify.service.principal import LivenessMode, Scope
from faceverify.service.results import Action, Outcome


def restore_utc_offset(text: str | None) -> str | None:
    """Undo the query string's decoding of the `+` in an unescaped `+02:00`."""
    return text and re.sub(r"(?<=:\d\d)(\.\d+)? (\d\d:?\d\d)$", r"\1+\2", text)


Time = Annotated[
    datetime | None,
    BeforeValidator(restore_utc_offset),
    Field(description="An ISO 8601 date or time; in UTC unless it has an offset."),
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


class ClientsQuery(PageQuery):
    search: str | None = Field(None, description="Text that the id must contain.")


class AttemptsQuery(PageQuery):
    client_id: str | None = None
    action: Action | None = None
    outcome: Outcome | None = None
    key_name: str | None = None
    since: Time = None
    until: Time = None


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


class StatusResponse(BaseModel):
    status: str
