"""Client-specific thresholds: the Q-th highest of a client's impostor similarities."""

import numpy as np

from faceverify.arrays import FloatArray


def compute_rank_thresholds(cohort: FloatArray, rank: int) -> FloatArray:
    """Return the `rank`-th highest in each column of (impostor_count, client_count) `cohort`."""
    return np.asarray(np.partition(cohort, -rank, axis=0)[-rank])


def count_cohort_exceedances(similarities: FloatArray, cohort: FloatArray) -> FloatArray:
    """Count, for (probe_count, client_count) `similarities`, the `cohort` values as high as each.

    A claim exceeds the threshold of rank Q exactly if its count is below Q.
    """
    lower_counts = [
        np.searchsorted(np.sort(impostors), claims, side="left")
        for impostors, claims in zip(cohort.T, similarities.T, strict=True)
    ]
    return len(cohort) - np.array(lower_counts, dtype=np.float64).T
