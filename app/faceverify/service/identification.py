"""One-to-many decisions: a probe against the active clients in the key's groups."""

from faceverify.model.probe import Probe
from faceverify.service.attempts import record_attempt
from faceverify.service.claims import (
    begin_attempt,
    choose_target_far,
    record_refusals,
    retry_stale_reads,
)
from faceverify.service.failure_limits import count_key_failure, find_lock_end
from faceverify.service.paging import validate_limit
from faceverify.service.principal import Principal, Scope
from faceverify.service.results import Action, IdentificationResult, Outcome
from faceverify.service.state import Service
from faceverify.service.timing import measure_stage

# Mean templates rank clients only roughly, so more than `limit` are rescored exactly.
MIN_SHORTLIST_SIZE = 64


@retry_stale_reads
def identify_face(
    service: Service,
    principal: Principal,
    image: bytes | Probe,
    *,
    limit: int = 5,
    target_far: float | None = None,
) -> IdentificationResult:
    validate_limit(limit)
    target_far = choose_target_far(service, target_far)
    # Only the best candidate can match, and a key without `scores` sees no other.
    limit = limit if Scope.SCORES in principal.scopes else 1
    with record_refusals(service, principal, Action.IDENTIFY, None):
        with measure_stage("image"):
            probe = image if isinstance(image, Probe) else service.model.create_probe(image)
        with measure_stage("decision"):
            with service.store.begin_snapshot() as transaction:
                deployment = transaction.deployment
                rule = service.gallery.load_rule(transaction)
                shortlist, client_count = service.gallery.load_active_shortlist(
                    transaction,
                    probe.template[None],
                    max(2 * limit, MIN_SHORTLIST_SIZE),
                    principal.may_access,
                )
            result = rule.identify_probe(shortlist, probe, target_far, client_count, limit)
        client_id, read_sequence = result.matched_client_id, deployment.change_sequence
        best = result.candidates[0] if result.candidates else None
        scores = (float(best.similarity), float(best.threshold)) if best else (None, None)
        with begin_attempt(service, principal, client_id, read_sequence) as (transaction, state):
            if client_id is None:
                outcome = Outcome.UNMATCHED
            elif not state.is_active:
                outcome = Outcome.CLIENT_DISABLED
            elif find_lock_end(service.settings, state.failure_count, state.failed_at):
                # Answered as no match: a 429 would confirm the face to someone who is guessing.
                outcome = Outcome.CLIENT_LOCKED
            else:
                outcome = Outcome.MATCHED
            if outcome is not Outcome.MATCHED:
                count_key_failure(transaction, principal)
            attempt_id = record_attempt(
                service, transaction, principal, Action.IDENTIFY, outcome, client_id, *scores
            )
    matched_client_id = client_id if outcome is Outcome.MATCHED else None
    candidates = principal.redact_score(result.candidates)
    display_name = state.display_name if matched_client_id else None
    return IdentificationResult(
        matched_client_id, attempt_id, probe.quality_issues, candidates, display_name
    )
