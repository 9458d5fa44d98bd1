"""The route of the attempt log."""

from typing import Annotated

from fastapi import Query, Request, Response

from faceverify.api.dependencies import Reader, create_router, run_query
from faceverify.api.downloads import describe_download, stream_csv
from faceverify.api.schemas import AttemptsQuery
from faceverify.service import attempts, exports
from faceverify.service.results import AttemptPage

router = create_router("Attempts")


@router.get("/attempts", response_model=AttemptPage, responses=describe_download("text/csv"))
async def list_attempts(
    request: Request, principal: Reader, query: Annotated[AttemptsQuery, Query()]
) -> AttemptPage | Response:
    """List claims, changes and exports, newest first. Scope: `read`."""
    filters = query.get_filters()
    if query.format == "csv":
        chunks = await run_query(request, exports.export_attempts, principal, **filters)
        return stream_csv("attempts.csv", chunks)
    return await run_query(
        request,
        attempts.list_attempts,
        principal,
        cursor=query.cursor,
        limit=query.limit,
        **filters,
    )
