"""The routes that manage clients."""

from typing import Annotated, cast

from fastapi import Query, Request, Response

from faceverify.api.dependencies import (
    NO_QUERY,
    ClientId,
    Manager,
    Reader,
    create_router,
    require_scope,
    run_query,
)
from faceverify.api.downloads import create_attachment_headers, describe_download, stream_csv
from faceverify.api.schemas import ClientsQuery, ClientUpdate, DeleteQuery
from faceverify.client_fields import ClientFields
from faceverify.service import client_lists, clients, exports
from faceverify.service.principal import Principal, Scope
from faceverify.service.results import ClientDetails, ClientPage, GroupList

router = create_router("Clients")


@router.get("/clients", response_model=ClientPage, responses=describe_download("text/csv"))
async def list_clients(
    request: Request, principal: Reader, query: Annotated[ClientsQuery, Query()]
) -> ClientPage | Response:
    """List clients in the order of their ids. Scope: `read`."""
    filters = query.get_filters()
    if query.format == "csv":
        chunks = await run_query(request, exports.export_clients, principal, **filters)
        return stream_csv("clients.csv", chunks)
    return await run_query(
        request,
        client_lists.list_clients,
        principal,
        cursor=query.cursor,
        limit=query.limit,
        **filters,
    )


@router.get("/groups", dependencies=[NO_QUERY])
async def list_groups(request: Request, principal: Reader) -> GroupList:
    """List the groups that have clients. Scope: `read`."""
    return await run_query(request, client_lists.list_groups, principal)


@router.get("/clients/{client_id}", dependencies=[NO_QUERY])
async def get_client(request: Request, principal: Reader, client_id: ClientId) -> ClientDetails:
    """Describe a client's fields, references, threshold and lockout. Scope: `read`."""
    return await run_query(request, clients.get_client, principal, client_id)


@router.patch("/clients/{client_id}", dependencies=[NO_QUERY])
async def update_client(
    request: Request, principal: Manager, client_id: ClientId, body: ClientUpdate
) -> ClientDetails:
    """Change the fields that the body has. Scope: `manage`."""
    fields = cast(
        ClientFields, {name: value for name, value in body if name in body.model_fields_set}
    )
    return await run_query(request, clients.update_client, principal, client_id, fields)


@router.delete("/clients/{client_id}", status_code=204)
async def delete_client(
    request: Request,
    principal: Manager,
    client_id: ClientId,
    query: Annotated[DeleteQuery, Query()],
) -> None:
    """Erase a client's references, fields and attempts. Scope: `manage`."""
    await run_query(request, clients.delete_client, principal, client_id, **dict(query))


@router.get(
    "/clients/{client_id}/export",
    dependencies=[NO_QUERY],
    response_class=Response,
    responses=describe_download("application/zip"),
)
async def export_client(request: Request, principal: Reader, client_id: ClientId) -> Response:
    """Export one person's data as a ZIP file. Scope: `read`; also `images` for the crops."""
    archive = await run_query(request, exports.export_client, principal, client_id)
    headers = create_attachment_headers("client.zip")
    return Response(archive, headers=headers, media_type="application/zip")


@router.get(
    "/clients/{client_id}/images/{image_id}",
    dependencies=[NO_QUERY],
    response_class=Response,
    responses=describe_download("image/jpeg", "image/png"),
)
async def get_image(
    request: Request,
    principal: Annotated[Principal, require_scope(Scope.IMAGES)],
    client_id: ClientId,
    image_id: str,
) -> Response:
    """Return a reference's stored crop, and log the view. Scope: `images`."""
    crop = await run_query(request, exports.view_crop, principal, client_id, image_id)
    return Response(crop, media_type=f"image/{exports.get_crop_format(crop)}")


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
