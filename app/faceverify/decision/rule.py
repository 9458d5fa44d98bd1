"""Every decision of the service and the evaluator, as functions of templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from faceverify.arrays import FloatArray
from faceverify.biometrics.acceptance import add_margin
from faceverify.decision.deployment import MIN_CLIENT_COUNT, CalibrationSample
from faceverify.decision.mismatch import find_mismatch
from faceverify.model.calibration import Calibration
from faceverify.model.comparison import Comparison
from faceverify.model.probe import Probe, create_probe
from faceverify.model.similarity import Decision, apply_threshold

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
        """Return the client's threshold for a probe of good quality that is like its references."""
        thresholds = self._compute_client_thresholds(client, target_far)
        comparison = self._compare_probe(client, self.create_probe(client.references))
        for source, values in comparison.compute_thresholds(target_far).items():
            thresholds[source] = max(thresholds.get(source, -1), float(values.min()))
        source = max(thresholds, key=thresholds.__getitem__)
        return Threshold(thresholds[source], source)

    def create_probe(self, templates: FloatArray) -> Probe:
        """Return stored (..., d) `templates` as probes of good quality."""
        return create_probe(self._calibration.pair_margins, templates)

    def score_claims(
        self, client: Client, probe: Probe, target_far: float
    ) -> tuple[FloatArray, FloatArray]:
        """Return the similarity and the threshold of each of the (..., d) templates in `probe`."""
        comparison = self._compare_probe(client, probe)
        return comparison.similarity, self._select_threshold(client, comparison, target_far)

    def decide_claim(self, client: Client, probe: Probe, target_far: float) -> Decision:
        similarity, threshold = self.score_claims(client, probe, target_far)
        return apply_threshold(float(similarity), float(threshold))

    def identify_probe(
        self,
        shortlist: Sequence[Client],
        probe: Probe,
        target_far: float,
        client_count: int,
        limit: int,
    ) -> Identification:
        """Rank `shortlist`, the clients most similar to `probe` among all `client_count`."""
        comparisons = [(client, self._compare_probe(client, probe)) for client in shortlist]
        comparisons.sort(key=lambda item: (-float(item[1].similarity), item[0].client_id))
        identify_far = divide_target_far(target_far, client_count)
        candidates = tuple(
            Candidate(
                client.client_id,
                float(comparison.similarity),
                float(self._select_threshold(client, comparison, identify_far)),
                float(self._select_threshold(client, comparison, target_far)),
            )
            for client, comparison in comparisons[:limit]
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
        for probe in map(self.create_probe, templates):
            identification = self.identify_probe(
                shortlist, probe, DUPLICATE_FAR / len(templates), client_count, limit=1
            )
            if identification.matched_client_id is not None:
                return identification.matched_client_id
        return None

    def find_mismatch(self, templates: FloatArray, stored_references: FloatArray) -> int | None:
        """Return the index of one of the (n, d) `templates` that clearly shows another person."""
        return find_mismatch(self._calibration, templates, stored_references)

    def describe_deployment(self) -> DeploymentState:
        sample_size = len(self._sample)
        return DeploymentState(sample_size >= MIN_CLIENT_COUNT, sample_size, MIN_CLIENT_COUNT)

    def _compare_probe(self, client: Client, probe: Probe) -> Comparison:
        return Comparison(self._calibration, client.references, probe, client.client_id)

    def _select_threshold(
        self, client: Client, comparison: Comparison, target_far: float
    ) -> FloatArray:
        client_threshold = max(self._compute_client_thresholds(client, target_far).values())
        return comparison.raise_threshold(client_threshold, target_far)

    def _compute_client_thresholds(self, client: Client, target_far: float) -> dict[str, float]:
        """Return, by source, each threshold that does not depend on the probe."""
        thresholds = self._calibration.compute_model_thresholds(
            client.references, target_far, client.client_id
        )
        level = self._sample.estimate_impostor_level(client.client_id, client.references)
        if level is not None:
            margin = self._calibration.get_impostor_margin(target_far, len(client.references))
            thresholds["deployment"] = add_margin(level, margin)
        return thresholds


def divide_target_far(target_far: float, client_count: int) -> float:
    """Return the target of one client in `identify`: each is one more chance of a false match."""
    return target_far / max(client_count, 1)
