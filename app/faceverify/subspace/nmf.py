"""Plain NMF: an image's coefficients are its template."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.subspace.bases import DEFAULT_BASIS_COUNT, compute_nmf_basis
from faceverify.subspace.method import Basis, Directions, Method
from faceverify.subspace.options import MethodOptions, NmfOptions


def compute_basis(
    features: FloatArray, options: NmfOptions, on_iteration: Callable[[], object]
) -> Basis:
    # With more bases, they nearly cancel, and Z⁺ turns noise into the largest coefficients.
    default_count = min(DEFAULT_BASIS_COUNT, len(features) // 2)
    options = replace(options, basis_count=options.basis_count or default_count)
    return compute_nmf_basis(features, options, on_iteration)


def order_coordinates(
    coordinates: FloatArray, _labels: IndexArray, _options: MethodOptions
) -> Directions:
    """Return the coordinate axes, by falling variance."""
    variances = coordinates.var(axis=0, ddof=1)
    order = np.argsort(-variances, kind="stable")
    axes = np.eye(len(order))[order]
    return Directions(axes, axes[:0], variances[order])


NMF = Method(NmfOptions, compute_basis, order_coordinates)
