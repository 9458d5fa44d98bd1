"""The enroll protocol: the service's own thresholds, with every probe claiming every client."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, Scores, pool_scores
from faceverify.biometrics.intervals import ErrorTally
from faceverify.decision.deployment import CALIBRATION_SAMPLE_SIZE
from faceverify.decision.rule import Client, DecisionRule
from faceverify.errors import DatasetError
from faceverify.evaluation.results import (
    SplitResult,
    WrongDecision,
    find_worst_errors,
    select_worst,
)
from faceverify.evaluation.systems import System
from faceverify.training.samples import Samples, group_by_label

# FAR and FRR count every claim. The EER and the plots use a sample of the impostor claims.
MAX_IMPOSTOR_SCORE_COUNT = 2_000_000


@dataclass(frozen=True, eq=False)
class EnrollmentSplit:
    references: dict[int, IndexArray]
    """Image indices, by client label."""
    probes: IndexArray


def split_enrollment(
    samples: Samples,
    reference_count: int,
    probe_start: int | None,
    rng: np.random.Generator | None,
) -> EnrollmentSplit:
    """Enroll each person's first usable images, or random ones if `rng` is given.

    With `probe_start`, the images from that index on are the probes, and a person enrolls even
    with fewer images. Otherwise all other images are, and such a person is only an impostor.
    """
    references = {}
    labels = samples.get_labels()
    for label, images in enumerate(group_by_label(labels[:probe_start])):
        usable = images[samples.has_face[images]]
        if len(usable) >= (reference_count if probe_start is None else 1):
            references[label] = (rng.permutation(usable) if rng else usable)[:reference_count]
    enrolled = np.concatenate([np.empty(0, int), *references.values()])
    probes = np.setdiff1d(np.arange(probe_start or 0, len(labels)), enrolled)
    if probe_start is not None:
        # The two directories may overlap, and a reference is no test of itself.
        known = {samples.features[index].tobytes() for index in enrolled}
        probes = probes[[samples.features[index].tobytes() not in known for index in probes]]
    if not (references and len(probes)):
        raise DatasetError(
            f"with --reference-count {reference_count}, the data gives {len(references)} clients "
            f"and {len(probes)} probes. Lower --reference-count, add images of each person, or "
            "give --probe-directory with other images."
        )
    return EnrollmentSplit(references, probes)


class EnrollmentTest:
    """Measures splits, and tallies their errors by person for the confidence intervals."""

    def __init__(self, system: System, samples: Samples, target_far: float) -> None:
        self._system, self._samples, self._target_far = system, samples, target_far
        self._labels, self._client_ids = samples.get_labels(), samples.get_client_ids()
        self.tallies = {name: ErrorTally(len(self._client_ids)) for name in ("far", "frr")}

    def measure_split(self, split: EnrollmentSplit, rng: np.random.Generator) -> SplitResult:
        samples = self._samples
        enrolled = samples.select_images(np.concatenate(list(split.references.values())))
        model = self._system.fit_model(enrolled)
        templates = model.projection.create_templates(samples.features)
        clients = [Client(self._client_ids[k], templates[v]) for k, v in split.references.items()]
        # The service draws this sample by a keyed hash, which is as good as random.
        sample = [clients[i] for i in rng.permutation(len(clients))[:CALIBRATION_SAMPLE_SIZE]]
        rule = DecisionRule(model.calibration, {c.client_id: c.references for c in sample})
        thresholds = [rule.compute_threshold(client, self._target_far) for client in clients]

        probes, people = templates[split.probes], self._labels[split.probes]
        kept_fraction = MAX_IMPOSTOR_SCORE_COUNT / (len(clients) * len(probes))
        before = {name: (t.error_count, t.claim_count) for name, t in self.tallies.items()}
        kept_scores = []
        errors: list[WrongDecision] = []
        for label, client, threshold in zip(split.references, clients, thresholds, strict=True):
            similarities = (probes @ client.references.T).max(axis=1).clip(max=1).astype(np.float64)
            similarities[~samples.has_face[split.probes]] = NO_FACE_SIMILARITY
            is_genuine, is_accepted = people == label, accept_claims(similarities, threshold.value)
            self.tallies["far"].add_claims(label, people[~is_genuine], is_accepted[~is_genuine])
            self.tallies["frr"].add_claims(label, people[is_genuine], ~is_accepted[is_genuine])
            is_kept = ~is_genuine & (rng.random(len(probes)) < kept_fraction)
            kept_scores.append(
                Scores(genuine=similarities[is_genuine], impostor=similarities[is_kept])
            )
            errors += self._find_errors(split, label, similarities, threshold.value)

        scores = pool_scores(kept_scores)
        rates = {
            name: (tally.error_count - before[name][0]) / (tally.claim_count - before[name][1])
            for name, tally in self.tallies.items()
            if tally.claim_count
        }
        sources = Counter(threshold.source for threshold in thresholds)
        return SplitResult(
            rates=rates | ({"eer": scores.compute_curve().eer} if scores.has_both_kinds else {}),
            scores=scores,
            thresholds=np.array([threshold.value for threshold in thresholds]),
            worst_errors=select_worst(errors),
            settings={f"{source}_thresholds": count for source, count in sorted(sources.items())},
        )

    def compute_intervals(self, split: EnrollmentSplit) -> dict[str, tuple[float, float]]:
        """Return the intervals over all measured splits, whose people are those of `split`."""
        clients, people = set(split.references), set(self._labels[split.probes].tolist())
        common_count = len(clients & people)
        # Two people who claim each other are one pair.
        pair_count = len(clients) * len(people) - common_count - math.comb(common_count, 2)
        return {
            name: self.tallies[name].compute_interval(count)
            for name, count in (("far", pair_count), ("frr", common_count))
            if count
        }

    def _find_errors(
        self, split: EnrollmentSplit, label: int, similarities: FloatArray, threshold: float
    ) -> tuple[WrongDecision, ...]:
        images, client_id = self._samples.images, self._client_ids[label]
        return find_worst_errors(
            similarities,
            threshold,
            self._labels[split.probes] == label,
            lambda probe: (str(images[split.probes[probe]].path), client_id),
        )
