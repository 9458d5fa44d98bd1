"""The routes that manage clients."""

from typing import Annotated

from fastapi import Query, Request

from faceverify.api.dependencies import NO_QUERY, ClientId, Manager, create_router, run_query
from faceverify.api.schemas import ClientsQuery
from faceverify.service import clients
from faceverify.service.results import ClientDetails, ClientPage

router = create_router("Clients")


@router.get("/clients")
async def list_clients(
    request: Request, principal: Manager, query: Annotated[ClientsQuery, Query()]
) -> ClientPage:
    """List clients in the order of their ids. Scope: `manage`."""
    return await run_query(request, clients.list_clients, principal, **dict(query))


@router.get("/clients/{client_id}", dependencies=[NO_QUERY])
async def get_client(request: Request, principal: Manager, client_id: ClientId) -> ClientDetails:
    """Describe a client's references, threshold and lockout. Scope: `manage`."""
    return await run_query(request, clients.get_client, principal, client_id)


@router.delete("/clients/{client_id}", status_code=204, dependencies=[NO_QUERY])
async def delete_client(request: Request, principal: Manager, client_id: ClientId) -> None:
    """Erase a client's references and attempts. Scope: `manage`."""
    await run_query(request, clients.delete_client, principal, client_id)


@router.delete("/clients/{client_id}/images/{image_id}", status_code=204, dependencies=[NO_QUERY])
async def delete_image(
    request: Request, principal: Manager, client_id: ClientId, image_id: str
) -> None:
    """Erase one reference, unless it is the client's last. Scope: `manage`."""
    await run_query(request, clients.delete_image, principal, client_id, image_id)


@router.post("/clients/{client_id}/unlock", status_code=204, dependencies=[NO_QUERY])
async def unlock_client(request: Request, principal: Manager, client_id: ClientId) -> None:
    """End a lockout, and reset the count of failed attempts. Scope: `manage`."""
    await run_query(request, clients.unlock_client, principal, client_id)
