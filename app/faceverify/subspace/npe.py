"""Neighborhood preserving embedding."""

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.subspace.graph import compute_graph_basis, embed_graph, find_neighbors
from faceverify.subspace.method import Directions, Method
from faceverify.subspace.options import GraphOptions

# As a fraction of the trace. Near-identical neighbors make the local Gram matrix singular.
GRAM_REGULARIZATION = 1e-3


def compute_reconstruction_weights(offsets: FloatArray) -> FloatArray:
    """Solve equation 2.8 for one image, given its neighbors' (neighbor_count, size) offsets."""
    gram = offsets @ offsets.T
    gram += (GRAM_REGULARIZATION * np.trace(gram) or 1.0) * np.eye(len(gram))
    weights = np.linalg.solve(gram, np.ones(len(gram)))
    return np.asarray(weights / weights.sum())


def compute_directions(
    coordinates: FloatArray, labels: IndexArray, options: GraphOptions
) -> Directions:
    """Embed the graph W = M + Mᵀ − MᵀM, with D = I."""
    neighbors = find_neighbors(coordinates, labels, options)
    weights = [
        compute_reconstruction_weights(coordinates[indices] - row)
        for row, indices in zip(coordinates, neighbors.indices, strict=True)
    ]
    m = neighbors.create_matrix(np.array(weights))
    return embed_graph(coordinates, m + m.T - m.T @ m, np.ones(len(coordinates)), options)


NPE = Method(GraphOptions, compute_graph_basis, compute_directions)
