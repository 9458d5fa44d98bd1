"""The first stages: principal components and NMF."""

from collections.abc import Callable

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.errors import DatasetError
from faceverify.subspace.eigen import center_rows, compute_row_space
from faceverify.subspace.factorization import fit_nmf
from faceverify.subspace.method import Basis
from faceverify.subspace.options import MethodOptions, NmfOptions, PcaOptions

DEFAULT_BASIS_COUNT = 160


def compute_pca_basis(
    features: FloatArray, options: PcaOptions, _on_iteration: Callable[[], object]
) -> Basis:
    """Return the principal components, within `basis_count` and `kept_variance`."""
    max_count = options.basis_count if options.kept_variance is None else None
    components = compute_row_space(center_rows(_merge_signs(features, options)), max_count)
    if options.kept_variance is not None:
        cumulative = np.cumsum(components.values)
        last_index = int(np.searchsorted(cumulative, options.kept_variance * cumulative[-1]))
        components = components[: last_index + 1]
    return Basis(_expand_transform(components.vectors[: options.basis_count], options))


def compute_nmf_basis(
    features: FloatArray, options: NmfOptions, on_iteration: Callable[[], object]
) -> Basis:
    """Return NMF's bases Z, with the map from features to coefficients."""
    if options.signed:
        features = np.maximum(np.hstack([features, -features]), 0)
    elif (minimum := features.min()) < 0:
        raise DatasetError(
            f"Negative values in data: features go down to {minimum:.3g}, but NMF needs "
            "non-negative ones. Add --signed (in Python, signed=True) to factorise their positive "
            "and negative parts, or use another method, such as fisherfaces."
        )
    bases = fit_nmf(
        features,
        options.basis_count or DEFAULT_BASIS_COUNT,
        iteration_count=options.iteration_count,
        solver=options.nmf_solver,
        seed=options.seed,
        on_iteration=on_iteration,
    ).bases
    bases = _subtract_halves(bases) if options.signed else bases
    z = _merge_signs(bases.astype(np.float64), options)
    if options.nmf_projection == "transpose":
        return Basis(_expand_transform(z, options), bases)
    span = compute_row_space(z)
    # Z⁺x has the same information as x's orthonormal coordinates in the span of Z, but stretches
    # the directions in which the bases nearly cancel.
    transform = span.vectors
    if options.nmf_projection != "orthonormal":
        transform = (z @ span.vectors.T / span.values) @ span.vectors
    return Basis(_expand_transform(transform, options), bases)


def _merge_signs(rows: FloatArray, options: MethodOptions) -> FloatArray:
    """Return the signed embeddings of `rows` under `split_signs`, and otherwise `rows`."""
    if not options.split_signs:
        return rows
    if rows.shape[1] % 2:
        raise DatasetError(f"split_signs needs an even number of features, not {rows.shape[1]}.")
    return _subtract_halves(rows)


def _subtract_halves(rows: FloatArray) -> FloatArray:
    positive, negative = np.hsplit(rows, 2)
    return positive - negative


def _expand_transform(transform: FloatArray, options: MethodOptions) -> FloatArray:
    """Return the matrix that applies `_merge_signs` and then `transform`."""
    return np.hstack([transform, -transform]) if options.split_signs else transform.copy()
