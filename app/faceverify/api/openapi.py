"""The parts of the OpenAPI document that FastAPI cannot infer: keys, uploads and errors."""

from typing import Any

from faceverify.api.problems import CODES_BY_STATUS, PROBLEM_MEDIA_TYPE
from faceverify.api.uploads import ImageFields

DESCRIPTION = """\
Press **Authorize** and enter an API key. `faceverify serve` prints where the admin key is.

Send an image as a multipart file, as base64 in JSON, or as the raw body: choose one in the list
beside *Request body*. Without the `scores` scope, responses omit `candidates` and the
`similarity` and `threshold` of stored clients. A rejected claim is a 200, not an error.
"""
BINARY_SCHEMA = {"type": "string", "format": "binary"}
BASE64_SCHEMA = {
    "type": "string",
    "description": "Standard or URL-safe base64, bare or as a data URI.",
    "examples": ["data:image/jpeg;base64,/9j/4AAQSkZJRg..."],
}
PROBLEM_SCHEMA = {
    "type": "object",
    "required": ["title", "status", "code", "detail"],
    "properties": {
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "code": {"type": "string", "enum": [c for cs in CODES_BY_STATUS.values() for c in cs]},
        "detail": {"type": "string", "description": "The cause and the remedy."},
        "image_index": {"type": "integer", "description": "The refused image of an enrollment."},
        "other_client_id": {"type": "string", "description": "Whose face is duplicated."},
    },
}


def describe_upload(fields: ImageFields) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that takes images."""
    content = {
        "multipart/form-data": describe_fields(fields, BINARY_SCHEMA),
        "application/json": describe_fields(fields, BASE64_SCHEMA),
    }
    if fields.accepts_raw_body:
        content["application/octet-stream"] = {"schema": BINARY_SCHEMA}
    return {"requestBody": {"required": True, "content": content}}


def describe_fields(fields: ImageFields, image_schema: dict[str, Any]) -> dict[str, Any]:
    array_schema = {
        "type": "array",
        "items": image_schema,
        "minItems": 1,
        "maxItems": fields.max_count,
    }
    field_schema = image_schema if fields.max_count == 1 else array_schema
    return {
        "schema": {
            "type": "object",
            "required": list(fields.names),
            "properties": dict.fromkeys(fields.names, field_schema),
            "additionalProperties": False,
        }
    }


def complete_document(document: dict[str, Any]) -> dict[str, Any]:
    """Add the key scheme to FastAPI's document, and replace its error schema with ours."""
    schemas = document["components"]["schemas"]
    schemas["Problem"] = PROBLEM_SCHEMA
    schemas.pop("HTTPValidationError", None)
    schemas.pop("ValidationError", None)
    document["components"]["securitySchemes"] = {"ApiKey": {"type": "http", "scheme": "bearer"}}
    error_response = {
        "description": "An error. Its `code` is stable.",
        "content": {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for path, operations in document["paths"].items():
        for operation in operations.values():
            if path.startswith("/v1/"):
                operation["security"] = [{"ApiKey": []}]
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = error_response
    return document
