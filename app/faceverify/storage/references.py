"""The clients' references: their templates and crops. A write needs `publish_change` after it."""

import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from sqlalchemy import bindparam, exists, select

from faceverify.arrays import FloatArray
from faceverify.errors import DamagedRecordError
from faceverify.storage.deployment import request_vacuum
from faceverify.storage.encryption import Cipher
from faceverify.storage.schema import clients, crops, reference_images
from faceverify.storage.store import Transaction

logger = logging.getLogger(__name__)

_BATCH_SIZE = 1000


@dataclass(frozen=True, eq=False)
class NewReference:
    digest: bytes
    template: FloatArray
    quality_issues: tuple[str, ...]
    crop: bytes | None
    is_aligned: bool
    is_from_table: bool = False


class ReferenceRow(NamedTuple):
    image_id: str
    image_digest: bytes
    quality_issues: str
    created_at: float
    encrypted_template: bytes
    is_from_table: bool
    has_crop: bool


class CropRow(NamedTuple):
    """`is_aligned` is None if no crop is stored. `crop` is None then, or if it is damaged."""

    image_id: str
    is_aligned: bool | None
    crop: bytes | None


_SELECT_REFERENCES = (
    select(
        *(reference_images.c[name] for name in ReferenceRow._fields[:-1]),
        exists().where(crops.c.image_id == reference_images.c.image_id),
    )
    .where(reference_images.c.client_hash == bindparam("client_hash"))
    .order_by(reference_images.c.image_id)
)
_SELECT_IMAGE_IDS = select(clients.c.client_id, reference_images.c.image_id).join_from(
    clients, reference_images
)
_SELECT_TEMPLATES = _SELECT_IMAGE_IDS.add_columns(reference_images.c.encrypted_template).where(
    clients.c.client_hash.in_(bindparam("client_hashes", expanding=True))
)
_SELECT_CROPS = _SELECT_IMAGE_IDS.add_columns(
    crops.c.is_aligned, crops.c.encrypted_crop
).outerjoin_from(reference_images, crops)
_UPDATE_REFERENCE = reference_images.update().where(
    reference_images.c.image_id == bindparam("target_id")
)


def compute_image_digest(cipher: Cipher, client_id: str, image: bytes) -> bytes:
    return cipher.compute_digest(image, f"image/{client_id}")


def read_references(transaction: Transaction, client_id: str) -> list[ReferenceRow]:
    """Return a client's references, oldest first. There are none if it is not enrolled."""
    parameters = {"client_hash": transaction.cipher.hash_client_id(client_id)}
    rows = transaction.connection.execute(_SELECT_REFERENCES, parameters)
    return [ReferenceRow._make(row) for row in rows]


def decrypt_templates(
    transaction: Transaction, client_id: str, rows: Sequence[ReferenceRow]
) -> FloatArray:
    """Return the (n, d) templates of n ≥ 1 `rows`."""
    pairs = ((row.image_id, row.encrypted_template) for row in rows)
    return transaction.codec.decrypt_references(client_id, pairs)


def read_templates(transaction: Transaction, client_hashes: Sequence[int]) -> dict[str, FloatArray]:
    """Return each client's (n, d) templates, by client id. A damaged client is left out."""
    pairs = defaultdict(list)
    for batch in batched(client_hashes, _BATCH_SIZE, strict=False):
        rows = transaction.connection.execute(_SELECT_TEMPLATES, {"client_hashes": batch}).all()
        for client_id, image_id, encrypted_template in rows:
            pairs[client_id].append((image_id, encrypted_template))
    codec, templates = transaction.codec, {}
    for client_id, client_pairs in pairs.items():
        try:
            templates[client_id] = codec.decrypt_references(client_id, client_pairs)
        except DamagedRecordError:
            # One damaged client must not stop every other client's claims.
            logger.error("A template of client %r is damaged. Enroll it again.", client_id)
    return templates


def read_image_ids(transaction: Transaction) -> dict[str, list[str]]:
    """Return the ids of all references, by client id."""
    image_ids = defaultdict(list)
    for client_id, image_id in transaction.connection.execute(_SELECT_IMAGE_IDS):
        image_ids[client_id].append(image_id)
    return image_ids


def read_crops(transaction: Transaction, image_ids: Sequence[str]) -> list[CropRow]:
    """Return a row for each of `image_ids` that exists, whether or not it has a crop."""
    query = _SELECT_CROPS.where(reference_images.c.image_id.in_(image_ids))
    codec, rows = transaction.codec, []
    for client_id, image_id, is_aligned, ciphertext in transaction.connection.execute(query).all():
        try:
            crop = ciphertext and codec.decrypt_crop(client_id, image_id, ciphertext)
        except DamagedRecordError:
            crop = None
        rows.append(CropRow(image_id, is_aligned, crop))
    return rows


def mark_table_references(transaction: Transaction, image_ids: Sequence[str]) -> None:
    if changes := [{"target_id": image_id, "is_from_table": True} for image_id in image_ids]:
        transaction.connection.execute(_UPDATE_REFERENCE, changes)


def insert_reference(
    transaction: Transaction, client_id: str, reference: NewReference
) -> ReferenceRow:
    connection, codec, image_id = transaction.connection, transaction.codec, str(uuid.uuid7())
    template = codec.encrypt_reference(client_id, image_id, reference.template)
    issues = ",".join(reference.quality_issues)
    values = {
        "image_id": image_id,
        "image_digest": reference.digest,
        "quality_issues": issues,
        "created_at": time.time(),
        "encrypted_template": template,
        "is_from_table": reference.is_from_table,
    }
    client_hash = transaction.cipher.hash_client_id(client_id)
    connection.execute(reference_images.insert(), {"client_hash": client_hash, **values})
    if reference.crop is not None:
        crop = codec.encrypt_crop(client_id, image_id, reference.crop)
        connection.execute(
            crops.insert(),
            {"image_id": image_id, "is_aligned": reference.is_aligned, "encrypted_crop": crop},
        )
    return ReferenceRow._make([*values.values(), reference.crop is not None])


def delete_references(transaction: Transaction, image_ids: Collection[str]) -> None:
    if image_ids:
        for table in (crops, reference_images):
            transaction.connection.execute(table.delete().where(table.c.image_id.in_(image_ids)))
        request_vacuum(transaction.connection)


def replace_templates(
    transaction: Transaction, templates: Iterable[tuple[str, str, FloatArray]]
) -> None:
    """Overwrite the template of each (client_id, image_id, template)."""
    codec = transaction.codec
    rows = [
        {"target_id": id_, "encrypted_template": codec.encrypt_reference(client_id, id_, template)}
        for client_id, id_, template in templates
    ]
    transaction.connection.execute(_UPDATE_REFERENCE, rows)
