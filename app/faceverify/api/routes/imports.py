"""The import of a table, in three stateless steps that keep each request small."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel, Field, TypeAdapter

from faceverify.administration.client_import import ClientImport
from faceverify.administration.import_results import ImportedClient, ImportOptions
from faceverify.administration.import_sync import SyncResult, sync_clients
from faceverify.api.dependencies import (
    CurrentService,
    Manager,
    create_router,
    require_scope,
    run_in_image_pool,
    run_query,
)
from faceverify.api.forms import describe_form, parse_json_field, receive_fields
from faceverify.api.schemas import QueryModel
from faceverify.client_ids import normalize_client_id
from faceverify.datasets.table import MAX_PATH_LENGTH, ClientRecord, Table, TableOptions, read_table
from faceverify.datasets.table_dates import DateOrder
from faceverify.datasets.table_header import parse_column_mapping
from faceverify.datasets.table_images import create_upload_finder
from faceverify.errors import InvalidRequestError
from faceverify.imaging.files import check_byte_count
from faceverify.service.principal import Scope

MAX_BATCH_SIZE = 100
ImagePath = Annotated[str, Field(max_length=MAX_PATH_LENGTH)]
PATHS = TypeAdapter[list[str]](Annotated[list[ImagePath], Field(fail_fast=True)])
RECORDS = TypeAdapter[list[ClientRecord]](Annotated[list[ClientRecord], Field(fail_fast=True)])

NEEDS_ENROLL = require_scope(Scope.ENROLL, single_images=True)


class TableQuery(QueryModel):
    column: list[str] = Field([], description="FIELD=HEADER, such as `client_id=Employee No`.")
    date_order: DateOrder | None = None
    sheet: str | None = None
    encoding: str | None = None


class BatchQuery(QueryModel):
    force: bool = False
    sync: bool = Field(False, description="Enable the clients whom an earlier sync disabled.")
    include_erased: bool = False
    dry_run: bool = False


class SyncQuery(QueryModel):
    dry_run: bool = False
    confirm: bool = Field(False, description="Disable even more than a fifth of the clients.")


class BatchResponse(BaseModel):
    results: list[ImportedClient]


class SyncRequest(BaseModel, extra="forbid"):
    client_ids: list[str] = Field(min_length=1)


router = create_router("Import")


@router.post(
    "/import/table",
    dependencies=[NEEDS_ENROLL],
    openapi_extra=describe_form(table="file", paths="json"),
)
async def parse_table(
    request: Request, _principal: Manager, query: Annotated[TableQuery, Query()]
) -> Table:
    """Read a CSV or XLSX `table`, and find its images in the list `paths`. Nothing is stored.

    Scopes: `manage` and `enroll`.
    """
    mapping = parse_column_mapping(query.column)
    options = TableOptions(mapping, query.date_order, query.sheet, query.encoding)
    fields = await receive_fields(request, required="table", optional="paths")

    def parse_fields() -> Table:
        paths = parse_json_field("paths", fields["paths"] or [b"[]"], PATHS)
        return read_table(fields["table"][0], create_upload_finder(paths), options)

    return await run_in_image_pool(request, parse_fields)


@router.post(
    "/import/clients",
    dependencies=[NEEDS_ENROLL],
    openapi_extra=describe_form(records="json", images="files"),
)
async def import_clients(
    request: Request,
    service: CurrentService,
    principal: Manager,
    query: Annotated[BatchQuery, Query()],
) -> BatchResponse:
    """Import up to 100 of a table's `records`, with one file in `images` for each of their paths.

    Scopes: `manage` and `enroll`.
    """
    fields = await receive_fields(request, required="records", optional="images")

    def import_batch() -> BatchResponse:
        records = parse_json_field("records", fields["records"], RECORDS)
        paths = [path for record in records for path in record.images]
        if max(len(records), len(paths)) > MAX_BATCH_SIZE or len(paths) != len(fields["images"]):
            raise InvalidRequestError(
                f"{len(records)} records list {len(paths)} paths, and images has "
                f"{len(fields['images'])} files. Send one file for each path, and at most "
                f"{MAX_BATCH_SIZE} records and files."
            )
        images = dict(zip(paths, fields["images"], strict=True))
        if len(images) < len(paths):
            raise InvalidRequestError("records lists a path twice. Give each image its own path.")

        def read_image(path: str) -> bytes:
            check_byte_count(len(images[path]))
            return images[path]

        records = [replace(item, client_id=normalize_client_id(item.client_id)) for item in records]
        importer = ClientImport(service, principal, ImportOptions(**dict(query)), read_image)
        return BatchResponse(results=list(importer.import_records(records)))

    return await run_in_image_pool(request, import_batch)


@router.post("/import/sync", dependencies=[NEEDS_ENROLL])
async def disable_unlisted_clients(
    request: Request, principal: Manager, query: Annotated[SyncQuery, Query()], body: SyncRequest
) -> SyncResult:
    """Disable the imported clients who are not in `client_ids`. Scopes: `manage` and `enroll`."""
    client_ids = map(normalize_client_id, body.client_ids)
    return await run_query(request, sync_clients, principal, client_ids, **dict(query))
