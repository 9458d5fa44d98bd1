"""Multipart forms whose fields are files and JSON, in memory."""

from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile
from starlette.requests import Request

from faceverify.api.body import MAX_REQUEST_BYTES, check_size
from faceverify.api.openapi import BINARY_SCHEMA
from faceverify.api.problems import quote_input
from faceverify.api.uploads import receive_form
from faceverify.errors import InvalidRequestError

# Parsed, JSON takes many times its size.
MAX_JSON_FIELD_BYTES = 4 * 2**20
SCHEMAS_BY_KIND = {
    "file": BINARY_SCHEMA,
    "files": {"type": "array", "items": BINARY_SCHEMA},
    "json": {"type": "string", "contentMediaType": "application/json"},
}


def describe_form(**kinds: Literal["file", "files", "json"]) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that takes these fields."""
    properties = {name: SCHEMAS_BY_KIND[kind] for name, kind in kinds.items()}
    content = {"multipart/form-data": {"schema": {"type": "object", "properties": properties}}}
    return {"requestBody": {"required": True, "content": content}}


async def receive_fields(request: Request, required: str, optional: str) -> dict[str, list[bytes]]:
    """Return the parts by name: one of the field `required`, and any number of `optional`."""

    def create_error(cause: str) -> InvalidRequestError:
        return InvalidRequestError(f"{cause} Send {required!r} and {optional!r} as multipart data.")

    request.state.body.raise_limit(MAX_REQUEST_BYTES)
    request.app.state.pools.image.check_capacity()
    fields: dict[str, list[bytes]] = {required: [], optional: []}
    for name, value in (await receive_form(request, create_error)).multi_items():
        if name not in fields:
            raise create_error(f"The body has the unknown field {quote_input(name)}.")
        if isinstance(value, UploadFile):
            fields[name].append(await value.read())
            await value.close()
        else:
            fields[name].append(value.encode())
    if len(fields[required]) != 1:
        raise create_error(f"The body has the field {required!r} {len(fields[required])} times.")
    return fields


def parse_json_field[T](name: str, parts: list[bytes], adapter: TypeAdapter[T]) -> T:
    data = b"".join(parts)
    check_size(name, len(data), MAX_JSON_FIELD_BYTES)
    try:
        return adapter.validate_json(data)
    except ValidationError as error:
        item = error.errors(include_input=False)[0]
        location = ".".join([name, *map(str, item["loc"])])[:100]
        raise InvalidRequestError(f"{location} is invalid: {item['msg']}.") from None
