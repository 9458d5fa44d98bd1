"""Where a template lies among a cohort of clean and degraded faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.acceptance import convert_to_z

# Q of the cohort similarity. A lower rank would depend on a few people, or on the client.
COHORT_RANK = 10
NEIGHBOR_COUNT = 20
TYPICAL_CROWDING_SAMPLE_SIZE = 256
# Added to the covariance within conditions, as a fraction of its mean variance.
COVARIANCE_SHRINKAGE = 0.5
# The same for the clean cohort, and the quantile of its distances from which a template is novel.
NOVELTY_SHRINKAGE = 0.1
NOVELTY_QUANTILE = 0.75
# Keeps the crowding of a zero template finite.
MIN_DEVIATION = 1e-9


@dataclass(frozen=True, eq=False)
class Cohort:
    """Each method takes (..., d) `templates`, and returns the shape (...) unless it says so."""

    templates: FloatArray  # (C, d), one image per person
    conditions: IndexArray  # (C,): each template's condition; 0 is clean

    def classify_conditions(self, templates: FloatArray) -> FloatArray:
        """Return the (..., condition_count) probabilities."""
        directions, biases = self._classifier
        logits = templates @ directions + biases
        likelihoods = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(likelihoods / likelihoods.sum(axis=-1, keepdims=True))

    def measure_clean_neighbors(self, templates: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the Q-th highest similarity in Fisher's z, and the crowding above the typical."""
        nearest, crowding = self._measure_tail(templates)
        return convert_to_z(nearest[..., COHORT_RANK - 1]), crowding - self._typical_crowding

    def measure_degraded_similarity(self, templates: FloatArray) -> FloatArray:
        """Return the mean similarity to the nearest degraded faces."""
        return _average_neighbors(_select_nearest(templates @ self._degraded.T))

    def measure_novelty(self, templates: FloatArray) -> FloatArray:
        """Return the relative excess of the distance from the clean faces."""
        return np.maximum(self._measure_distances(templates) / self._typical_distance - 1, 0)

    def _measure_tail(self, templates: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the highest similarities to the clean faces, and their mean standard score.

        A small group whose faces crowd together shows as a heavy tail, and not as a high one.
        """
        similarities = templates @ self._clean.T
        nearest = _select_nearest(similarities)
        excess = _average_neighbors(nearest) - similarities.mean(axis=-1)
        return nearest, excess / (similarities.std(axis=-1) + MIN_DEVIATION)

    def _measure_distances(self, templates: FloatArray) -> FloatArray:
        """Return squared Mahalanobis distances, which show unknown degradations too."""
        offsets = templates - self._condition_means[0]
        return np.asarray(np.vecdot(offsets @ self._clean_precision, offsets))

    @cached_property
    def _clean(self) -> FloatArray:
        # The product with one template takes a third less time in this order.
        return np.asfortranarray(self.templates[self.conditions == 0])

    @cached_property
    def _degraded(self) -> FloatArray:
        return np.asfortranarray(self.templates[self.conditions > 0])

    @cached_property
    def _typical_crowding(self) -> float:
        """It depends on the projection, which `train` may replace."""
        step = max(len(self._clean) // TYPICAL_CROWDING_SAMPLE_SIZE, 1)
        return float(np.median([self._measure_tail(row)[1] for row in self._clean[::step]]))

    @cached_property
    def _clean_precision(self) -> FloatArray:
        residuals = self._clean - self._condition_means[0]
        return np.linalg.inv(_estimate_covariance(residuals, NOVELTY_SHRINKAGE))

    @cached_property
    def _typical_distance(self) -> float:
        return float(np.quantile(self._measure_distances(self._clean), NOVELTY_QUANTILE))

    @cached_property
    def _condition_means(self) -> FloatArray:
        templates, conditions = self.templates, self.conditions
        return np.array([templates[conditions == k].mean(axis=0) for k in np.unique(conditions)])

    @cached_property
    def _classifier(self) -> tuple[FloatArray, FloatArray]:
        """The (d, condition_count) directions and the biases of a linear discriminant."""
        conditions, means = self.conditions, self._condition_means
        covariance = _estimate_covariance(self.templates - means[conditions], COVARIANCE_SHRINKAGE)
        directions = np.linalg.solve(covariance, means.T)
        return directions, np.log(np.bincount(conditions)) - np.vecdot(means, directions.T) / 2


def _select_nearest(similarities: FloatArray) -> FloatArray:
    """Return the `NEIGHBOR_COUNT` highest values of the last axis, in descending order."""
    highest = np.partition(similarities, -NEIGHBOR_COUNT)[..., -NEIGHBOR_COUNT:]
    return np.sort(highest)[..., ::-1]


def _average_neighbors(nearest: FloatArray) -> FloatArray:
    # The nearest face may be this person's own.
    return np.asarray(nearest[..., 1:].mean(axis=-1))


def _estimate_covariance(residuals: FloatArray, shrinkage: float) -> FloatArray:
    covariance = residuals.T @ residuals / len(residuals)
    identity = np.eye(len(covariance), dtype=covariance.dtype)
    return np.asarray(covariance + shrinkage * covariance.diagonal().mean() * identity)
