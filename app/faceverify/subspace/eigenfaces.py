"""Eigenfaces: principal component analysis."""

from faceverify.subspace.bases import compute_pca_basis
from faceverify.subspace.method import Method
from faceverify.subspace.nmf import order_coordinates
from faceverify.subspace.options import PcaOptions

EIGENFACES = Method(PcaOptions, compute_pca_basis, order_coordinates)
