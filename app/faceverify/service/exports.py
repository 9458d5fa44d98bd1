"""CSV files of the lists, one person's data as a ZIP file, and stored crops."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from pydantic import TypeAdapter

from faceverify.client_ids import normalize_client_id
from faceverify.csv_export import encode_csv
from faceverify.errors import ImageNotFoundError
from faceverify.service.attempts import iterate_attempts, record_attempt
from faceverify.service.client_lists import iterate_clients
from faceverify.service.clients import get_client, is_former_client, require_client
from faceverify.service.principal import Principal, Scope
from faceverify.service.results import Action, Attempt, ClientDetails, ClientSummary, Outcome
from faceverify.service.state import Service
from faceverify.storage.references import read_crops, read_references


def export_clients(service: Service, /, principal: Principal, **filters: Any) -> Iterator[bytes]:
    """Return the chunks of a CSV file. `filters` are those of `list_clients`."""
    headers = [field.name for field in fields(ClientSummary)]
    return _encode_rows(headers, iterate_clients(service, principal, **filters))


def export_attempts(service: Service, /, principal: Principal, **filters: Any) -> Iterator[bytes]:
    """Return the chunks of a CSV file. `filters` are those of `list_attempts`."""
    hidden = set() if Scope.SCORES in principal.scopes else {"similarity", "threshold"}
    headers = [field.name for field in fields(Attempt) if field.name not in hidden]
    return _encode_rows(headers, iterate_attempts(service, principal, **filters))


def export_client(service: Service, principal: Principal, client_id: str) -> bytes:
    """Return a ZIP file of a client's fields, references and attempts. It holds no template."""
    client_id, crops = normalize_client_id(client_id), []
    with service.store.begin_write(client_id) as transaction:
        is_former = is_former_client(transaction, principal, client_id)
        if not is_former:
            require_client(transaction, principal, client_id)
        if Scope.IMAGES in principal.scopes:
            image_ids = [row.image_id for row in read_references(transaction, client_id)]
            crops = [(row.image_id, row.crop) for row in read_crops(transaction, image_ids)]
        detail = "images" if any(crop for _, crop in crops) else None
        outcome = Outcome.EXPORTED
        record_attempt(
            service, transaction, principal, Action.EXPORT, outcome, client_id, detail=detail
        )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        if not is_former:
            details = get_client(service, principal, client_id)
            archive.writestr("client.json", TypeAdapter(ClientDetails).dump_json(details, indent=2))
        for image_id, crop in crops:
            if crop:
                archive.writestr(f"images/{image_id}.{get_crop_format(crop)}", crop)
        with archive.open("attempts.csv", "w") as file:
            file.writelines(export_attempts(service, principal, client_id=client_id))
    return buffer.getvalue()


def view_crop(service: Service, principal: Principal, client_id: str, image_id: str) -> bytes:
    """Return a reference's crop, once the view is logged."""
    client_id = normalize_client_id(client_id)
    with service.store.begin_write(client_id) as transaction:
        require_client(transaction, principal, client_id)
        is_own = any(row.image_id == image_id for row in read_references(transaction, client_id))
        crop = read_crops(transaction, [image_id])[0].crop if is_own else None
        if not crop:
            raise ImageNotFoundError(
                f"client_id {client_id!r} has no stored crop for image_id {image_id[:64]!r}. "
                "Get the client, and check the image's has_crop."
            )
        action, outcome = Action.VIEW_IMAGE, Outcome.VIEWED
        record_attempt(service, transaction, principal, action, outcome, client_id, detail=image_id)
    return crop


def get_crop_format(crop: bytes) -> str:
    return "png" if crop.startswith(b"\x89PNG") else "jpeg"


def _encode_rows(headers: list[str], rows: Iterator[object]) -> Iterator[bytes]:
    # Read now, an error is still a response of its own instead of a truncated file.
    first_rows = list(islice(rows, 1))
    return encode_csv(headers, map(attrgetter(*headers), chain(first_rows, rows)))
