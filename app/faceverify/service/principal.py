"""The caller of an operation, and what its API key may do."""

from dataclasses import dataclass
from enum import StrEnum

from faceverify.errors import ForbiddenError

DEFAULT_MAX_FAILURES_PER_MINUTE = 60


class Scope(StrEnum):
    ENROLL = "enroll"
    VERIFY = "verify"
    IDENTIFY = "identify"
    MANAGE = "manage"
    SCORES = "scores"


@dataclass(frozen=True)
class Principal:
    """An authenticated caller. `key_digest` is None unless its key is in the database."""

    key_name: str
    scopes: frozenset[Scope]
    max_failures_per_minute: int = 0
    key_digest: bytes | None = None

    @property
    def may_know_client_ids(self) -> bool:
        return Scope.MANAGE in self.scopes or Scope.SCORES in self.scopes

    def require_scope(self, scope: Scope, operation: str = "This request") -> None:
        """Raise `ForbiddenError` unless the key has `scope`."""
        if scope not in self.scopes:
            scopes = ",".join(item for item in Scope if item in {*self.scopes, scope})
            raise ForbiddenError(
                f"{operation} needs the scope '{scope}', which the key {self.key_name!r} lacks. "
                f"Create a key with: faceverify keys create NAME --scopes {scopes}"
            )

    def redact_score[T](self, value: T) -> T | None:
        """Return `value`, or None without the `scores` scope: similarities reveal a template."""
        return value if Scope.SCORES in self.scopes else None


ADMIN = Principal("admin", frozenset(Scope))
COMMAND_LINE = Principal("cli", frozenset(Scope))
