"""Every decision of the service and the evaluator, as functions of templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.biometrics.acceptance import add_margin
from faceverify.decision.deployment import MIN_CLIENT_COUNT, CalibrationSample
from faceverify.model.calibration import Calibration
from faceverify.model.similarity import Decision, apply_threshold, compute_similarity

# The intended rate of honest enrollments that `duplicate_face` rejects.
DUPLICATE_FAR = 0.001


@dataclass(frozen=True, eq=False)
class Client:
    client_id: str
    references: FloatArray  # (reference_count, template_size)


@dataclass(frozen=True)
class Threshold:
    value: float
    source: str  # trained, cohort, model or deployment


@dataclass(frozen=True)
class Candidate:
    client_id: str
    similarity: float
    threshold: float
    verification_threshold: float


@dataclass(frozen=True)
class Identification:
    matched_client_id: str | None
    candidates: tuple[Candidate, ...]


@dataclass(frozen=True)
class DeploymentState:
    """Whether the `deployment` threshold applies, which takes `min_client_count` clients."""

    active: bool
    sample_size: int
    min_client_count: int


class DecisionRule:
    """A model's calibration and a deployment's sample of clients. Immutable."""

    def __init__(self, calibration: Calibration, sample: Mapping[str, FloatArray]) -> None:
        self._calibration = calibration
        duplicate_threshold = calibration.get_min_threshold(DUPLICATE_FAR / max(len(sample), 1), 1)
        self._sample = CalibrationSample(sample, duplicate_threshold, calibration.impostor_spread)

    def compute_threshold(self, client: Client, target_far: float) -> Threshold:
        """Return the highest of the client's thresholds."""
        thresholds = self._calibration.compute_model_thresholds(
            client.references, target_far, client.client_id
        )
        level = self._sample.estimate_impostor_level(client.client_id, client.references)
        if level is not None:
            margin = self._calibration.get_impostor_margin(target_far, len(client.references))
            thresholds["deployment"] = add_margin(level, margin)
        source = max(thresholds, key=thresholds.__getitem__)
        return Threshold(thresholds[source], source)

    def decide_claim(self, client: Client, probe: FloatArray, target_far: float) -> Decision:
        return apply_threshold(
            compute_similarity(client.references, probe),
            self.compute_threshold(client, target_far).value,
        )

    def identify_probe(
        self,
        shortlist: Sequence[Client],
        probe: FloatArray,
        target_far: float,
        client_count: int,
        limit: int,
    ) -> Identification:
        """Rank `shortlist`, the clients most similar to `probe` among all `client_count`."""
        scored = [(compute_similarity(client.references, probe), client) for client in shortlist]
        scored.sort(key=lambda item: (-item[0], item[1].client_id))
        candidates = tuple(
            Candidate(
                client.client_id,
                similarity,
                # Each of the clients is one more chance of a false match.
                self.compute_threshold(client, target_far / max(client_count, 1)).value,
                self.compute_threshold(client, target_far).value,
            )
            for similarity, client in scored[:limit]
        )
        # Only the best candidate can match: a less similar one would be a misidentification.
        for best in candidates[:1]:
            if apply_threshold(best.similarity, best.threshold).verified:
                return Identification(best.client_id, candidates)
        return Identification(None, candidates)

    def find_duplicate(
        self, shortlist: Sequence[Client], templates: FloatArray, client_count: int
    ) -> str | None:
        """Return the id of a client whom one of the (n, d) `templates` clearly shows."""
        for template in templates:
            identification = self.identify_probe(
                shortlist, template, DUPLICATE_FAR / len(templates), client_count, limit=1
            )
            if identification.matched_client_id is not None:
                return identification.matched_client_id
        return None

    def find_mismatch(self, templates: FloatArray, stored_references: FloatArray) -> int | None:
        """Return the index of one of the (n, d) `templates` that clearly shows another person.

        A template is consistent if a chain of similar ones links it to `stored_references`, or,
        for a new client, which has none, to the most typical of `templates`.
        """
        if not len(stored_references):
            stored_references = templates[[(templates @ templates.sum(axis=0)).argmax()]]
        is_linked = np.zeros(len(templates), bool)
        frontier = stored_references
        while len(frontier):
            is_similar = (templates @ frontier.T).max(axis=1) > self._calibration.mismatch_threshold
            frontier = templates[is_similar & ~is_linked]
            is_linked |= is_similar
        return None if is_linked.all() else int(is_linked.argmin())

    def describe_deployment(self) -> DeploymentState:
        sample_size = len(self._sample)
        return DeploymentState(sample_size >= MIN_CLIENT_COUNT, sample_size, MIN_CLIENT_COUNT)
