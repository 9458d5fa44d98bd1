"""What the service returns, which is also what the API sends. Times are in UTC."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field

from faceverify.client_fields import ClientStatus
from faceverify.decision.liveness import ChallengeFailure, Prompt
from faceverify.decision.rule import Candidate
from faceverify.imaging.face import Box
from faceverify.service.principal import LivenessMode, Scope

# None for a key without the `scores` scope, and then omitted from the response.
_REDACTED = Field(exclude_if=lambda value: value is None, description="Needs the `scores` scope.")
Score = Annotated[float | None, _REDACTED]


class Action(StrEnum):
    VERIFY = "verify"
    IDENTIFY = "identify"
    ENROLL = "enroll"
    DELETE = "delete"
    DELETE_IMAGE = "delete_image"
    UNLOCK = "unlock"
    UPDATE = "update"
    EXPORT = "export"
    VIEW_IMAGE = "view_image"
    CREATE_KEY = "create_key"
    REVOKE_KEY = "revoke_key"


class Outcome(StrEnum):
    """The result of an attempt. A refused claim has the code of its error."""

    VERIFIED = "verified"
    REJECTED = "rejected"
    CLIENT_LOCKED = "client_locked"
    CLIENT_NOT_FOUND = "client_not_found"
    RATE_LIMITED = "rate_limited"
    INVALID_IMAGE = "invalid_image"
    PAYLOAD_TOO_LARGE = "payload_too_large"
    NO_FACE = "no_face"
    MULTIPLE_FACES = "multiple_faces"
    FACE_TOO_SMALL = "face_too_small"
    LOW_QUALITY = "low_quality"
    LIVENESS_FAILED = "liveness_failed"
    MATCHED = "matched"
    UNMATCHED = "unmatched"
    ENROLLED = "enrolled"
    REPLACED = "replaced"
    FORCED = "forced"
    DUPLICATE_FACE = "duplicate_face"
    DELETED = "deleted"
    UNLOCKED = "unlocked"
    CLIENT_DISABLED = "client_disabled"
    CLIENT_NOT_IN_GROUP = "client_not_in_group"
    UPDATED = "updated"
    ENABLED = "enabled"
    DISABLED = "disabled"
    EXPORTED = "exported"
    VIEWED = "viewed"
    CREATED = "created"
    REVOKED = "revoked"


@dataclass(frozen=True)
class ReferenceImage:
    image_id: str
    quality_issues: tuple[str, ...]
    created_at: datetime
    has_crop: bool


@dataclass(frozen=True)
class Enrollment:
    """`images` has one entry for each image of the request, in its order."""

    client_id: str
    images: tuple[ReferenceImage, ...]
    threshold: Score


@dataclass(frozen=True)
class Verification:
    client_id: str
    verified: bool
    similarity: Score
    threshold: Score
    attempt_id: str
    quality_issues: tuple[str, ...]


@dataclass(frozen=True)
class IdentificationResult:
    matched_client_id: str | None
    attempt_id: str
    quality_issues: tuple[str, ...]
    candidates: Annotated[tuple[Candidate, ...] | None, _REDACTED]
    display_name: str | None


@dataclass(frozen=True)
class ClientSummary:
    client_id: str
    display_name: str | None
    groups: list[str]
    metadata: dict[str, Any]
    enabled: bool
    expires_at: datetime | None
    status: ClientStatus
    reference_count: int
    created_at: datetime
    updated_at: datetime
    failed_attempt_count: int
    locked_until: datetime | None


@dataclass(frozen=True)
class ClientDetails(ClientSummary):
    images: tuple[ReferenceImage, ...]
    threshold: Score
    threshold_source: str


@dataclass(frozen=True)
class ClientPage:
    """`client_count` counts all that the key may see, and `match_count` those that match."""

    clients: tuple[ClientSummary, ...]
    next_cursor: str | None
    client_count: int
    match_count: int


@dataclass(frozen=True)
class Group:
    name: str
    client_count: int


@dataclass(frozen=True)
class GroupList:
    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Attempt:
    """`client_id` is None for a deletion and for an identification without a match."""

    attempt_id: str
    created_at: datetime
    action: Action
    outcome: Outcome
    client_id: str | None
    display_name: str | None
    key_name: str
    detail: str | None
    similarity: Score
    threshold: Score


@dataclass(frozen=True)
class AttemptPage:
    """Newest first."""

    attempts: tuple[Attempt, ...]
    next_cursor: str | None
    match_count: int


@dataclass(frozen=True)
class ApiKey:
    name: str
    scopes: list[Scope]
    liveness: LivenessMode
    groups: list[str]
    max_failures_per_minute: int
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    status: Literal["active", "expired", "revoked"]


@dataclass(frozen=True)
class CreatedKey(ApiKey):
    key: str


class SessionStatus(StrEnum):
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    EXPIRED = "expired"


@dataclass(frozen=True)
class NewSession:
    session_id: str
    token: str
    expires_at: datetime


@dataclass(frozen=True)
class SessionProgress:
    """`prompt` is None at the end, and `box` unless the frame shows one face."""

    status: SessionStatus
    prompt: Prompt | None
    quality_issues: tuple[str, ...]
    box: Box | None


@dataclass(frozen=True)
class SessionResult:
    """`reason` is `expired`, `liveness_failed`, `rejected`, `unmatched`, or an error's code."""

    status: SessionStatus
    action: Action
    client_id: str | None
    display_name: str | None
    verified: bool
    reason: str | None
    challenge_failure: ChallengeFailure | None
    attempt_id: str | None
    similarity: Score
    threshold: Score
