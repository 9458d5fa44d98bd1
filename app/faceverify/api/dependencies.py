"""What the routes under /v1 depend on. Each is async, since FastAPI runs others on a thread."""

from collections.abc import Callable
from typing import Annotated, Any, Concatenate

from fastapi import APIRouter, Depends, Path, Query, Request

from faceverify.api.pool import BoundedPool
from faceverify.api.schemas import QueryModel
from faceverify.errors import ForbiddenError
from faceverify.service.principal import ADMIN, Principal, Scope
from faceverify.service.state import Service


async def get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def require_scope(scope: Scope | None, *, single_images: bool = False) -> Any:
    """Return a dependency on the request's principal, which must have `scope` if one is given."""

    async def get_principal(request: Request) -> Principal:
        principal: Principal = request.user
        if scope:
            principal.require_scope(scope)
        if single_images:
            principal.require_single_images()
        return principal

    return Depends(get_principal)


async def require_admin(request: Request) -> Principal:
    principal: Principal = request.user
    if principal is not ADMIN:
        raise ForbiddenError(
            f"This request needs the admin key, which {principal.key_name!r} is not."
        )
    return ADMIN


async def refuse_parameters(_query: Annotated[QueryModel, Query()]) -> None:
    """Validate the query against a model without fields."""


async def run_query[**P, T](
    request: Request,
    function: Callable[Concatenate[Service, P], T],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """Call a service function that handles no image, off the event loop."""
    pool: BoundedPool = request.app.state.pools.query
    return await pool.run_call(function, request.app.state.service, *args, **kwargs)


async def run_in_image_pool[T](request: Request, function: Callable[[], T]) -> T:
    pool: BoundedPool = request.app.state.pools.image
    return await pool.run_call(function)


def create_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag])


NO_QUERY = Depends(refuse_parameters)
CurrentService = Annotated[Service, Depends(get_service)]
AnyPrincipal = Annotated[Principal, require_scope(None)]
Admin = Annotated[Principal, Depends(require_admin)]
Reader = Annotated[Principal, require_scope(Scope.READ)]
Manager = Annotated[Principal, require_scope(Scope.MANAGE)]
ClientId = Annotated[
    str, Path(description="1 to 128 Unicode characters without `/` or control characters.")
]
