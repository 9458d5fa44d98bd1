"""The routes that describe the model and the caller's key, and those for monitoring."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from faceverify.api.dependencies import NO_QUERY, AnyPrincipal, create_router, run_query
from faceverify.api.schemas import KeyResponse, StatusResponse
from faceverify.service import deployment
from faceverify.service.principal import ADMIN, Scope

router = create_router("Deployment")
# These need no key, and never wait behind images.
monitoring_router = APIRouter(tags=["Monitoring"])


@router.get("/model", dependencies=[NO_QUERY])
async def describe_model(request: Request, principal: AnyPrincipal) -> deployment.ModelState:
    """Describe the model, its error rates and the calibration's state. Any key may call it."""
    return await run_query(request, deployment.describe_model, principal)


@router.get("/key", dependencies=[NO_QUERY])
async def describe_key(principal: AnyPrincipal) -> KeyResponse:
    """Return the name, scopes and groups of the request's key. Any key may call it."""
    scopes = [scope for scope in Scope if scope in principal.scopes]
    return KeyResponse(
        name=principal.key_name,
        scopes=scopes,
        liveness=principal.liveness,
        groups=list(principal.groups),
        expires_at=principal.expires_at,
        is_admin=principal is ADMIN,
    )


@monitoring_router.get("/healthz")
async def check_health() -> StatusResponse:
    """Answer while the process runs, whatever its load and its database's state."""
    return StatusResponse(status="ok")


@monitoring_router.get("/readyz")
async def check_readiness(request: Request) -> StatusResponse:
    """Answer 200 if the database is usable, otherwise 503."""
    await run_query(request, deployment.check_readiness)
    return StatusResponse(status="ready")


@monitoring_router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> PlainTextResponse:
    """Return Prometheus metrics, summed over all workers."""
    text = request.app.state.metrics.render_text()
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
