"""The subspace methods as scikit-learn transformers. Needs the extra `sklearn`."""

# scikit-learn's conventions name X, y, n_components, n_neighbors and random_state.

import re
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note("faceverify.estimators needs the extra: pip install 'faceverify[sklearn]'")
    raise

from faceverify.arrays import FloatArray
from faceverify.errors import EstimatorError, FaceVerifyError
from faceverify.subspace.bases import DEFAULT_BASIS_COUNT
from faceverify.subspace.discriminant import DEFAULT_REGULARIZATION
from faceverify.subspace.method import DEFAULT_TEMPLATE_SIZE, Subspace
from faceverify.subspace.options import (
    MAX_BASIS_COUNT,
    EigenvectorScale,
    MethodName,
    NmfOptions,
    NmfProjection,
    NmfSolver,
    Spaces,
    Weighting,
)
from faceverify.subspace.registry import fit_subspace

__all__ = ["LPP", "NPE", "Eigenfaces", "Fisherfaces", "NMFfaces"]

OPTION_NAMES = {
    "n_components": "dimension",
    "n_neighbors": "neighbor_count",
    "random_state": "seed",
}
UNLABELED_NEIGHBOR_COUNT = 5
FLOAT_DTYPES = (np.float64, np.float32)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (FaceVerifyError, TypeError, ValueError) as error:
        message = str(error)
        for parameter_name, option_name in OPTION_NAMES.items():
            message = re.sub(rf"^{option_name}\b", parameter_name, message)
        raise EstimatorError(message) from error


class SubspaceTransformer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    """Maps (n_samples, n_features) `X` to `(X - mean_) @ components_.T`."""

    _is_supervised = False
    _min_feature_count = 1

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit to one row of `X` per image. `y` holds each row's person."""
        options = {OPTION_NAMES.get(name, name): value for name, value in self.get_params().items()}
        with _translate_errors():
            checks: dict[str, Any] = {"dtype": FLOAT_DTYPES, "ensure_min_samples": 2}
            if self._is_supervised:
                X, y = validate_data(
                    self, X, y, ensure_min_features=self._min_feature_count, **checks
                )
            else:
                X = validate_data(self, X, **checks)
            subspace = self._fit_subspace(np.asarray(X), y, options)
        self.mean_ = subspace.feature_mean
        self.components_ = np.vstack([subspace.phi1, subspace.phi2])
        self.eigenvalues_ = subspace.eigenvalues
        self.n_components_ = self._n_features_out = len(self.components_)
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Return the (n_samples, n_components_) projections of `X`."""
        check_is_fitted(self, "components_")
        with _translate_errors():
            features: FloatArray = validate_data(self, X, dtype=FLOAT_DTYPES, reset=False)
        return np.asarray((features - self.mean_) @ self.components_.T)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._is_supervised
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @abstractmethod
    def _fit_subspace(self, X: FloatArray, y: Any, options: dict[str, Any]) -> Subspace:
        """Fit the method, and set the attributes that only this estimator has."""


@dataclass(eq=False, repr=False)
class NMFfaces(SubspaceTransformer):
    """Discriminant analysis of NMF's coefficients, in a regular and an irregular space.

    `n_components` limits each space. `components_` stacks `phi1_` and `phi2_` (equations 12 and
    13), and `bases_` is Z. `X` must be non-negative unless `signed`.
    """

    n_components: int | None = None
    _: KW_ONLY
    basis_count: int = DEFAULT_BASIS_COUNT
    regularization: float = DEFAULT_REGULARIZATION
    spaces: Spaces = "both"
    all_directions: bool = False
    balanced: bool = False
    iteration_count: int = NmfOptions.iteration_count
    nmf_solver: NmfSolver = "accelerated"
    nmf_projection: NmfProjection = "orthonormal"
    signed: bool = False
    centered: bool = True
    augmented: bool = False
    random_state: int | np.random.RandomState | None = 0

    _is_supervised = True
    _min_feature_count = 2

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = not self.signed
        return tags

    def _fit_subspace(self, X: FloatArray, y: Any, options: dict[str, Any]) -> Subspace:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            options["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        subspace = fit_subspace("nmffaces", X, y, **options)
        self.phi1_, self.phi2_ = subspace.phi1, subspace.phi2
        self.bases_ = np.asarray(subspace.basis_images)
        if self.spaces == "irregular":
            # A subspace holds a single space as its first.
            self.phi1_, self.phi2_ = self.phi2_, self.phi1_
        return subspace


@dataclass(eq=False, repr=False)
class Eigenfaces(SubspaceTransformer):
    """Principal component analysis. `eigenvalues_` are the components' variances."""

    n_components: int | None = None
    _: KW_ONLY
    kept_variance: float | None = None
    centered: bool = True
    augmented: bool = False

    def _fit_subspace(self, X: FloatArray, y: Any, options: dict[str, Any]) -> Subspace:
        # With a basis_count, the solver skips the components that would be dropped.
        component_count = self.n_components or DEFAULT_TEMPLATE_SIZE
        if component_count in range(1, MAX_BASIS_COUNT):
            options["basis_count"] = int(component_count)
        return fit_subspace("eigenfaces", X, np.arange(len(X)), **options)


@dataclass(eq=False, repr=False)
class Fisherfaces(SubspaceTransformer):
    """Regularized linear discriminant analysis of `basis_count` principal components."""

    n_components: int | None = None
    _: KW_ONLY
    basis_count: int = DEFAULT_BASIS_COUNT
    kept_variance: float | None = None
    regularization: float = DEFAULT_REGULARIZATION
    centered: bool = True
    augmented: bool = False

    _is_supervised = True

    def _fit_subspace(self, X: FloatArray, y: Any, options: dict[str, Any]) -> Subspace:
        return fit_subspace("fisherfaces", X, y, **options)


@dataclass(eq=False, repr=False)
class GraphTransformer(SubspaceTransformer):
    n_components: int | None = None
    _: KW_ONLY
    n_neighbors: int | None = None
    weighting: Weighting | None = None
    eigenvector_scale: EigenvectorScale = "unit"
    basis_count: int | None = None
    kept_variance: float | None = None
    centered: bool = True
    augmented: bool = False

    _method_names: ClassVar[tuple[MethodName, MethodName]]
    """Without and with weighting."""

    def _fit_subspace(self, X: FloatArray, y: Any, options: dict[str, Any]) -> Subspace:
        has_people = y is not None and 1 < len(np.unique(np.asarray(y))) < len(X)
        if self.n_neighbors is None and not has_people:
            options["neighbor_count"] = min(UNLABELED_NEIGHBOR_COUNT, len(X) - 1)
        if self.weighting is None:
            del options["weighting"]
        # The labels only give the default of n_neighbors.
        labels = y if options["neighbor_count"] is None else np.arange(len(X))
        method_name = self._method_names[self.weighting is not None]
        subspace = fit_subspace(method_name, X, labels, **options)
        self.weights_ = subspace.weights
        return subspace


@dataclass(eq=False, repr=False, kw_only=True)
class LPP(GraphTransformer):
    """Locality preserving projections, by rising `eigenvalues_`, with optional `weights_`."""

    sigma: float | None = None

    _method_names = ("lpp", "ewf-lpp")


class NPE(GraphTransformer):
    """Neighborhood preserving embedding, by rising `eigenvalues_`, with optional `weights_`."""

    _method_names = ("npe", "ewf-npe")
