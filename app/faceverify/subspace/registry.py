"""The methods by name."""

from typing import Any

from numpy.typing import ArrayLike

from faceverify.errors import InvalidRequestError
from faceverify.subspace.eigenfaces import EIGENFACES
from faceverify.subspace.fisherfaces import FISHERFACES
from faceverify.subspace.lpp import LPP
from faceverify.subspace.method import Method, Subspace
from faceverify.subspace.nmf import NMF
from faceverify.subspace.nmffaces import NMFFACES
from faceverify.subspace.npe import NPE
from faceverify.subspace.options import (
    METHOD_NAMES,
    MethodName,
    WeightedGraphOptions,
    WeightedLppOptions,
)
from faceverify.subspace.weighting import add_weighting

METHODS: dict[MethodName, Method[Any]] = {
    "nmffaces": NMFFACES,
    "nmf": NMF,
    "eigenfaces": EIGENFACES,
    "fisherfaces": FISHERFACES,
    "lpp": LPP,
    "npe": NPE,
    "ewf-lpp": add_weighting(LPP, WeightedLppOptions),
    "ewf-npe": add_weighting(NPE, WeightedGraphOptions),
}


def validate_method_name(name: str) -> MethodName:
    if name not in METHOD_NAMES:
        raise InvalidRequestError(f"method {name!r} is unknown. Use one of: {', '.join(METHODS)}.")
    return name


def get_method(name: str) -> Method[Any]:
    return METHODS[validate_method_name(name)]


def fit_subspace(
    method: MethodName, features: ArrayLike, labels: ArrayLike, **options: Any
) -> Subspace:
    """Fit `method` to (image_count, feature_count) `features`, with those `options` that it has."""
    implementation = get_method(method)
    return implementation.fit_subspace(features, labels, implementation.create_options(options))
