"""The pairs protocol of Labeled Faces in the Wild."""

from collections.abc import Iterator, Sequence

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, split_scores
from faceverify.datasets.pairs import Pair
from faceverify.errors import DatasetError
from faceverify.evaluation.results import SplitResult, find_worst_errors
from faceverify.evaluation.systems import System
from faceverify.training.samples import Samples


def assign_folds(pairs: Sequence[Pair]) -> IndexArray:
    """Return each pair's fold. A single fold is split in two, so that each has a threshold."""
    folds = np.array([pair.fold for pair in pairs])
    is_genuine = np.array([pair.is_genuine for pair in pairs])
    if not folds.any():
        folds = np.where(is_genuine, np.cumsum(is_genuine), np.cumsum(~is_genuine)) % 2
    for fold in range(folds.max() + 1):
        if len(set(is_genuine[folds == fold])) < 2:
            raise DatasetError(
                f"fold {fold + 1} of the pairs file needs both genuine and impostor pairs."
            )
    return folds


def score_pairs(system: System, samples: Samples, pairs: Sequence[Pair]) -> FloatArray:
    """Return the similarities of `pairs`. A method trains on the people who are in none of them."""
    rows = {image.path: row for row, image in enumerate(samples.images) if samples.has_face[row]}
    paths = {path for pair in pairs for path in (pair.first_path, pair.second_path)}
    labels = samples.get_labels()
    tested = labels[[image.path in paths for image in samples.images]]
    try:
        model = system.fit_model(samples.select_images(np.flatnonzero(~np.isin(labels, tested))))
    except DatasetError as error:
        raise DatasetError(f"without the people of one fold's pairs, {error}") from error
    templates = model.projection.create_templates(samples.features)
    return np.array(
        [
            templates[rows[pair.first_path]] @ templates[rows[pair.second_path]]
            if pair.first_path in rows and pair.second_path in rows
            else NO_FACE_SIMILARITY
            for pair in pairs
        ],
        dtype=np.float64,
    )


def measure_folds(
    pairs: Sequence[Pair], folds: IndexArray, similarities: FloatArray
) -> Iterator[SplitResult]:
    """Yield each fold's rates at the threshold that is most accurate on the other folds."""
    is_genuine = np.array([pair.is_genuine for pair in pairs])
    names = np.array([(str(pair.second_path), str(pair.first_path)) for pair in pairs], object)
    for fold in range(folds.max() + 1):
        is_tested = folds == fold
        others = split_scores(similarities[~is_tested], is_genuine[~is_tested])
        curve = others.compute_curve()
        error_counts = curve.far * len(others.impostor) + curve.frr * len(others.genuine)
        threshold = curve.select_threshold(error_counts.round())
        tested, expected = similarities[is_tested], is_genuine[is_tested]
        scores = split_scores(tested, expected)
        yield SplitResult(
            rates={
                "accuracy": float(np.mean(accept_claims(tested, threshold) == expected)),
                "eer": scores.compute_curve().eer,
                "far": scores.compute_far(threshold),
                "frr": scores.compute_frr(threshold),
            },
            scores=scores,
            thresholds=np.array([threshold]),
            worst_errors=find_worst_errors(
                tested, threshold, expected, names[is_tested].__getitem__
            ),
        )
