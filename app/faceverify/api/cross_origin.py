"""The two paths that a page of any origin may use. Neither takes an API key or a cookie."""

import re

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from faceverify.api.middleware import FRAMES_PATH, get_route_path, remove_repeated_root_path

CROSS_ORIGIN_PATH = re.compile(rf"/capture\.js|{FRAMES_PATH.pattern}")


class CrossOriginMiddleware:
    """The outermost one, so that a page can read error responses too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._cross_origin_app = CORSMiddleware(
            app,
            allow_origins=["*"],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Retry-After", "X-Request-ID"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        remove_repeated_root_path(scope)
        is_allowed = CROSS_ORIGIN_PATH.fullmatch(get_route_path(scope))
        await (self._cross_origin_app if is_allowed else self._app)(scope, receive, send)
