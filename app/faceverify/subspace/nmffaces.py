"""NMFfaces: discriminant analysis of NMF's features, in a regular and an irregular space."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.errors import DatasetError
from faceverify.subspace.bases import compute_nmf_basis
from faceverify.subspace.discriminant import compute_scatter_matrices, solve_fisher_problem
from faceverify.subspace.eigen import Eigenpairs, compute_row_space
from faceverify.subspace.method import Basis, Directions, Method
from faceverify.subspace.options import NmffacesOptions

NOISE_GAIN = 0.3
SATURATION_RATIO = 2.0


def compute_basis(
    features: FloatArray, options: NmffacesOptions, on_iteration: Callable[[], object]
) -> Basis:
    options = replace(options, nmf_projection=options.nmf_projection or "orthonormal")
    return compute_nmf_basis(features, options, on_iteration)


def compute_directions(
    coordinates: FloatArray, labels: IndexArray, options: NmffacesOptions
) -> Directions:
    """Return Θ1ᵀΞ1ᵀΠᵀ and Θ2ᵀΞ2ᵀΠᵀ of equations 12 and 13."""
    pi: FloatArray
    if options.all_directions:
        pi, direction_count = np.eye(coordinates.shape[1]), coordinates.shape[1]
    else:
        pi, direction_count = compute_row_space(coordinates).vectors, int(labels.max())
    if len(pi) < 2:
        raise DatasetError(
            f"the training images span {len(pi)} dimension of the NMF basis, but NMFfaces needs 2. "
            "Add images, or raise basis_count."
        )
    scatter = compute_scatter_matrices(coordinates @ pi.T, labels)
    split_index = scatter.within.rank
    if len(pi) - split_index < min(direction_count, len(pi) // 2):
        # Sw has too small a null space, so its smaller eigenvalues take that role.
        split_index = len(pi) // 2
    regular, irregular = (
        solve_fisher_problem(scatter, part, options.regularization)[:direction_count]
        for part in (slice(split_index), slice(split_index, None))
    )
    if options.balanced:
        regular, irregular = _balance_directions(regular), _balance_directions(irregular)
    if options.spaces == "both":
        return Directions(regular.vectors @ pi, irregular.vectors @ pi, regular.values)
    kept = regular if options.spaces == "regular" else irregular
    return Directions(kept.vectors @ pi, pi[:0], kept.values)


def _balance_directions(pairs: Eigenpairs) -> Eigenpairs:
    """Scale each direction by a function of its Fisher ratio.

    Unscaled, a few directions of high ratio decide the similarity, and people who agree in those
    are false accepts. Directions of ratio zero are mostly noise.
    """
    ratios = np.maximum(pairs.values, 0)[:, None]
    gains = (ratios + NOISE_GAIN) / (ratios + 1) / (1 + ratios / SATURATION_RATIO)
    return Eigenpairs(pairs.values, pairs.vectors * np.sqrt(gains))


NMFFACES = Method(NmffacesOptions, compute_basis, compute_directions, supervised=True)
