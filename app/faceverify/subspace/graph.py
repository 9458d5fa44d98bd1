"""Graph embedding, which LPP and NPE share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from faceverify.arrays import FloatArray, IndexArray
from faceverify.errors import InvalidRequestError
from faceverify.subspace.bases import compute_pca_basis
from faceverify.subspace.eigen import solve_eigenproblem
from faceverify.subspace.method import Basis, Directions
from faceverify.subspace.options import MAX_NEIGHBOR_COUNT, GraphOptions

DEFAULT_KEPT_VARIANCE = 0.98
BATCH_SIZE = 512


@dataclass(frozen=True)
class Neighbors:
    indices: IndexArray
    """(image_count, neighbor_count)"""
    squared_distances: FloatArray
    """(image_count, neighbor_count)"""

    def create_matrix(self, values: FloatArray) -> csr_array:
        """Return the sparse square matrix with `values[i, j]` at (i, `indices[i, j]`)."""
        image_count, neighbor_count = self.indices.shape
        row_starts = np.arange(image_count + 1) * neighbor_count
        return csr_array(
            (values.flatten(), self.indices.flatten(), row_starts), shape=(image_count, image_count)
        )


def compute_graph_basis(
    features: FloatArray, options: GraphOptions, on_iteration: Callable[[], object]
) -> Basis:
    if options.kept_variance is None and options.basis_count is None:
        options = replace(options, kept_variance=DEFAULT_KEPT_VARIANCE)
    return compute_pca_basis(features, options, on_iteration)


def find_neighbors(coordinates: FloatArray, labels: IndexArray, options: GraphOptions) -> Neighbors:
    """Return each row's nearest other rows: by default, the images per person minus 1."""
    image_count = len(coordinates)
    images_per_person = round(image_count / (labels.max() + 1))
    neighbor_count = options.neighbor_count or min(
        max(images_per_person - 1, 1), MAX_NEIGHBOR_COUNT
    )
    if neighbor_count >= image_count:
        raise InvalidRequestError(
            f"neighbor_count is {neighbor_count}, but must be below the {image_count} images."
        )
    norms = np.sum(coordinates**2, axis=1)
    indices, squared_distances = [], []
    for start in range(0, image_count, BATCH_SIZE):
        rows = np.arange(start, min(start + BATCH_SIZE, image_count))
        distances = np.maximum(norms[rows, None] + norms - 2 * coordinates[rows] @ coordinates.T, 0)
        distances[rows - start, rows] = np.inf
        nearest = np.argpartition(distances, neighbor_count - 1)[:, :neighbor_count].copy()
        indices.append(nearest)
        squared_distances.append(np.take_along_axis(distances, nearest, axis=1))
    return Neighbors(np.concatenate(indices), np.concatenate(squared_distances))


def embed_graph(
    coordinates: FloatArray, similarities: csr_array, degrees: FloatArray, options: GraphOptions
) -> Directions:
    """Solve XLXᵀv = βXDXᵀv (equation 3.2) for L = D − W, by rising β."""
    constraint = coordinates.T @ (degrees[:, None] * coordinates)
    laplacian = constraint - coordinates.T @ (similarities @ coordinates)
    pairs = solve_eigenproblem(laplacian, constraint, ascending=True)
    vectors = pairs.vectors
    if options.eigenvector_scale != "constraint":
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return Directions(vectors, vectors[:0], pairs.values)
