"""Fitting of a model's thresholds on labeled templates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.acceptance import MAX_FINITE_SIMILARITY, convert_to_z
from faceverify.biometrics.order_statistics import compute_rank_thresholds
from faceverify.decision.tail import estimate_quantiles
from faceverify.errors import DatasetError
from faceverify.model.calibration import Calibration, Evidence
from faceverify.target_far import DEFAULT_TARGET_FAR

# Down to the smallest target divided by a million clients, for `identify`.
TARGET_FARS = tuple(10 ** (exponent / 2) for exponent in range(-30, -1))
REFERENCE_COUNTS = (1, 2, 3, 5, 10, 20, 50)
MIN_PERSON_PAIR_COUNT = 3
# The intended rates of genuine pairs that `face_mismatch` rejects, and impostor pairs it accepts.
MISMATCH_FRR = 0.005
MISMATCH_FAR = 0.02
# These bound the time and memory of a fit.
_MAX_CLIENT_COUNT = 1000
_MAX_IMAGES_PER_PERSON = 10
_MAX_PROBE_COUNT = 2000


@dataclass(frozen=True, eq=False)
class LabeledTemplates:
    """(n, d) `templates` from one projection, and the (n,) index of each one's person."""

    templates: FloatArray
    labels: IndexArray

    def split_by_person(self) -> dict[int, FloatArray]:
        return {
            int(label): self.templates[self.labels == label] for label in np.unique(self.labels)
        }


def fit_calibration(
    groups: Sequence[LabeledTemplates], cohort: FloatArray, source: str, seed: int = 0
) -> Calibration:
    """Fit the tables on people whom the projection never saw, compared within each group.

    `cohort` is (C, d), one template per person. `source` describes the data to users.
    """
    person_counts = [len(np.unique(group.labels)) for group in groups]
    pair_count = sum(count * (count - 1) // 2 for count in person_counts)
    if pair_count < MIN_PERSON_PAIR_COUNT:
        raise DatasetError(
            f"Thresholds need at least {MIN_PERSON_PAIR_COUNT} pairs of held-out people, and the "
            f"data gives {pair_count}. Add images of more people."
        )
    generator = np.random.default_rng(seed)
    image_counts = np.concatenate([np.unique_counts(group.labels).counts for group in groups])
    available_count = min(int(np.median(image_counts)), _MAX_IMAGES_PER_PERSON)
    samples = {
        count: np.concatenate([_sample_impostors(group, count, generator) for group in groups])
        for count in {min(count, available_count) for count in REFERENCE_COUNTS}
    }
    # Claims between the same two people are dependent, so pairs of people limit the evidence.
    min_measured_far = min(0.1, max(1 / pair_count, 10 / len(samples[1])))
    target_fars = np.array(TARGET_FARS)
    z_values = {count: convert_to_z(similarities) for count, similarities in samples.items()}
    columns = []
    for count in REFERENCE_COUNTS:
        measured_count = min(count, available_count)
        # By the union bound, further references raise the FAR at most in proportion.
        fars = target_fars * measured_count / count
        columns.append(estimate_quantiles(z_values[measured_count], fars, min_measured_far))
    median = np.median(z_values[1])
    margins = np.maximum.accumulate(np.column_stack(columns), axis=1) - median
    # One standard error of the spread, which matters only when there are few people.
    margins *= 1 + (2 * pair_count) ** -0.5
    calibration = Calibration(
        target_fars=target_fars,
        reference_counts=np.array(REFERENCE_COUNTS, float),
        min_threshold=np.minimum(np.tanh(median + margins), MAX_FINITE_SIMILARITY),
        impostor_margin=margins,
        impostor_spread=float(z_values[1].std()),
        mismatch_threshold=-1.0,
        evidence=Evidence(source, sum(person_counts), len(samples[1]), min_measured_far),
        cohort=np.ascontiguousarray(cohort, np.float32),
    )
    return replace(calibration, mismatch_threshold=fit_mismatch_threshold(groups, calibration))


def fit_mismatch_threshold(groups: Sequence[LabeledTemplates], calibration: Calibration) -> float:
    """Return the similarity below which two images clearly show different people."""
    genuine = [
        (images @ images.T)[np.triu_indices(len(images), 1)]
        for group in groups
        for templates in group.split_by_person().values()
        if len(images := templates[:_MAX_IMAGES_PER_PERSON]) > 1
    ]
    if not genuine:
        return -1.0
    # Images from one visit understate how much a face varies, so impostors also bound it.
    genuine_limit = float(np.quantile(np.concatenate(genuine), MISMATCH_FRR))
    return min(genuine_limit, calibration.get_min_threshold(MISMATCH_FAR, 1))


def add_trained_thresholds(
    calibration: Calibration,
    client_ids: Sequence[str],
    references: LabeledTemplates,
    impostors: LabeledTemplates,
) -> Calibration:
    """Add each client's Q-th highest similarity to other people's `impostors` templates.

    Labels index `client_ids`; any other label is a person who is not a client.
    """
    rank = max(1, round(DEFAULT_TARGET_FAR * len(impostors.labels)))
    thresholds = np.empty(len(client_ids))
    for label in range(len(client_ids)):
        templates = references.templates[references.labels == label]
        similarities = (templates @ impostors.templates.T).max(axis=0)[impostors.labels != label]
        thresholds[label] = compute_rank_thresholds(similarities, rank)
    return replace(
        calibration, client_ids=tuple(client_ids), thresholds=thresholds, threshold_rank=rank
    )


def _sample_impostors(
    group: LabeledTemplates, reference_count: int, generator: np.random.Generator
) -> FloatArray:
    """Return the similarities of other people to clients with `reference_count` references."""
    probes = generator.permutation(len(group.labels))[:_MAX_PROBE_COUNT]
    probe_templates, probe_labels = group.templates[probes], group.labels[probes]
    people = [item for item in group.split_by_person().items() if len(item[1]) >= reference_count]
    similarities = [np.empty(0, np.float32)]
    # A small group enrolls each person repeatedly, with different references.
    client_count = min(len(group.labels), _MAX_CLIENT_COUNT) if people else 0
    for index in np.resize(generator.permutation(len(people)), client_count):
        label, templates = people[index]
        references = generator.choice(templates, reference_count, replace=False)
        similarities.append((references @ probe_templates.T).max(axis=0)[probe_labels != label])
    return np.concatenate(similarities)
