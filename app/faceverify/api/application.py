"""The ASGI application."""

import mimetypes
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Route

from faceverify.api.cross_origin import CrossOriginMiddleware
from faceverify.api.metrics import Metrics
from faceverify.api.middleware import AuthenticationMiddleware, RequestMiddleware
from faceverify.api.openapi import DESCRIPTION, complete_document
from faceverify.api.pool import create_pools
from faceverify.api.routes import (
    attempts,
    clients,
    deployment,
    faces,
    imports,
    keys,
    sessions,
    viewer,
)
from faceverify.service.state import Service

CONSOLE_DIRECTORY = Path(__file__).with_name("console")
# Windows' registry may map these to text/plain, which browsers refuse under nosniff.
CONSOLE_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
ROUTERS = (
    faces.router,
    sessions.router,
    clients.router,
    attempts.router,
    imports.router,
    keys.router,
    deployment.router,
    deployment.monitoring_router,
)


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return complete_document(super().openapi())


async def propagate_error(request: Request, error: Exception) -> NoReturn:
    """Leave the error to `RequestMiddleware`. FastAPI's own handlers would echo the input."""
    if isinstance(error, HTTPException) and error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        # FastAPI lists the methods of only the first route that has this path.
        path = getattr(request.scope.get("route"), "path", None)
        routes = [item for router in ROUTERS for item in router.routes if isinstance(item, Route)]
        methods = {name for route in routes if route.path == path for name in route.methods or ()}
        error.headers = {"Allow": ", ".join(sorted(methods or {"GET"}))}
    raise error


def create_application(service: Service, thread_count: int) -> FastAPI:
    metrics = Metrics()
    pools = create_pools(thread_count, service.settings.max_queue_size, metrics)
    application = Application(
        title="faceverify",
        version=version("faceverify"),
        description=DESCRIPTION,
        docs=viewer.router,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's spans and logs would hold client ids and exception messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        middleware=[
            Middleware(CrossOriginMiddleware),
            Middleware(RequestMiddleware, metrics, service.settings.upload_timeout_seconds),
            Middleware(AuthenticationMiddleware, service, pools.key),
        ],
        exception_handlers={
            HTTPException: propagate_error,
            RequestValidationError: propagate_error,
        },
    )
    application.state.service = service
    application.state.metrics = metrics
    application.state.pools = pools
    for router in ROUTERS:
        application.include_router(router)
    for extension, media_type in CONSOLE_MEDIA_TYPES.items():
        mimetypes.add_type(media_type, extension)
    application.frontend("/", directory=CONSOLE_DIRECTORY, fallback=None, check_dir=False)
    return application
