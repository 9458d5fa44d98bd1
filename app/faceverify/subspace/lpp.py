"""Locality preserving projections."""

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.errors import InvalidRequestError
from faceverify.subspace.graph import compute_graph_basis, embed_graph, find_neighbors
from faceverify.subspace.method import Directions, Method
from faceverify.subspace.options import LppOptions

# An outlier keeps this edge weight, so that XDXᵀ stays positive definite.
MIN_EDGE_WEIGHT = 1e-6


def compute_directions(
    coordinates: FloatArray, labels: IndexArray, options: LppOptions
) -> Directions:
    """Embed the symmetric nearest-neighbor graph with heat-kernel weights, equation 2.7."""
    neighbors = find_neighbors(coordinates, labels, options)
    typical_distance = float(np.sqrt(neighbors.squared_distances.mean())) or 1.0
    sigma = options.sigma or typical_distance
    weights = np.exp(-neighbors.squared_distances / sigma / sigma / 2)
    if weights.max() < MIN_EDGE_WEIGHT:
        raise InvalidRequestError(
            f"sigma is {sigma}, which gives every neighbor a weight of zero. "
            f"Use a value near the neighbors' distance of {typical_distance:.3g}."
        )
    directed = neighbors.create_matrix(np.maximum(weights, MIN_EDGE_WEIGHT))
    similarities = directed.maximum(directed.T)
    return embed_graph(coordinates, similarities, similarities.sum(axis=1), options)


LPP = Method(LppOptions, compute_graph_basis, compute_directions)
