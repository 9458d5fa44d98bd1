"""Typed errors. Each `code` is part of the HTTP contract, and each message names a remedy."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self


class FaceVerifyError(Exception):
    """Base class of every error that a user can act on."""

    code: ClassVar[str] = "invalid_request"
    details: Mapping[str, Any] = {}
    """Further members of the error's HTTP response."""


class InvalidRequestError(FaceVerifyError):
    """A parameter is missing or has an invalid value."""


class EstimatorError(FaceVerifyError, ValueError, TypeError):
    """An estimator's parameter or array is invalid. scikit-learn expects the built-in types."""


class ConfigurationError(FaceVerifyError):
    """A setting, key file or database prevents startup."""


class ModelError(FaceVerifyError):
    """A model or its weights cannot be loaded or saved."""


class DatasetError(FaceVerifyError):
    """A directory or pairs file is unreadable, or holds too little data."""


class ImageError(FaceVerifyError):
    """Base class of the reasons why an image gives no template."""

    def copy_without_traceback(self) -> Self:
        """Return an error that is safe to keep: a traceback holds the decoded image in memory."""
        return type(self)(str(self))


class InvalidImageError(ImageError):
    code = "invalid_image"


class PayloadTooLargeError(ImageError):
    code = "payload_too_large"


class NoFaceError(ImageError):
    code = "no_face"


class MultipleFacesError(ImageError):
    code = "multiple_faces"


class FaceTooSmallError(ImageError):
    code = "face_too_small"


class LowQualityError(ImageError):
    code = "low_quality"
    quality_issues: tuple[str, ...] = ()


class FaceMismatchError(FaceVerifyError):
    code = "face_mismatch"


class DuplicateFaceError(FaceVerifyError):
    code = "duplicate_face"


class TooManyReferencesError(FaceVerifyError):
    code = "too_many_references"


class LastReferenceError(FaceVerifyError):
    code = "last_reference"


class ClientNotFoundError(FaceVerifyError):
    code = "client_not_found"


class ForeignClientError(ClientNotFoundError):
    """The client is in none of the key's groups. The caller is told that the id is unknown."""


class ErasedClientError(FaceVerifyError):
    def __init__(self, client_id: str) -> None:
        super().__init__(
            f"client_id {client_id!r} was erased. Remove it from the import, or use "
            "--include-erased if the person is to be enrolled again."
        )


class KeyNotFoundError(FaceVerifyError):
    code = "key_not_found"


class ConfirmationRequiredError(FaceVerifyError):
    code = "confirmation_required"


class ImageNotFoundError(FaceVerifyError):
    code = "image_not_found"


class UnauthorizedError(FaceVerifyError):
    code = "unauthorized"


class ForbiddenError(FaceVerifyError):
    code = "forbidden"


class LivenessRequiredError(FaceVerifyError):
    code = "liveness_required"


class SessionNotFoundError(FaceVerifyError):
    code = "session_not_found"


class RetryableError(FaceVerifyError):
    """Base class of the errors that end by themselves after `retry_after_seconds`."""

    def __init__(self, message: str, retry_after_seconds: int = 1) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ClientLockedError(RetryableError):
    code = "client_locked"


class RateLimitedError(RetryableError):
    code = "rate_limited"


class ServerOverloadedError(RetryableError):
    code = "server_overloaded"


class ServiceUnavailableError(RetryableError):
    code = "service_unavailable"


class DatabaseUnavailableError(ServiceUnavailableError):
    """The database is unreachable, locked or full."""


class DamagedRecordError(ServiceUnavailableError):
    """An encrypted record fails authentication."""


class DeploymentNotFoundError(ConfigurationError):
    def __init__(self, location: str) -> None:
        super().__init__(
            f"There is no faceverify database at {location}. Check FACEVERIFY_DATA_DIR and "
            "FACEVERIFY_DATABASE_URL, or create one with `faceverify serve` or `faceverify import`."
        )


class BackupError(FaceVerifyError):
    """A backup cannot be written or restored."""


class InvalidTableError(FaceVerifyError):
    code = "invalid_table"


class AmbiguousDateError(InvalidTableError):
    code = "ambiguous_date"


class MissingColumnError(InvalidTableError):
    code = "missing_column"

    def __init__(self, message: str, headers: list[str]) -> None:
        super().__init__(message)
        self.details = {"headers": headers}


class AmbiguousSheetError(InvalidTableError):
    code = "ambiguous_sheet"

    def __init__(self, cause: str, sheets: list[str]) -> None:
        super().__init__(f"{cause} Choose one of {', '.join(map(repr, sheets))} with --sheet.")
        self.details = {"sheets": sheets}
