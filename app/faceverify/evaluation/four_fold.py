"""The four-fold protocol: nearest neighbor by Euclidean distance, and the average error rate."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.error_rates import Scores, pool_scores
from faceverify.biometrics.similarities import compute_negative_distances
from faceverify.errors import DatasetError
from faceverify.evaluation.claim_tables import ClaimsCallback, ignore_claims
from faceverify.evaluation.claims import Claims
from faceverify.evaluation.results import SplitResult
from faceverify.evaluation.systems import Candidate, Settings, System
from faceverify.training.samples import Samples, group_by_label

# Odd against even images, the reverse, the first against the last half, and the reverse.
FOLD_COUNT = 4
MIN_IMAGE_COUNT = 4
LEAVE_OUT_ROUND_COUNT = 3


def split_fold(labels: IndexArray, fold: int) -> tuple[list[IndexArray], IndexArray]:
    """Return each person's training images, and all test images.

    People with too few images to leave one out take part only as impostors.
    """
    training, test = [], []
    for images in group_by_label(labels):
        if len(images) < MIN_IMAGE_COUNT:
            test.append(images)
            continue
        halves = (images[::2], images[1::2]) if fold < 2 else np.array_split(images, 2)
        training.append(halves[fold % 2])
        test.append(halves[1 - fold % 2])
    if len(training) < 2:
        raise DatasetError(
            f"the four-fold protocol needs at least 2 people with {MIN_IMAGE_COUNT} or more images "
            f"each, and the data has {len(training)}."
        )
    return training, np.concatenate(test)


def evaluate_fold(
    system: System, samples: Samples, fold: int, on_claims: ClaimsCallback = ignore_claims
) -> SplitResult:
    people, test = split_fold(samples.get_labels(), fold)
    settings, dimension, threshold = _select_settings(system, samples, people)
    claims = Claims(samples, np.concatenate(people), test)
    training = samples.select_images(claims.references)
    [candidate] = system.fit_candidates(training, samples.features, settings)
    thresholds = np.array([threshold])
    table = claims.create_table(_score_claims(candidate, dimension, claims), thresholds)
    on_claims(table)
    scores = table.scores
    far, frr = scores.compute_far(threshold), scores.compute_frr(threshold)
    return SplitResult(
        rates={"aer": (far + frr) / 2, "far": far, "frr": frr, "eer": scores.compute_curve().eer},
        scores=scores,
        thresholds=thresholds,
        worst_errors=table.find_worst_errors(),
        settings={**settings, "dimension": dimension},
        eer_by_dimension={
            size: claims.split_scores(_score_claims(candidate, size, claims)).compute_curve().eer
            for size in candidate.list_dimensions()
        },
        subspace=candidate.subspace,
    )


def _score_claims(candidate: Candidate, dimension: int, claims: Claims) -> FloatArray:
    vectors = np.hstack([half[:, :dimension] for half in candidate.halves])
    return claims.reduce_similarities(
        compute_negative_distances(vectors[claims.probes], vectors[claims.references])
    )


def _select_settings(
    system: System, samples: Samples, people: Sequence[IndexArray]
) -> tuple[Settings, int, float]:
    """Return the settings, dimension and threshold of the lowest EER on the training images.

    Each round leaves one image of every person out of the projection and the references, since a
    projection pulls the images that fitted it far closer together than new ones.
    """
    round_count = min(LEAVE_OUT_ROUND_COUNT, max(len(images) for images in people))
    rounds: dict[tuple[tuple[tuple[str, object], ...], int], list[Scores]] = defaultdict(list)
    sizes: dict[object, int] = {}
    for index in range(round_count):
        left_out = np.array([images[index * len(images) // round_count] for images in people])
        claims = Claims(samples, np.setdiff1d(np.concatenate(people), left_out), left_out)
        training = samples.select_images(claims.references)
        for candidate in system.fit_candidates(training, samples.features):
            for dimension in candidate.list_eligible_dimensions():
                # The full dimension varies between rounds, so it has one key of its own.
                is_full = dimension == candidate.dimension
                key = tuple(candidate.settings.items()), 0 if is_full else dimension
                rounds[key].append(claims.split_scores(_score_claims(candidate, dimension, claims)))
                sizes[key] = dimension
    completed_count = max(len(scores) for scores in rounds.values())
    key, curve = min(
        (
            (key, pool_scores(scores).compute_curve())
            for key, scores in rounds.items()
            if len(scores) == completed_count
        ),
        key=lambda item: item[1].eer,
    )
    return dict(key[0]), sizes[key], curve.equal_error_threshold
