"""The similarity of a probe to a client, and the decision on it."""

from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.biometrics.acceptance import accept_claims


@dataclass(frozen=True)
class Decision:
    verified: bool
    similarity: float
    threshold: float


def compute_similarity(references: FloatArray, probe: FloatArray) -> float:
    """Return the highest similarity of the (d,) `probe` to the (n, d) `references`."""
    # Rounding can take the dot product of unit vectors past 1.
    return float(np.minimum((references @ probe).max(), 1))


def apply_threshold(similarity: float, threshold: float) -> Decision:
    return Decision(bool(accept_claims(similarity, threshold)), similarity, threshold)
