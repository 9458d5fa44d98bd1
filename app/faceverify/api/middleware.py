"""What every request gets: an id, limits, a key check, an error response, a log line, metrics."""

import logging
import re
import secrets
from collections import Counter
from collections.abc import Callable
from http import HTTPStatus
from time import perf_counter
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers, QueryParams
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faceverify.api.body import RequestBody, UploadBuffer
from faceverify.api.logs import current_request_id
from faceverify.api.metrics import Metrics
from faceverify.api.pool import BoundedPool
from faceverify.api.problems import create_problem, quote_input
from faceverify.errors import InvalidRequestError, UnauthorizedError
from faceverify.service.api_keys import authenticate_key
from faceverify.service.state import Service
from faceverify.service.timing import collect_stages

logger = logging.getLogger("faceverify.requests")

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; font-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
SECURITY_HEADERS = (
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
)
VALID_REQUEST_ID = re.compile(r"[\w.:=+/@-]{1,128}", re.ASCII)
FRAMES_PATH = re.compile(r"/v1/sessions/[^/]+/frames")
# Polled every few seconds, so their successes are logged only at the debug level.
MONITORING_ROUTES = frozenset({"/healthz", "/readyz", "/metrics"})
# nginx's status for a caller that closed the connection before the response.
DISCONNECTED_STATUS = 499
REPEATABLE_PARAMETERS = frozenset({"outcome", "column"})


class RequestMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics, timeout_seconds: float) -> None:
        self._app = app
        self._metrics = metrics
        self._timeout_seconds = timeout_seconds
        self._buffer = UploadBuffer(metrics)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, start_time = Headers(scope=scope), perf_counter()
        request_id = headers.get("x-request-id", "")
        if not VALID_REQUEST_ID.fullmatch(request_id):
            request_id = secrets.token_hex(16)
        body = RequestBody(headers, receive, self._buffer, self._timeout_seconds)
        scope.setdefault("state", {})["body"] = body
        status: int | None = None
        error_code = None

        async def send_message(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [(b"x-request-id", request_id.encode()), *SECURITY_HEADERS]
                added += [(b"connection", b"close")] if body.is_unread else []
                message = {**message, "headers": [*message["headers"], *added]}
            elif body.is_unread and not message.get("more_body"):
                # Closing a socket with unread data resets it. A caller that is still sending
                # would then see a network error in place of the response.
                await send({**message, "more_body": True})
                await body.discard_rest()
                message = {"type": "http.response.body"}
            await send(message)

        with current_request_id.set(request_id), collect_stages() as stage_seconds:
            problem = None
            try:
                check_path_encoding(scope)
                await self._app(scope, body.receive_message, send_message)
            except ClientDisconnect:
                pass
            except Exception as error:
                if status is not None:
                    raise
                problem = create_problem(error)
                status, error_code = problem.status_code, problem.code
            finally:
                body.release_memory()
            for stage, seconds in stage_seconds.items():
                self._metrics.stage_duration.labels(stage).observe(seconds)
            duration_seconds = perf_counter() - start_time
            self._record_request(scope, status or DISCONNECTED_STATUS, error_code, duration_seconds)
        if problem:
            await problem(scope, receive, send_message)

    def _record_request(
        self, scope: Scope, status: int, error_code: str | None, duration_seconds: float
    ) -> None:
        # The route's template, never the path: a client id must not outlive its deletion in a log.
        route = getattr(scope.get("route"), "path", "other")
        outcome = scope["state"].get("outcome")
        self._metrics.requests.labels(route, status, error_code or "").inc()
        self._metrics.request_duration.labels(route).observe(duration_seconds)
        if outcome:
            self._metrics.decisions.labels(route, outcome).inc()

        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            level = logging.WARNING
        else:
            level = logging.DEBUG if route in MONITORING_ROUTES else logging.INFO
        if logger.isEnabledFor(level):
            fields = {
                "method": scope["method"],
                "route": route,
                "status": status,
                "code": error_code,
                "outcome": outcome,
                "key_name": scope["user"].key_name if "user" in scope else None,
                "remote_address": scope["client"][0] if scope.get("client") else None,
                "duration_ms": round(1000 * duration_seconds, 2),
            }
            logger.log(level, "request", extra={"fields": fields})


class AuthenticationMiddleware:
    """Requires a key under /v1/, before any of the body is read, and sets `request.user`."""

    def __init__(self, app: ASGIApp, service: Service, pool: BoundedPool) -> None:
        self._app = app
        self._service = service
        self._pool = pool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = get_route_path(scope)
        # A session's frames carry its token, which their route checks.
        if path.startswith("/v1/") and not FRAMES_PATH.fullmatch(path):
            key = read_bearer_token(Headers(scope=scope))
            scope["user"] = await check_credential(self._service, self._pool, authenticate_key, key)
            if scope["query_string"]:
                check_repeated_parameters(QueryParams(scope["query_string"]))
        await self._app(scope, receive, send)


async def check_credential[*Ts, T](
    service: Service, pool: BoundedPool, check: Callable[[Service, *Ts], T], *arguments: *Ts
) -> T:
    if service.store.database.is_remote:
        return await pool.run_call(lambda: check(service, *arguments))
    # An SQLite read in WAL mode waits for no writer, and costs less than a thread switch.
    return check(service, *arguments)


def get_route_path(scope: Scope) -> str:
    return str(scope["path"].removeprefix(scope["root_path"]))


def read_bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise UnauthorizedError(
            "The request has no API key. Send the header 'Authorization: Bearer KEY'."
        )
    # Starlette decodes headers as Latin-1, but a key from the environment is UTF-8.
    return token.encode("latin-1").decode(errors="replace").strip()


def remove_repeated_root_path(scope: Scope) -> None:
    """Accept a path from a proxy that keeps the prefix. uvicorn has added the prefix again."""
    root_path = scope["root_path"]
    # Under the root path /v1, the repetition is the API's own prefix.
    if root_path not in {"", "/v1"} and scope["path"].startswith(f"{root_path}{root_path}/"):
        scope["path"] = scope["path"].removeprefix(root_path)


def check_repeated_parameters(query: QueryParams) -> None:
    """FastAPI would take the last value, and a second `target_far` could loosen the threshold."""
    for name, count in Counter(name for name, _ in query.multi_items()).items():
        if count > 1 and name not in REPEATABLE_PARAMETERS:
            raise InvalidRequestError(
                f"The query parameter {quote_input(name)} is repeated. Send it once."
            )


def check_path_encoding(scope: Scope) -> None:
    """Refuse a path that decoding has changed: distinct ids would select one client."""
    raw_path = scope["raw_path"]
    if b"%" not in raw_path:
        return
    # A key's name may contain a slash, and is the whole rest of its path.
    if b"%2f" in raw_path.lower() and not get_route_path(scope).startswith("/v1/keys/"):
        raise InvalidRequestError("The path has an encoded '/'. Use a client_id without it.")
    try:
        unquote_to_bytes(raw_path).decode()
    except UnicodeDecodeError:
        raise InvalidRequestError(
            "The path is not valid UTF-8. Percent-encode the UTF-8 bytes of client_id."
        ) from None
