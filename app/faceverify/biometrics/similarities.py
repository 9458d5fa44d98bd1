"""Similarities between sets of vectors. Higher always means more alike."""

import numpy as np

from faceverify.arrays import FloatArray, IndexArray

MIN_NORM = 1e-30


def correlate_rows(probes: FloatArray, references: FloatArray) -> FloatArray:
    """Return the (probe_count, reference_count) normalized correlations, equation 14."""
    return np.asarray(normalize_rows(probes) @ normalize_rows(references).T)


def compute_negative_distances(probes: FloatArray, references: FloatArray) -> FloatArray:
    """Return the (probe_count, reference_count) Euclidean distances, negated."""
    probes, references = probes.astype(np.float64), references.astype(np.float64)
    norms = np.sum(probes**2, axis=1)[:, None] + np.sum(references**2, axis=1)
    distances: FloatArray = np.sqrt(np.maximum(norms - 2 * probes @ references.T, 0))
    return -distances


def select_best_references(similarities: FloatArray, reference_labels: IndexArray) -> FloatArray:
    """Reduce (probe_count, reference_count) `similarities` to each client's highest.

    The result has one column for each distinct label, in ascending order.
    """
    order = np.argsort(reference_labels, kind="stable")
    _, starts = np.unique(reference_labels[order], return_index=True)
    return np.maximum.reduceat(similarities[:, order], starts, axis=1)


def normalize_rows(rows: FloatArray) -> FloatArray:
    norms: FloatArray = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), MIN_NORM)
    return rows / norms
