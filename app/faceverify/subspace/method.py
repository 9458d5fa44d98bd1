"""The interface that all methods share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import FloatArray, IndexArray, convert_real_array
from faceverify.errors import DatasetError
from faceverify.subspace.augmentation import augment_images
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import MethodOptions, validate_option_values
from faceverify.subspace.training_arrays import convert_features, encode_labels

# The default template size of every method, for all its spaces together.
DEFAULT_TEMPLATE_SIZE = 160


@dataclass(frozen=True)
class Basis:
    """The unsupervised first stage of a method: NMF or PCA."""

    transform: FloatArray
    """(basis_count, feature_count): maps features to coordinates."""
    images: FloatArray | None = None
    """(basis_count, feature_count): the bases, where they differ from `transform`."""


@dataclass(frozen=True)
class Directions:
    """Projections, one per row, best first."""

    regular: FloatArray
    """(regular_count, size)"""
    irregular: FloatArray
    """(irregular_count, size); only NMFfaces has any."""
    eigenvalues: FloatArray | None = None
    """The spectrum that `regular` was taken from."""
    weights: FloatArray | None = None
    """The weight of each eigenvalue's eigenvector, where they are weighted."""

    @property
    def default_dimension(self) -> int:
        """The most projections per space that fit a template of the default size."""
        smaller_count = min(len(self.regular), len(self.irregular), DEFAULT_TEMPLATE_SIZE // 2)
        return DEFAULT_TEMPLATE_SIZE - smaller_count


@dataclass(frozen=True)
class Subspace:
    """A fitted method."""

    feature_mean: FloatArray
    """(feature_count,); zero unless centered."""
    phi1: FloatArray
    """(regular_count, feature_count)"""
    phi2: FloatArray
    """(irregular_count, feature_count)"""
    basis_images: FloatArray | None = None
    eigenvalues: FloatArray | None = None
    weights: FloatArray | None = None

    def project_features(self, features: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Return Φ1 (x − μ) and Φ2 (x − μ) for each row x of (count, feature_count) `features`."""
        features = convert_real_array("features", features)
        if features.shape[-1:] != self.feature_mean.shape:
            raise DatasetError(
                f"features has the shape {features.shape}, but the subspace was fitted to rows "
                f"of {len(self.feature_mean)} features."
            )
        centered = features - self.feature_mean
        return centered @ self.phi1.T, centered @ self.phi2.T


@dataclass(frozen=True)
class Method[O: MethodOptions]:
    """A subspace method, in two stages so that one basis can serve several projections."""

    options_type: type[O]
    compute_basis: Callable[[FloatArray, O, Callable[[], object]], Basis]
    compute_directions: Callable[[FloatArray, IndexArray, O], Directions]
    """Takes centered (image_count, basis_count) coordinates, and labels from 0 without gaps."""
    supervised: bool = False

    def create_options(self, values: OptionValues) -> O:
        """Check all of `values`, and return those that this method has."""
        validate_option_values(values)
        return self.options_type.select(values)

    def fit_basis(
        self,
        features: FloatArray,
        options: O,
        on_iteration: Callable[[], object] = lambda: None,
    ) -> Basis:
        """Fit the first stage to (image_count, feature_count) `features`."""
        if not (np.isfinite(features).all() and np.ptp(features, axis=0).any()):
            raise DatasetError(
                f"the features of the {len(features)} training images are all equal or not finite. "
                "Train on images of different people."
            )
        features = augment_images(features) if options.augmented else features
        return self.compute_basis(features, options, on_iteration)

    def fit_subspace(
        self,
        features: ArrayLike,
        labels: ArrayLike,
        options: O,
        basis: Basis | None = None,
    ) -> Subspace:
        """Fit to (image_count, feature_count) `features`, with a label for each image's person."""
        features = convert_features(features)
        _, label_indices = encode_labels(labels, len(features))
        basis = basis or self.fit_basis(features, options)
        if options.augmented:
            features = augment_images(features)
            label_indices = np.resize(label_indices, len(features))
        mean = features.mean(axis=0, dtype=np.float64)
        coordinates = features @ basis.transform.T - basis.transform @ mean
        directions = self.compute_directions(coordinates, label_indices, options)
        dimension = options.dimension or directions.default_dimension
        return Subspace(
            feature_mean=(mean if options.centered else np.zeros_like(mean)).astype(np.float32),
            phi1=(directions.regular[:dimension] @ basis.transform).astype(np.float32),
            phi2=(directions.irregular[:dimension] @ basis.transform).astype(np.float32),
            basis_images=basis.images,
            eigenvalues=directions.eigenvalues,
            weights=directions.weights,
        )
