"""What is evaluated: a trained model, a method that each split trains anew, or bare features."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Never

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.biometrics.similarities import normalize_rows
from faceverify.errors import DatasetError, InvalidRequestError
from faceverify.features.extractor import FeatureExtractor
from faceverify.model.model import Model
from faceverify.subspace.method import Basis, Subspace
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import MethodName, MethodOptions
from faceverify.subspace.registry import get_method
from faceverify.training.defaults import MAX_AUGMENTED_IMAGE_COUNT, resolve_options
from faceverify.training.samples import Samples
from faceverify.training.trainer import train_model

DIMENSIONS = (5, 10, 15, 20, 30, 40, 60, 80, 120, 160, 200)

_DISCRIMINANT_GRID = {"augmented": (True, False), "regularization": (0.3, 0.03, 3.0)}
_GRAPH_GRID = {"kept_variance": (0.98, 0.9, 1.0), "eigenvector_scale": ("unit", "constraint")}
# The options that a protocol chooses on its own data, unless the user sets them.
SEARCH_GRIDS: Mapping[MethodName, Mapping[str, tuple[Any, ...]]] = {
    # Balancing serves a low FAR, and these protocols measure the papers' equal-error point.
    "nmffaces": {**_DISCRIMINANT_GRID, "balanced": (False,)},
    "fisherfaces": {**_DISCRIMINANT_GRID, "basis_count": (160, 80, 40)},
    "nmf": {"basis_count": (40, 20, 80), "nmf_projection": ("pseudo-inverse", "transpose")},
    "lpp": _GRAPH_GRID,
    "npe": _GRAPH_GRID,
    "ewf-lpp": _GRAPH_GRID,
    "ewf-npe": _GRAPH_GRID,
}

type Settings = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One fitted projection, applied to a protocol's images."""

    settings: Settings
    subspace: Subspace | None
    halves: tuple[FloatArray, ...]
    """(image_count, dimension) in each space."""
    is_dimension_fixed: bool
    fusion_weights: FloatArray | None = None
    """None where the protocol fits them."""

    @property
    def dimension(self) -> int:
        """The number of values in the larger space."""
        return max(int(half.shape[1]) for half in self.halves)

    def list_dimensions(self) -> list[int]:
        """Return the dimensions at which errors are plotted, ending with the full one."""
        full = self.dimension
        return [*(dimension for dimension in DIMENSIONS if dimension < full), full]

    def list_eligible_dimensions(self) -> list[int]:
        """Return the dimensions that a protocol may choose, highest first."""
        return [self.dimension] if self.is_dimension_fixed else self.list_dimensions()[::-1]


@dataclass(frozen=True, eq=False)
class ModelSystem:
    name: str
    model: Model

    @property
    def extractor(self) -> FeatureExtractor:
        return self.model.extractor

    def fit_model(self, _training: Samples) -> Model:
        return self.model

    def fit_candidates(
        self, _training: Samples, features: FloatArray, _settings: Settings | None = None
    ) -> Iterator[Candidate]:
        projection = self.model.projection
        subspace = Subspace(projection.feature_mean, projection.phi1, projection.phi2)
        halves = np.hsplit(projection.create_templates(features), [len(projection.phi1)])
        yield Candidate({}, subspace, tuple(halves), True, projection.fusion_weights)


@dataclass(frozen=True, eq=False)
class MethodSystem:
    name: MethodName
    extractor: FeatureExtractor
    options: OptionValues = field(default_factory=dict)

    def fit_model(self, training: Samples) -> Model:
        """Return the model that `faceverify train` makes of `training`."""
        training = training.select_faces()
        people = [image.client_id for image in training.images]
        return train_model(
            self.extractor, training.features, people, method=self.name, options=self.options
        )

    def fit_candidates(
        self, training: Samples, features: FloatArray, settings: Settings | None = None
    ) -> Iterator[Candidate]:
        """Fit `settings`, or else each point of the search grid, and project `features`."""
        method, training = get_method(self.name), training.select_faces()
        image_count, labels = len(training.images), training.get_labels()
        grid = self._list_settings(image_count) if settings is None else [settings]
        bases: dict[MethodOptions, Basis] = {}
        errors = []
        for point in grid:
            options = method.create_options({**self.options, **point})
            options = resolve_options(method, options, self.extractor.name, training.features)
            options = replace(options, dimension=options.dimension or DIMENSIONS[-1])
            key = method.create_options(
                vars(options) | {"regularization": None, "eigenvector_scale": None}
            )
            if self.name == "fisherfaces":
                # Its grid starts with the largest basis, whose first rows are the smaller ones.
                key = replace(key, basis_count=None)
            try:
                if key not in bases:
                    bases = {key: method.fit_basis(training.features, options)}
                subspace = method.fit_subspace(training.features, labels, options, bases[key])
            except DatasetError as error:
                # Another point may suit the data, such as one that keeps more variance.
                errors.append(error)
                continue
            halves = subspace.project_features(features)
            yield Candidate(point, subspace, halves, self.options.get("dimension") is not None)
        if len(errors) == len(grid):
            raise errors[0]

    def _list_settings(self, image_count: int) -> list[Settings]:
        can_augment = self.extractor.name == "pixels" and image_count <= MAX_AUGMENTED_IMAGE_COUNT
        grid = {
            name: values
            for name, values in SEARCH_GRIDS.get(self.name, {}).items()
            if self.options.get(name) is None and (name != "augmented" or can_augment)
        }
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


@dataclass(frozen=True, eq=False)
class IdentitySystem:
    """The features without a projection: the baseline for a researcher's own."""

    extractor: FeatureExtractor
    name: str = "identity"

    def fit_model(self, _training: Samples) -> Never:
        raise InvalidRequestError(
            "--protocol enroll trains its thresholds, so a features file needs --method. "
            "eigenfaces changes the features least."
        )

    def fit_candidates(
        self, _training: Samples, features: FloatArray, _settings: Settings | None = None
    ) -> Iterator[Candidate]:
        yield Candidate({}, None, (features, features[:, :0]), True)


type System = ModelSystem | MethodSystem | IdentitySystem


def create_templates(system: System, training: Samples, features: FloatArray) -> FloatArray:
    """Fit `system` to `training`, and map `features` to rows whose product is the similarity."""
    if isinstance(system, IdentitySystem):
        return normalize_rows(features)
    return system.fit_model(training).projection.create_templates(features)
