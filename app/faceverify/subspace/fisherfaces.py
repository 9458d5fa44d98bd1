"""Fisherfaces: linear discriminant analysis of the principal components."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.subspace.bases import DEFAULT_BASIS_COUNT, compute_pca_basis
from faceverify.subspace.discriminant import compute_scatter_matrices, solve_fisher_problem
from faceverify.subspace.method import Basis, Directions, Method
from faceverify.subspace.options import FisherfacesOptions


def compute_basis(
    features: FloatArray, options: FisherfacesOptions, on_iteration: Callable[[], object]
) -> Basis:
    options = replace(options, basis_count=options.basis_count or DEFAULT_BASIS_COUNT)
    return compute_pca_basis(features, options, on_iteration)


def compute_directions(
    coordinates: FloatArray, labels: IndexArray, options: FisherfacesOptions
) -> Directions:
    person_count = int(labels.max()) + 1
    # At most L − K components keep Sw invertible.
    axes = np.eye(coordinates.shape[1])[: max(len(labels) - person_count, 1)][: options.basis_count]
    scatter = compute_scatter_matrices(coordinates[:, : len(axes)], labels)
    pairs = solve_fisher_problem(scatter, slice(None), options.regularization)[: person_count - 1]
    return Directions(pairs.vectors @ axes, axes[:0], pairs.values)


FISHERFACES = Method(FisherfacesOptions, compute_basis, compute_directions, supervised=True)
