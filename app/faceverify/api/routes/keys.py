"""The routes with which the admin key manages the other keys."""

from fastapi import Request

from faceverify.api.dependencies import NO_QUERY, Admin, create_router, run_query
from faceverify.api.schemas import KeyList, KeyRequest
from faceverify.service import api_keys
from faceverify.service.results import CreatedKey

router = create_router("Keys")


@router.get("/keys", dependencies=[NO_QUERY])
async def list_keys(request: Request, _principal: Admin) -> KeyList:
    """List the keys, revoked ones included, without their secrets. Admin key only."""
    keys = await run_query(request, lambda service: api_keys.list_api_keys(service.store))
    return KeyList(keys=keys)


@router.post("/keys", status_code=201, dependencies=[NO_QUERY])
async def create_key(request: Request, principal: Admin, body: KeyRequest) -> CreatedKey:
    """Create a key. The response shows it once. Admin key only."""
    options = api_keys.KeyOptions(**dict(body))
    return await run_query(
        request,
        lambda service: api_keys.create_api_key(
            service.settings, service.store, principal, options
        ),
    )


@router.delete("/keys/{name:path}", status_code=204, dependencies=[NO_QUERY])
async def revoke_key(request: Request, principal: Admin, name: str) -> None:
    """Revoke a key at once, on every worker. Admin key only."""
    await run_query(
        request,
        lambda service: api_keys.revoke_api_key(service.settings, service.store, principal, name),
    )
