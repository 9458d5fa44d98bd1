"""Enrollment, as one transaction."""

from collections.abc import Sequence

from faceverify.client_ids import normalize_client_id
from faceverify.decision.rule import Client
from faceverify.errors import DuplicateFaceError, ImageError, InvalidRequestError
from faceverify.service.attempts import record_attempt
from faceverify.service.claims import begin_attempt
from faceverify.service.clients import describe_reference
from faceverify.service.enrollment_plan import (
    EnrollmentPlan,
    EnrollmentRequest,
    may_name_client,
    plan_enrollment,
    prepare_image,
)
from faceverify.service.failure_limits import count_key_failure
from faceverify.service.principal import Principal, Scope
from faceverify.service.results import Action, Enrollment, Outcome
from faceverify.service.state import Service
from faceverify.service.timing import measure_stage
from faceverify.storage.claims import delete_lockout
from faceverify.storage.client_records import write_fields
from faceverify.storage.clients import insert_client, publish_change
from faceverify.storage.database import WriteMode
from faceverify.storage.references import ReferenceRow, delete_references, insert_reference
from faceverify.storage.store import Transaction

MAX_IMAGES_PER_REQUEST = 10


class DuplicateClientError(DuplicateFaceError):
    def __init__(self, client_id: str, other_client_id: str | None) -> None:
        other = "another client" if other_client_id is None else f"client_id {other_client_id!r}"
        super().__init__(
            f"The face for client_id {client_id!r} is already enrolled as {other}. Use that "
            "client, or ?force=true if they are different people."
        )
        self.other_client_id = other_client_id
        self.details = {"other_client_id": other_client_id} if other_client_id else {}


def enroll_client(
    service: Service,
    principal: Principal,
    client_id: str,
    images: Sequence[bytes],
    *,
    replace: bool = False,
    force: bool = False,
) -> Enrollment:
    client_id = normalize_client_id(client_id)
    if force:
        principal.require_scope(Scope.MANAGE, "force=true")
    if not 1 <= len(images) <= MAX_IMAGES_PER_REQUEST:
        raise InvalidRequestError(
            f"images has {len(images)} items. Send 1 to {MAX_IMAGES_PER_REQUEST} in a request."
        )
    prepared = []
    for index, image in enumerate(images):
        try:
            with measure_stage("image"):
                prepared.append(prepare_image(service, client_id, image))
        except ImageError as error:
            error.args, error.details = (f"images[{index}]: {error}",), {"image_index": index}
            raise
    request = EnrollmentRequest(principal, client_id, prepared, replace, force)
    plan, rows, _ = store_enrollment(service, request)
    threshold = None
    if Scope.SCORES in principal.scopes:
        with measure_stage("decision"), service.store.begin_snapshot() as transaction:
            rule, client = (
                service.gallery.load_rule(transaction),
                Client(client_id, plan.references),
            )
            threshold = rule.compute_threshold(client, service.settings.target_far).value
    references = {row.image_digest: describe_reference(row) for row in rows}
    return Enrollment(client_id, tuple(references[image.digest] for image in prepared), threshold)


def store_enrollment(
    service: Service, request: EnrollmentRequest
) -> tuple[EnrollmentPlan, list[ReferenceRow], str | None]:
    """Return the plan that was applied, the client's references after it, and any attempt_id."""
    principal, client_id = request.principal, request.client_id
    with measure_stage("decision"), service.store.begin_snapshot() as transaction:
        plan = plan_enrollment(service, transaction, request)
    with begin_attempt(service, principal, client_id, mode=WriteMode.DURABLE) as (transaction, _):
        # Any client's change can make a duplicate, so a retry without the lock might never end.
        if transaction.deployment.change_sequence != plan.change_sequence:
            plan = plan_enrollment(service, transaction, request)
        rows, attempt_id = plan.kept, None
        if plan.duplicate_client_id is not None:
            count_key_failure(transaction, principal)
            is_named = may_name_client(transaction, principal, plan.duplicate_client_id)
        elif plan.added or plan.removed:
            rows = rows + _apply_plan(service, transaction, request, plan)
        if plan.added or plan.removed:
            outcome = _get_outcome(request, plan)
            attempt_id = record_attempt(
                service, transaction, principal, Action.ENROLL, outcome, client_id
            )
    if plan.duplicate_client_id is not None:
        other_id = plan.duplicate_client_id if is_named else None
        raise DuplicateClientError(client_id, other_id)
    if plan.removed:
        service.store.database.erase_deleted_bytes()
    return plan, rows, attempt_id


def _get_outcome(request: EnrollmentRequest, plan: EnrollmentPlan) -> Outcome:
    if plan.duplicate_client_id is not None:
        return Outcome.DUPLICATE_FACE
    if request.force:
        return Outcome.FORCED
    return Outcome.REPLACED if plan.removed else Outcome.ENROLLED


def _apply_plan(
    service: Service, transaction: Transaction, request: EnrollmentRequest, plan: EnrollmentPlan
) -> list[ReferenceRow]:
    """Write the plan's changes, and return the added references."""
    client_id, is_new = request.client_id, not plan.kept and not plan.removed
    if is_new:
        insert_client(transaction, client_id)
        fields = request.new_fields.copy()
        fields["groups"] = fields.get("groups") or list(request.principal.groups)
        write_fields(transaction, client_id, fields, request.import_state)
        # Claims on the id before it was enrolled do not count against its owner.
        delete_lockout(transaction, client_id)
    delete_references(transaction, [row.image_id for row in plan.removed])
    rows = [insert_reference(transaction, client_id, reference) for reference in plan.added]
    publish_change(
        transaction, client_id, plan.references, service.gallery.sample_size, int(is_new)
    )
    return rows
