"""The eigen-solver of every method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from faceverify.arrays import FloatArray

# Eigenvalues below this fraction of the largest are rounding error of float32 features.
RANK_TOLERANCE = 1e-10
# For a larger fraction of the eigenvectors, it is as fast to compute all of them.
MAX_PARTIAL_FRACTION = 0.2


@dataclass(frozen=True)
class Eigenpairs:
    values: FloatArray
    """(count,)"""
    vectors: FloatArray
    """(count, size), one eigenvector per row."""

    def __getitem__(self, index: slice) -> Self:
        return type(self)(self.values[index], self.vectors[index])

    @property
    def rank(self) -> int:
        """The number of eigenvalues that are not zero."""
        return int(np.count_nonzero(self.values > RANK_TOLERANCE * self.values.max(initial=0)))


def solve_eigenproblem(
    matrix: FloatArray,
    constraint: FloatArray | None = None,
    *,
    ascending: bool = False,
    max_count: int | None = None,
) -> Eigenpairs:
    """Solve `matrix` v = λ `constraint` v, with vᵀ `constraint` v = 1.

    Both are symmetric (size, size), and `constraint` is positive definite or None for identity.
    With `max_count`, the result may be limited to that many of the largest eigenvalues.
    """
    size = len(matrix)
    if max_count is not None and max_count <= MAX_PARTIAL_FRACTION * size:
        indices = (size - max_count, size - 1)
        values, columns = scipy.linalg.eigh(matrix, constraint, subset_by_index=indices)
    elif constraint is None:
        values, columns = scipy.linalg.eigh(matrix, driver="evd")
    else:
        values, columns = scipy.linalg.eigh(matrix, constraint)
    # LAPACK builds differ in the sign that they return.
    columns *= np.where(columns.max(axis=0) >= -columns.min(axis=0), 1.0, -1.0)
    pairs = Eigenpairs(values, columns.T)
    return pairs if ascending else pairs[::-1]


def compute_row_space(rows: FloatArray, max_count: int | None = None) -> Eigenpairs:
    """Return the non-zero eigenpairs of `rows`ᵀ `rows`, for `rows` of shape (count, size)."""
    rows = rows.astype(np.float64, copy=False)
    if len(rows) >= rows.shape[1]:
        pairs = solve_eigenproblem(rows.T @ rows, max_count=max_count)
        return pairs[: pairs.rank][:max_count]
    # The Gram matrix is smaller, and has the same non-zero eigenvalues.
    pairs = solve_eigenproblem(rows @ rows.T, max_count=max_count)
    pairs = pairs[: pairs.rank][:max_count]
    return Eigenpairs(pairs.values, (pairs.vectors / np.sqrt(pairs.values)[:, None]) @ rows)


def center_rows(rows: FloatArray) -> FloatArray:
    """Return (count, size) `rows` minus their mean, in float64."""
    return rows - rows.mean(axis=0, dtype=np.float64)
