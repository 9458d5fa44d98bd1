"""Liveness sessions."""

from typing import Annotated, Literal

from fastapi import Depends, Request
from pydantic import BaseModel, Field

from faceverify.api.dependencies import (
    NO_QUERY,
    AnyPrincipal,
    CurrentService,
    create_router,
    run_query,
)
from faceverify.api.middleware import check_credential, read_bearer_token
from faceverify.api.openapi import describe_upload
from faceverify.api.routes.faces import ONE_IMAGE
from faceverify.api.uploads import process_images
from faceverify.service import session_frames, sessions
from faceverify.service.results import Action, NewSession, SessionProgress, SessionResult

router = create_router("Sessions")


class SessionRequest(BaseModel, extra="forbid"):
    action: Literal["verify", "identify", "enroll"]
    client_id: str | None = Field(None, description="Required, except that `identify` takes none.")
    replace: bool = Field(False, description="For `enroll`: replace the stored references.")
    force: bool = Field(False, description="For `enroll`: override the checks of the face.")


async def authenticate_token(
    request: Request, service: CurrentService, session_id: str
) -> session_frames.OpenSession:
    """It runs before the body is read, since the route declares none to FastAPI."""
    token, pool = read_bearer_token(request.headers), request.app.state.pools.key
    session = await check_credential(service, pool, session_frames.open_session, session_id, token)
    request.scope["user"] = session.principal
    return session


@router.post("/sessions", status_code=201, dependencies=[NO_QUERY])
async def create_session(
    request: Request, principal: AnyPrincipal, body: SessionRequest
) -> NewSession:
    """Start a liveness challenge that ends in the action. Scope: the action's."""
    return await run_query(
        request,
        sessions.create_session,
        principal,
        Action(body.action),
        body.client_id,
        replace=body.replace,
        force=body.force,
    )


@router.post(
    "/sessions/{session_id}/frames",
    dependencies=[NO_QUERY],
    openapi_extra=describe_upload(ONE_IMAGE),
)
async def submit_frame(
    request: Request,
    service: CurrentService,
    session: Annotated[session_frames.OpenSession, Depends(authenticate_token)],
) -> SessionProgress:
    """Judge one unmirrored frame. The bearer token is the session's, and not an API key."""
    progress, request.state.outcome = await process_images(
        request, ONE_IMAGE, lambda images: session_frames.submit_frame(service, session, images[0])
    )
    return progress


@router.get("/sessions/{session_id}", dependencies=[NO_QUERY])
async def get_session(request: Request, principal: AnyPrincipal, session_id: str) -> SessionResult:
    """Return the result. Only the key that created the session may read it."""
    return await run_query(request, sessions.get_session, principal, session_id)
