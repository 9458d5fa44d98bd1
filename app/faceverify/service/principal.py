"""The caller of an operation, and what its API key may do."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from faceverify.client_fields import create_group_text
from faceverify.errors import ForbiddenError, LivenessRequiredError

DEFAULT_MAX_FAILURES_PER_MINUTE = 60


class Scope(StrEnum):
    ENROLL = "enroll"
    VERIFY = "verify"
    IDENTIFY = "identify"
    MANAGE = "manage"
    SCORES = "scores"
    READ = "read"
    IMAGES = "images"


class LivenessMode(StrEnum):
    """`required` refuses single images. With `off`, the console takes single frames."""

    OPTIONAL = "optional"
    REQUIRED = "required"
    OFF = "off"


@dataclass(frozen=True)
class Principal:
    """An authenticated caller. `key_digest` is None unless its key is in the database."""

    key_name: str
    scopes: frozenset[Scope]
    max_failures_per_minute: int = 0
    key_digest: bytes | None = None
    liveness: LivenessMode = LivenessMode.OPTIONAL
    groups: tuple[str, ...] = ()
    expires_at: datetime | None = None

    @property
    def may_know_client_ids(self) -> bool:
        return Scope.MANAGE in self.scopes or Scope.SCORES in self.scopes

    def may_access(self, group_text: str | None) -> bool:
        """Return whether the key is unlimited, or shares a group with this client."""
        return not self.groups or any(
            create_group_text([group]) in (group_text or "") for group in self.groups
        )

    def require_scope(self, scope: Scope, operation: str = "This request") -> None:
        """Raise `ForbiddenError` unless the key has `scope`. `manage` includes `read`."""
        is_included = scope is Scope.READ and Scope.MANAGE in self.scopes
        if scope not in self.scopes and not is_included:
            scopes = ",".join(item for item in Scope if item in {*self.scopes, scope})
            raise ForbiddenError(
                f"{operation} needs the scope '{scope}', which the key {self.key_name!r} lacks. "
                f"Create a key with: faceverify keys create NAME --scopes {scopes}"
            )

    def require_single_images(self) -> None:
        """Raise `LivenessRequiredError` unless the key may verify, identify or enroll an image."""
        if self.liveness is LivenessMode.REQUIRED:
            raise LivenessRequiredError(
                f"The key {self.key_name!r} was created with --liveness required, so it cannot "
                "send single images. Create a session with POST /v1/sessions."
            )

    def redact_score[T](self, value: T) -> T | None:
        """Return `value`, or None without the `scores` scope: similarities reveal a template."""
        return value if Scope.SCORES in self.scopes else None


ADMIN = Principal("admin", frozenset(Scope))
COMMAND_LINE = Principal("cli", frozenset(Scope))
