"""The route of the attempt log."""

from typing import Annotated

from fastapi import Query, Request

from faceverify.api.dependencies import Manager, create_router, run_query
from faceverify.api.schemas import AttemptsQuery
from faceverify.service import attempts
from faceverify.service.results import AttemptPage

router = create_router("Attempts")


@router.get("/attempts")
async def list_attempts(
    request: Request, principal: Manager, query: Annotated[AttemptsQuery, Query()]
) -> AttemptPage:
    """List claims, enrollments, deletions and unlocks, newest first. Scope: `manage`."""
    return await run_query(request, attempts.list_attempts, principal, **dict(query))
