"""The eigenvector weighting function (EWF) and its three controls."""

from dataclasses import replace
from typing import Any

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.errors import DatasetError
from faceverify.subspace.method import Directions, Method
from faceverify.subspace.options import WeightedGraphOptions, Weighting

MIN_EIGENVECTOR_COUNT = 20
LOW_WEIGHT = 0.1
HIGH_WEIGHT = 100.0


def compute_eigenvector_weights(eigenvector_count: int, weighting: Weighting) -> FloatArray:
    """Return the (eigenvector_count,) weights, by rising eigenvalue: equation 3.4 for `ewf`."""
    if eigenvector_count < MIN_EIGENVECTOR_COUNT:
        raise DatasetError(
            f"there are {eigenvector_count} eigenvectors, but eigenvector weighting needs "
            f"{MIN_EIGENVECTOR_COUNT}. Add images, or raise kept_variance or basis_count."
        )
    m = eigenvector_count // 4
    a = round(m - eigenvector_count / 10)
    ewf = np.interp(
        np.arange(1, eigenvector_count + 1),
        (1, a, m + 1, m + a),
        (LOW_WEIGHT, HIGH_WEIGHT, HIGH_WEIGHT, LOW_WEIGHT),
        right=0,
    )
    match weighting:
        case "ewf":
            return ewf
        case "inverse":
            return np.minimum(HIGH_WEIGHT + LOW_WEIGHT - ewf, HIGH_WEIGHT)
        case "up-linear":
            return np.linspace(LOW_WEIGHT, HIGH_WEIGHT, eigenvector_count)
        case "down-linear":
            return np.linspace(HIGH_WEIGHT, LOW_WEIGHT, eigenvector_count)


def add_weighting[O: WeightedGraphOptions](method: Method[Any], options_type: type[O]) -> Method[O]:
    """Return `method` with weighted eigenvectors (equation 3.5), less those of weight zero."""

    def compute_directions(coordinates: FloatArray, labels: IndexArray, options: O) -> Directions:
        directions = method.compute_directions(coordinates, labels, options)
        weights = compute_eigenvector_weights(len(directions.regular), options.weighting)
        weighted = (weights[:, None] * directions.regular)[weights > 0]
        return replace(directions, regular=weighted, weights=weights)

    return Method(options_type, method.compute_basis, compute_directions)
