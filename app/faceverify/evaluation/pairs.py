"""The pairs protocol of Labeled Faces in the Wild."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, split_scores
from faceverify.datasets.pairs import Pair
from faceverify.errors import DatasetError
from faceverify.evaluation.claim_tables import ClaimTable, create_name_array, ignore_claims
from faceverify.evaluation.results import SplitResult
from faceverify.evaluation.systems import System, create_templates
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
    training = samples.select_images(np.flatnonzero(~np.isin(labels, tested)))
    try:
        templates = create_templates(system, training, samples.features)
    except DatasetError as error:
        raise DatasetError(f"without the people of one fold's pairs, {error}") from error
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
    pairs: Sequence[Pair],
    folds: IndexArray,
    similarities: FloatArray,
    on_claims: Callable[[int, ClaimTable], object] = ignore_claims,
) -> Iterator[SplitResult]:
    """Yield each fold's rates at the threshold that is most accurate on the other folds."""
    is_genuine = np.array([pair.is_genuine for pair in pairs])
    for fold in range(folds.max() + 1):
        is_tested = folds == fold
        others = split_scores(similarities[~is_tested], is_genuine[~is_tested])
        curve = others.compute_curve()
        error_counts = curve.far * len(others.impostor) + curve.frr * len(others.genuine)
        threshold = curve.select_threshold(error_counts.round())
        tested = list(compress(pairs, is_tested))
        table = ClaimTable(
            claimed_ids=create_name_array(pair.first_id for pair in tested),
            true_ids=create_name_array(pair.second_id for pair in tested),
            references=create_name_array(pair.first_path for pair in tested),
            probes=create_name_array(pair.second_path for pair in tested),
            is_genuine=is_genuine[is_tested],
            similarities=similarities[is_tested],
            thresholds=np.full(len(tested), threshold),
        )
        on_claims(fold, table)
        yield SplitResult(
            rates={
                "accuracy": float(np.mean(table.is_accepted == table.is_genuine)),
                "eer": table.scores.compute_curve().eer,
                "far": table.scores.compute_far(threshold),
                "frr": table.scores.compute_frr(threshold),
            },
            scores=table.scores,
            thresholds=np.array([threshold]),
            worst_errors=table.find_worst_errors(),
        )
