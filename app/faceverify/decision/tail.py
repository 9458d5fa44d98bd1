"""The upper tail of impostor similarities, in Fisher's z, where it is close to normal."""

from statistics import NormalDist

import numpy as np

from faceverify.arrays import FloatArray


def estimate_quantiles(
    z_values: FloatArray, target_fars: FloatArray, min_measured_far: float
) -> FloatArray:
    """Return the value that a fraction of `z_values` exceeds, for each of `target_fars`.

    Below `min_measured_far`, a normal tail continues the last two measured decades.
    """
    tail_fars = np.array([min(0.5, 100 * min_measured_far), min_measured_far])
    tail_start, tail_end = np.quantile(z_values, 1 - tail_fars)
    start_score, end_score = _compute_standard_scores(tail_fars)
    slope = max((tail_end - tail_start) / (end_score - start_score), z_values.std())
    extrapolated = tail_end + slope * (_compute_standard_scores(target_fars) - end_score)
    measured = np.quantile(z_values, 1 - target_fars)
    return np.where(target_fars < min_measured_far, extrapolated, measured)


def _compute_standard_scores(fars: FloatArray) -> FloatArray:
    return np.array([-NormalDist().inv_cdf(far) for far in fars])
