"""Responses that are files."""

from collections.abc import Iterator
from typing import Any

from starlette.responses import StreamingResponse


def describe_download(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Return the `responses` of a route that answers with these types."""
    schema = {"schema": {"type": "string", "format": "binary"}}
    return {200: {"content": dict.fromkeys(media_types, schema)}}


def create_attachment_headers(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}


def stream_csv(file_name: str, chunks: Iterator[bytes]) -> StreamingResponse:
    headers = create_attachment_headers(file_name)
    return StreamingResponse(chunks, headers=headers, media_type="text/csv")
