"""Checks of the arrays that a caller passes to a method."""

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import FloatArray, IndexArray, convert_real_array
from faceverify.errors import DatasetError

# Sums of squares of larger values overflow float32.
MAX_FEATURE_MAGNITUDE = 1e15


def convert_features(features: ArrayLike) -> FloatArray:
    """Return `features` as a finite (image_count, feature_count) array of floats."""
    array = convert_real_array("features", features)
    if array.ndim != 2 or not array.size:
        remedy = " Use features.reshape(len(features), -1)." if array.ndim > 2 else ""
        raise DatasetError(
            f"features has the shape {array.shape}, but needs one row per image and one column "
            f"per feature.{remedy}"
        )
    is_valid = np.maximum(array.max(axis=1), -array.min(axis=1)) <= MAX_FEATURE_MAGNITUDE
    if not is_valid.all():
        raise DatasetError(
            f"row {is_valid.argmin()} of features has a value that is not finite or exceeds "
            f"±{MAX_FEATURE_MAGNITUDE:g}. Remove or rescale such rows."
        )
    return array


def encode_labels(
    labels: ArrayLike, row_count: int, min_person_count: int = 2
) -> tuple[list[object], IndexArray]:
    """Return the distinct `labels`, and the (row_count,) index of each label among them."""
    try:
        array = np.asarray(labels)
        people, indices = np.unique(array, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise DatasetError(f"labels must be all numbers or all strings: {error}.") from error
    if len(people) < min_person_count or array.shape not in {(row_count,), (row_count, 1)}:
        raise DatasetError(
            f"features has {row_count} rows, and labels has the shape {array.shape} with "
            f"{len(people)} distinct values. Give one label per row, for 2 or more people."
        )
    if (is_missing := array != array).any():
        raise DatasetError(f"labels is NaN in row {is_missing.argmax()}. Give each row a label.")
    return people.tolist(), indices.ravel()
