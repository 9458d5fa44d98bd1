"""The level of impostor similarity around a client, estimated from the other clients."""

from collections.abc import Mapping
from functools import cache
from statistics import NormalDist, median

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.acceptance import add_margin

CALIBRATION_SAMPLE_SIZE = 256
MIN_CLIENT_COUNT = 5
# The smaller neighborhood finds a camera that only five clients share.
NEIGHBOR_COUNTS = (4, 8)
# Nearest neighbors resemble each other on any camera. Their median rises by about half of their
# mean standard score; removing a little less errs towards rejecting.
SELECTION_BIAS_RATIO = 0.4
# The standard error of a median over so few pairs, in standard deviations of one pair.
STANDARD_ERROR_RATIO = 0.35


class CalibrationSample:
    """The mean templates of up to `CALIBRATION_SAMPLE_SIZE` enrolled clients."""

    def __init__(
        self,
        references: Mapping[str, FloatArray],
        duplicate_threshold: float,
        impostor_spread: float,
    ) -> None:
        client_ids = sorted(references)
        self._indices = {client_id: index for index, client_id in enumerate(client_ids)}
        # Not normalized: the product of two means is then the mean similarity of their
        # references, which does not grow with the reference count.
        self._means = np.array([references[client_id].mean(axis=0) for client_id in client_ids])
        self._duplicate_threshold = duplicate_threshold
        self._impostor_spread = impostor_spread

    def __len__(self) -> int:
        return len(self._means)

    def estimate_impostor_level(self, client_id: str, references: FloatArray) -> float | None:
        """Return the median impostor similarity among a client and its nearest neighbors."""
        own_index = self._indices.get(client_id, -1)
        other_count = len(self) - (own_index >= 0)
        if other_count + 1 < MIN_CLIENT_COUNT:
            return None
        mean = references.mean(axis=0)
        order = np.argsort(-(self._means @ mean))
        group = np.vstack([mean, self._means[order[order != own_index][: max(NEIGHBOR_COUNTS)]]])
        similarities = group @ group.T
        levels = []
        for count in {min(count, other_count) for count in NEIGHBOR_COUNTS}:
            pairs = similarities[_list_pairs(count + 1)]
            # One person under two ids says nothing about impostors.
            if impostor_pairs := pairs[pairs <= self._duplicate_threshold].tolist():
                bias = SELECTION_BIAS_RATIO * _compute_top_mean(count / other_count)
                correction = (STANDARD_ERROR_RATIO - bias) * self._impostor_spread
                levels.append(add_margin(median(impostor_pairs), correction))
        return max(levels, default=None)


@cache
def _list_pairs(count: int) -> tuple[IndexArray, IndexArray]:
    return np.triu_indices(count, 1)


def _compute_top_mean(fraction: float) -> float:
    """Return the mean of the highest `fraction` of a standard normal distribution."""
    return 0 if fraction == 1 else NormalDist().pdf(NormalDist().inv_cdf(fraction)) / fraction
