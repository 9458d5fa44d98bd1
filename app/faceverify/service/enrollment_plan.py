"""What an enrollment would change, and whether it may."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.client_fields import ClientFields
from faceverify.errors import (
    ErasedClientError,
    FaceMismatchError,
    ForbiddenError,
    TooManyReferencesError,
)
from faceverify.imaging.located_face import LocatedFace
from faceverify.model.probe import Probe
from faceverify.service.principal import Principal, Scope
from faceverify.service.state import Service
from faceverify.storage.client_records import ImportState, read_client
from faceverify.storage.clients import is_erased, read_former_groups
from faceverify.storage.references import (
    NewReference,
    ReferenceRow,
    compute_image_digest,
    decrypt_templates,
    read_references,
)
from faceverify.storage.store import Transaction

MAX_REFERENCE_COUNT = 50
DUPLICATE_SHORTLIST_SIZE = 8


@dataclass(frozen=True)
class EnrollmentRequest:
    principal: Principal
    client_id: str
    images: Sequence[NewReference]
    replace: bool = False
    force: bool = False
    removed_ids: Collection[str] = ()
    """References to remove, as `replace` removes all."""
    new_fields: ClientFields = field(default_factory=ClientFields)
    """The fields of a client whom this request creates."""
    import_state: ImportState | None = None
    refuses_erased: bool = False


@dataclass(frozen=True, eq=False)
class EnrollmentPlan:
    """It holds until the deployment's `change_sequence` changes."""

    change_sequence: int
    kept: list[ReferenceRow]
    removed: list[ReferenceRow]
    added: list[NewReference]
    references: FloatArray  # (len(kept) + len(added), d)
    duplicate_client_id: str | None


class MismatchedImageError(FaceMismatchError):
    def __init__(self, client_id: str, image_index: int) -> None:
        super().__init__(
            f"images[{image_index}] shows a different person from the other images of client_id "
            f"{client_id!r}. Remove it, or use ?force=true if it is the same person."
        )
        self.image_index = image_index
        self.details = {"image_index": image_index}


def prepare_image(service: Service, client_id: str, image: bytes) -> NewReference:
    face = service.model.read_face(image)
    return create_reference(service, client_id, image, face, service.model.create_face_probe(face))


def create_reference(
    service: Service, client_id: str, image: bytes, face: LocatedFace, probe: Probe
) -> NewReference:
    return NewReference(
        compute_image_digest(service.store.cipher, client_id, image),
        probe.template,
        probe.quality_issues,
        face.encode_crop() if service.settings.save_face_crops else None,
        service.model.extractor.aligned,
    )


def plan_enrollment(
    service: Service, transaction: Transaction, request: EnrollmentRequest
) -> EnrollmentPlan:
    client_id, deployment = request.client_id, transaction.deployment
    stored = read_references(transaction, client_id)
    images = {image.digest: image for image in request.images}
    check_group_access(transaction, request.principal, client_id)
    if not stored and request.refuses_erased and is_erased(transaction, client_id):
        raise ErasedClientError(client_id)
    kept = [
        row
        for row in stored
        if row.image_digest in images
        or not (request.replace or row.image_id in request.removed_ids)
    ]
    # A client always has a reference.
    kept = kept if kept or images else stored
    removed = [row for row in stored if row not in kept]
    stored_digests = {row.image_digest for row in stored}
    added = [image for digest, image in images.items() if digest not in stored_digests]
    # Before the face checks, whose results would say whether an image shows this client.
    if stored and (added or removed):
        request.principal.require_scope(Scope.MANAGE, f"Changing the enrolled client {client_id!r}")
    if len(kept) + len(added) > MAX_REFERENCE_COUNT:
        raise TooManyReferencesError(
            f"client_id {client_id!r} has {len(kept)} references, and {len(added)} more would "
            f"exceed the limit of {MAX_REFERENCE_COUNT}. Delete some, or use ?replace=true."
        )
    kept_templates = list(decrypt_templates(transaction, client_id, kept)) if kept else []
    references = np.array([*kept_templates, *(image.template for image in added)], np.float32)
    old_templates, new_templates = references[: len(kept)], references[len(kept) :]
    duplicate_client_id = None
    if added and not request.force:
        rule = service.gallery.load_rule(transaction)
        if (index := rule.find_mismatch(new_templates, old_templates)) is not None:
            raise MismatchedImageError(client_id, request.images.index(added[index]))
        if service.settings.reject_duplicate_faces:
            shortlist = service.gallery.load_shortlist(
                transaction, new_templates, DUPLICATE_SHORTLIST_SIZE
            )
            others = [client for client in shortlist if client.client_id != client_id]
            duplicate_client_id = rule.find_duplicate(
                others, new_templates, deployment.client_count
            )
    return EnrollmentPlan(
        deployment.change_sequence, kept, removed, added, references, duplicate_client_id
    )


def may_name_client(transaction: Transaction, principal: Principal, client_id: str) -> bool:
    row = read_client(transaction, client_id)
    return principal.may_know_client_ids and principal.may_access(row.group_text if row else None)


def check_group_access(transaction: Transaction, principal: Principal, client_id: str) -> None:
    """Raise `ForbiddenError` if the key may not enroll under this id."""
    if principal.groups:
        row = read_client(transaction, client_id)
        # A new client would inherit the attempts that were kept under the id.
        group_text = row.group_text if row else read_former_groups(transaction, client_id)
        if group_text is not None and not principal.may_access(group_text):
            raise ForbiddenError(
                f"client_id {client_id!r} is in use outside the groups of the key "
                f"{principal.key_name!r}. Choose another id."
            )
