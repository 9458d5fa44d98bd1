"""The one mapping from errors to `application/problem+json` responses (RFC 9457)."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from faceverify.errors import (
    ConfigurationError,
    FaceVerifyError,
    ModelError,
    RetryableError,
    ServiceUnavailableError,
    UnauthorizedError,
)

logger = logging.getLogger(__name__)

PROBLEM_MEDIA_TYPE = "application/problem+json"
CODES_BY_STATUS = {
    400: ("bad_request",),
    401: ("unauthorized",),
    403: ("forbidden", "liveness_required"),
    404: ("client_not_found", "image_not_found", "key_not_found", "session_not_found", "not_found"),
    405: ("method_not_allowed",),
    408: ("request_timeout",),
    409: ("duplicate_face", "too_many_references", "last_reference", "confirmation_required"),
    413: ("payload_too_large",),
    422: (
        "invalid_request",
        "invalid_image",
        "no_face",
        "multiple_faces",
        "face_too_small",
        "low_quality",
        "face_mismatch",
        "invalid_table",
        "missing_column",
        "ambiguous_date",
        "ambiguous_sheet",
    ),
    429: ("client_locked", "rate_limited"),
    500: ("internal_error",),
    503: ("server_overloaded", "service_unavailable"),
}
STATUS_BY_CODE = {code: status for status, codes in CODES_BY_STATUS.items() for code in codes}
MAX_QUOTED_LENGTH = 40
MAX_LISTED_ERRORS = 5


class RequestTimeoutError(FaceVerifyError):
    code = "request_timeout"


class ProblemResponse(Response):
    """An error response with a stable `code` and a `detail` for people."""

    media_type = PROBLEM_MEDIA_TYPE

    def __init__(
        self,
        code: str,
        detail: str,
        headers: Mapping[str, str] | None = None,
        /,
        *,
        status: int | None = None,
        **members: object,
    ) -> None:
        status = status or STATUS_BY_CODE[code]
        title = HTTPStatus(status).phrase
        body = json.dumps(
            {"title": title, "status": status, "code": code, "detail": detail, **members},
            ensure_ascii=False,
        )
        # A field name from JSON may hold a lone surrogate.
        super().__init__(body.encode(errors="replace"), status, headers)
        self.code = code


def create_problem(error: Exception) -> ProblemResponse:
    match error:
        case RetryableError():
            retry_after = str(error.retry_after_seconds)
            return ProblemResponse(error.code, str(error), {"Retry-After": retry_after})
        case UnauthorizedError():
            return ProblemResponse(error.code, str(error), {"WWW-Authenticate": "Bearer"})
        case ConfigurationError() | ModelError():
            # The operator's to fix, and the message may name files.
            logger.error("%s", error)
            detail = "The service cannot use its model or database. Its log has the cause."
            return create_problem(ServiceUnavailableError(detail))
        case FaceVerifyError():
            return ProblemResponse(error.code, str(error), **error.details)
        case RequestValidationError():
            items = list(error.errors())[:MAX_LISTED_ERRORS]
            return ProblemResponse("invalid_request", " ".join(map(_describe_invalid_input, items)))
        # FastAPI wraps the errors of reading a body, such as our limits on its size and time.
        case HTTPException(__cause__=FaceVerifyError() as cause):
            return create_problem(cause)
        case HTTPException(status_code=404):
            return ProblemResponse("not_found", "No route has this path. /docs lists every route.")
        case HTTPException(status_code=405):
            detail = "The route does not take this method. /docs lists every route's methods."
            return ProblemResponse("method_not_allowed", detail, error.headers)
        case HTTPException(status_code=status):
            code = CODES_BY_STATUS.get(status, CODES_BY_STATUS[status // 100 * 100])[0]
            return ProblemResponse(code, error.detail, error.headers, status=status)
    logger.error("Unexpected exception", exc_info=error)
    return ProblemResponse(
        "internal_error", "The request failed unexpectedly. Find its X-Request-ID in the log."
    )


def _describe_invalid_input(item: Mapping[str, Any]) -> str:
    source, *path = item["loc"]
    name = ".".join(map(str, path))[:MAX_QUOTED_LENGTH] or source
    match item["type"]:
        case "extra_forbidden":
            kind = "query parameter" if source == "query" else "field"
            return f"The {kind} {name!r} is unknown."
        case "missing":
            return f"{name} is missing."
        case _ if isinstance(item["input"], bytes):
            return "The body needs 'Content-Type: application/json'; with curl, use --json."
        case "json_invalid":
            return "The body is not valid JSON."
    return f"{name}={quote_input(str(item['input']))} is invalid: {item['msg']}."


def quote_input(text: str) -> str:
    """Return a name or value from a request, cut short so that no response repeats an image."""
    return repr(text if len(text) <= MAX_QUOTED_LENGTH else f"{text[:MAX_QUOTED_LENGTH]}…")
