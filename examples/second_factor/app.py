"""A web app whose sign-in takes a password and then a face check.

    KEY=$(uv run faceverify keys create shop --scopes verify,enroll --liveness required)
    FACEVERIFY_KEY=$KEY uv run uvicorn --factory examples.second_factor.app:create_app --port 8080

The page only runs the camera. This server creates each session, remembers its id, and reads the
result from faceverify. Accounts are kept in memory; `FACEVERIFY_URL` locates the service.
"""

import hashlib
import hmac
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import httpx2
from fastapi import Cookie, FastAPI, Form, Request
from fastapi.responses import RedirectResponse, Response
from fastapi.templating import Jinja2Templates


@dataclass
class Account:
    salt: bytes
    password_hash: bytes
    client_id: str
    has_face: bool = False


@dataclass
class SignIn:
    name: str
    face_session_id: str
    is_complete: bool = False


def hash_password(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)


def create_app() -> FastAPI:
    service_url = os.environ.get("FACEVERIFY_URL", "http://127.0.0.1:8000").rstrip("/")
    headers = {"Authorization": f"Bearer {os.environ['FACEVERIFY_KEY']}"}
    faceverify = httpx2.Client(base_url=service_url, headers=headers, trust_env=False)
    templates = Jinja2Templates(Path(__file__).parent)
    accounts: dict[str, Account] = {}
    sign_ins: dict[str | None, SignIn] = {}
    app = FastAPI(openapi_url=None)

    def render_page(request: Request, **values: Any) -> Response:
        return templates.TemplateResponse(request, "page.html", values)

    @app.get("/")
    def show_home(request: Request, sign_in_id: Annotated[str | None, Cookie()] = None) -> Response:
        sign_in = sign_ins.get(sign_in_id)
        return render_page(request, name=sign_in.name if sign_in and sign_in.is_complete else None)

    @app.post("/sign-in")
    def start_sign_in(
        request: Request, name: Annotated[str, Form()], password: Annotated[str, Form()]
    ) -> Response:
        if name not in accounts:
            salt = secrets.token_bytes(16)
            accounts[name] = Account(salt, hash_password(password, salt), secrets.token_hex(16))
        account = accounts[name]
        if not hmac.compare_digest(hash_password(password, account.salt), account.password_hash):
            return render_page(request, error="The password is wrong.")

        action = "verify" if account.has_face else "enroll"
        body = {"action": action, "client_id": account.client_id}
        response = faceverify.post("/v1/sessions", json=body)
        if response.is_error:
            error = f"The face check cannot start: {response.json()['code']}."
            return render_page(request, error=error)
        session, sign_in_id = response.json(), secrets.token_hex(32)
        sign_ins[sign_in_id] = SignIn(name, session["session_id"])
        page = render_page(request, session=session, service_url=service_url)
        page.set_cookie("sign_in_id", sign_in_id, httponly=True, samesite="strict")
        return page

    @app.post("/finish")
    def finish_sign_in(
        request: Request, sign_in_id: Annotated[str | None, Cookie()] = None
    ) -> Response:
        # The session's id comes from this server's memory, never from the page, and serves once.
        if sign_in := sign_ins.pop(sign_in_id, None):
            response = faceverify.get(f"/v1/sessions/{sign_in.face_session_id}")
            if response.is_success and response.json()["status"] == "succeeded":
                accounts[sign_in.name].has_face = sign_in.is_complete = True
                sign_ins[sign_in_id] = sign_in
                return RedirectResponse("/", 303)
        return render_page(request, error="The face check did not succeed.")

    @app.post("/sign-out")
    def sign_out(sign_in_id: Annotated[str | None, Cookie()] = None) -> Response:
        sign_ins.pop(sign_in_id, None)
        return RedirectResponse("/", 303)

    return app
