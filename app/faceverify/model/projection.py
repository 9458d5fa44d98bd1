"""The linear map from features to templates."""

from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Projection:
    """Φ1 (d1, F) and Φ2 (d2, F), the (F,) mean that they subtract, and their two fusion weights.

    A method with one subspace has d2 = 0 and the weights (1, 0).
    """

    feature_mean: FloatArray
    phi1: FloatArray
    phi2: FloatArray
    fusion_weights: FloatArray

    def __post_init__(self) -> None:
        # One precision and layout, so that a saved and reloaded model gives the same templates.
        for name, array in vars(self).items():
            object.__setattr__(self, name, np.ascontiguousarray(array, np.float32))

    @property
    def template_size(self) -> int:
        return len(self.phi1) + len(self.phi2)

    def create_templates(self, features: FloatArray) -> FloatArray:
        """Map (..., F) features to (..., d1 + d2) templates whose dot product is the similarity."""
        centered = np.asarray(features, np.float32) - self.feature_mean
        halves = []
        for phi, weight in zip((self.phi1, self.phi2), self.fusion_weights, strict=True):
            projected = centered @ phi.T
            norms = np.linalg.norm(projected, axis=-1, keepdims=True)
            halves.append(projected / np.maximum(norms, 1e-30) * np.sqrt(weight))
        return np.concatenate(halves, axis=-1)
