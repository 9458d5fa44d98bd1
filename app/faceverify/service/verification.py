"""One-to-one decisions: a probe against a client, or against another image."""

from typing import NamedTuple

from faceverify.arrays import FloatArray
from faceverify.client_fields import create_group_text
from faceverify.client_ids import normalize_client_id
from faceverify.decision.rule import Client
from faceverify.model.probe import Probe
from faceverify.model.similarity import Decision
from faceverify.service.attempts import record_attempt
from faceverify.service.claims import (
    begin_attempt,
    choose_target_far,
    record_refusals,
    retry_stale_reads,
)
from faceverify.service.clients import create_not_found_error
from faceverify.service.failure_limits import check_key_limit, check_lockout, count_key_failure
from faceverify.service.principal import Principal
from faceverify.service.results import Action, Outcome, Verification
from faceverify.service.state import Service
from faceverify.service.timing import measure_stage
from faceverify.storage.claims import ClaimState, count_client_failure, delete_lockout, read_claim
from faceverify.storage.store import Transaction


class Claim(NamedTuple):
    """`state` and `references` are those of `lockout_id`, which is usually `client_id`."""

    client_id: str
    lockout_id: str
    is_foreign: bool
    state: ClaimState
    references: FloatArray


@retry_stale_reads
def verify_claim(
    service: Service,
    principal: Principal,
    client_id: str,
    image: bytes | Probe,
    *,
    target_far: float | None = None,
) -> Verification:
    client_id, target_far = normalize_client_id(client_id), choose_target_far(service, target_far)
    with record_refusals(service, principal, Action.VERIFY, client_id):
        with measure_stage("database"):
            claim = load_claim(service, principal, client_id)
        state, references = claim.state, claim.references
        check_key_limit(principal, state.key_failure_times)
        check_claim_preconditions(service, principal, claim, state)
        with measure_stage("image"):
            probe = image if isinstance(image, Probe) else service.model.create_probe(image)
        with measure_stage("decision"):
            rule = service.gallery.load_current_rule(service.store, state.deployment)
            decision = rule.decide_claim(Client(client_id, references), probe, target_far)
        read_sequence = state.deployment.change_sequence
        attempt = begin_attempt(service, principal, claim.lockout_id, read_sequence)
        with attempt as (transaction, current):
            check_claim_preconditions(service, principal, claim, current)
            return _record_decision(
                service, transaction, principal, claim, current, decision, probe
            )


def compare_images(
    service: Service, source_image: bytes, target_image: bytes, *, target_far: float | None = None
) -> Decision:
    target_far = choose_target_far(service, target_far)
    # It fails if the database was switched to another model.
    with measure_stage("database"), service.store.begin_snapshot():
        pass
    with measure_stage("image"):
        return service.model.compare_images(source_image, target_image, target_far)


def load_claim(service: Service, principal: Principal, client_id: str) -> Claim:
    store, template_size = service.store, service.model.projection.template_size
    state, references = read_claim(store, client_id, principal.key_digest, template_size)
    if principal.groups:
        # Outside the key's groups, a claim counts against an id that cannot be enrolled, so one
        # site cannot lock out another's clients. It is always read, to take the same time.
        alias = f"{client_id}/{create_group_text(principal.groups)}"
        decoy = read_claim(store, alias, principal.key_digest, template_size)
        if not principal.may_access(state.group_text):
            return Claim(client_id, alias, state.is_enrolled, *decoy)
    return Claim(client_id, client_id, False, state, references)


def check_claim_preconditions(
    service: Service, principal: Principal, claim: Claim, state: ClaimState
) -> None:
    if not state.is_enrolled and principal.may_know_client_ids:
        raise create_not_found_error(claim.client_id, is_foreign=claim.is_foreign)
    check_lockout(service.settings, claim.client_id, state)


def _record_decision(
    service: Service,
    transaction: Transaction,
    principal: Principal,
    claim: Claim,
    state: ClaimState,
    decision: Decision,
    probe: Probe,
) -> Verification:
    """Count and log a claim. `decision` holds only for an active client."""
    client_id, similarity, threshold = claim.client_id, None, None
    if not claim.state.is_enrolled:
        # It was scored against decoys.
        outcome = Outcome.CLIENT_NOT_IN_GROUP if claim.is_foreign else Outcome.CLIENT_NOT_FOUND
    elif not state.is_active:
        outcome = Outcome.CLIENT_DISABLED
    else:
        outcome = Outcome.VERIFIED if decision.verified else Outcome.REJECTED
        similarity, threshold = float(decision.similarity), float(decision.threshold)
    if outcome is not Outcome.VERIFIED:
        count_key_failure(transaction, principal)
        if service.settings.max_failed_attempts:
            count_client_failure(transaction, claim.lockout_id, state)
    elif state.failure_count is not None:
        delete_lockout(transaction, client_id)
    attempt_id = record_attempt(
        service, transaction, principal, Action.VERIFY, outcome, client_id, similarity, threshold
    )
    return Verification(
        client_id,
        outcome is Outcome.VERIFIED,
        principal.redact_score(similarity),
        principal.redact_score(threshold),
        attempt_id,
        probe.quality_issues,
    )
