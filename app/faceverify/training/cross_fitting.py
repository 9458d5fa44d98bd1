"""Cross-fitting over people: every person is held out of one fold's projection."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.error_rates import Scores, pool_scores
from faceverify.errors import DatasetError, FaceVerifyError
from faceverify.subspace.method import Method, Subspace
from faceverify.subspace.options import MethodOptions, NmfOptions
from faceverify.training.fusion import score_pairs
from faceverify.training.progress import ProgressCallback
from faceverify.training.samples import group_by_label

MIN_PERSON_COUNT = 6
MAX_FOLD_COUNT = 5
PEOPLE_PER_FOLD = 10
# With fewer people per basis, the bases memorise them, and they no longer pass for new people.
MIN_PEOPLE_PER_SHARED_BASIS = 2
# These bound the memory of a fold's pairs, and the influence of one person on them.
MAX_SCORED_IMAGES_PER_PERSON = 10
MAX_SCORED_IMAGE_COUNT = 1500


@dataclass(frozen=True, eq=False)
class Fold:
    subspace: Subspace
    held_out_indices: IndexArray


@dataclass(frozen=True, eq=False)
class CrossFit:
    subspace: Subspace
    """Fitted to all people."""
    folds: tuple[Fold, ...]
    held_out_scores: Scores


def check_training_size(labels: ArrayLike) -> None:
    """Raise a `DatasetError` unless enough of the people in `labels` have several images."""
    image_counts = np.unique_counts(np.asarray(labels)).counts
    if (person_count := np.count_nonzero(image_counts >= 2)) < MIN_PERSON_COUNT:
        raise DatasetError(
            f"training needs at least {MIN_PERSON_COUNT} people with 2 or more usable images "
            f"each, in a subdirectory per person. The data has {person_count} such people, among "
            f"{len(image_counts)} people and {image_counts.sum()} images. One image per person "
            "is enough to enroll without training: use `faceverify import`."
        )


def cross_fit[O: MethodOptions](
    method: Method[O],
    features: FloatArray,
    labels: IndexArray,
    options: O,
    on_progress: ProgressCallback,
    seed: int = 0,
) -> CrossFit:
    """Fit `method` to all of `features`, and again without each fold's people."""
    fold_people = _assign_folds(labels, np.random.default_rng(seed))
    iterations = count(1)
    iteration_count = options.iteration_count if isinstance(options, NmfOptions) else 0
    basis = method.fit_basis(
        features, options, lambda: on_progress("NMF", next(iterations), iteration_count)
    )
    shares_basis = labels.max() + 1 >= MIN_PEOPLE_PER_SHARED_BASIS * len(basis.transform)
    on_progress("Projections", 0, len(fold_people) + 1)
    subspace = method.fit_subspace(features, labels, options, basis)
    folds: list[Fold] = []
    scores = []
    for people in fold_people:
        on_progress("Projections", len(folds) + 1, len(fold_people) + 1)
        held_out_indices = np.concatenate(people)
        is_kept = np.isin(np.arange(len(labels)), held_out_indices, invert=True)
        try:
            fold_subspace = method.fit_subspace(
                features[is_kept], labels[is_kept], options, basis if shares_basis else None
            )
        except FaceVerifyError as error:
            raise type(error)(
                f"with {len(people)} people held out to fit the thresholds, {error}"
            ) from error
        folds.append(Fold(fold_subspace, held_out_indices))
        scored = np.concatenate([indices[:MAX_SCORED_IMAGES_PER_PERSON] for indices in people])
        scored = scored[:MAX_SCORED_IMAGE_COUNT]
        scores.append(score_pairs(fold_subspace, features[scored], labels[scored]))
    on_progress("Projections", len(folds) + 1, len(folds) + 1)
    return CrossFit(subspace, tuple(folds), pool_scores(scores))


def _assign_folds(labels: IndexArray, rng: np.random.Generator) -> list[list[IndexArray]]:
    """Return, for each fold, the image indices of each of its people."""
    groups = group_by_label(labels)
    people = [rng.permutation(groups[label]) for label in rng.permutation(len(groups))]
    # Every fold needs people with several images.
    people.sort(key=lambda indices: len(indices) < 2)
    fold_count = min(max(len(people) // PEOPLE_PER_FOLD, 2), MAX_FOLD_COUNT)
    return [people[fold::fold_count] for fold in range(fold_count)]
