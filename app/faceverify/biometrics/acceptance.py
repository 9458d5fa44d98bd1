"""The acceptance rule, and the scale on which thresholds are raised."""

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import BoolArray, FloatArray

MAX_FINITE_SIMILARITY = 1 - 1e-6


def accept_claims(similarities: ArrayLike, thresholds: ArrayLike) -> BoolArray:
    """Return whether each similarity is above its threshold. A tie, or NaN, is rejected."""
    # In float32, a threshold could round down past a similarity that it ties with.
    return np.asarray(np.asarray(similarities) > np.asarray(thresholds, np.float64))


def convert_to_z(similarities: ArrayLike) -> FloatArray:
    """Return Fisher's z, the inverse tanh, in which impostor similarities are close to normal."""
    clipped = np.clip(similarities, -MAX_FINITE_SIMILARITY, MAX_FINITE_SIMILARITY)
    z_values: FloatArray = np.arctanh(clipped, dtype=float)
    return z_values


def add_margin(similarity: float, margin: float) -> float:
    """Add `margin` in Fisher's z. The result stays under 1."""
    return float(np.tanh(convert_to_z(similarity) + margin))
