"""Each method's options. This module imports no numerical library, since `--help` reads it."""

# ruff: noqa: RUF009

from dataclasses import dataclass, fields
from typing import Literal, get_args

from faceverify.errors import InvalidRequestError
from faceverify.subspace.option_fields import Options, OptionValues, convert_option, declare_option

MethodName = Literal[
    "nmffaces", "nmf", "eigenfaces", "fisherfaces", "lpp", "npe", "ewf-lpp", "ewf-npe"
]
METHOD_NAMES: tuple[MethodName, ...] = get_args(MethodName)
NmfSolver = Literal["accelerated", "plain"]
NmfProjection = Literal["pseudo-inverse", "transpose", "orthonormal"]
Spaces = Literal["both", "regular", "irregular"]
EigenvectorScale = Literal["unit", "constraint"]
Weighting = Literal["ewf", "inverse", "up-linear", "down-linear"]

MAX_BASIS_COUNT = 4096
MAX_NEIGHBOR_COUNT = 100


@dataclass(frozen=True, kw_only=True)
class SeedOptions(Options):
    seed: int = declare_option(0, "Seed of every random choice.", allow_zero=True)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(SeedOptions):
    """The options of a model's thresholds, whatever its method."""

    same_camera: bool = declare_option(
        False, "The images are from the camera that will verify: allow lower thresholds."
    )


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    """The options that every method has. A method derives each option that is None."""

    basis_count: int | None = declare_option(
        None,
        "NMF bases, or principal components before Fisherfaces, LPP and NPE.",
        maximum=MAX_BASIS_COUNT,
    )
    dimension: int | None = declare_option(None, "Projections kept in each space.")
    centered: bool = declare_option(True, "Subtract the training mean before the projection.")
    augmented: bool | None = declare_option(
        None, "Also train on mirrored and shifted copies of each image (pixels only)."
    )
    split_signs: bool = False
    """The features are [max(e, 0), max(-e, 0)] of an embedding e, whose metric is then used."""


@dataclass(frozen=True, kw_only=True)
class NmfOptions(MethodOptions, SeedOptions):
    iteration_count: int = declare_option(10, "NMF iterations.")
    nmf_solver: NmfSolver = declare_option(
        "accelerated", "plain is the paper's multiplicative update, without extrapolation."
    )
    nmf_projection: NmfProjection | None = declare_option(
        None, "Z+ x, Z' x, or Z+ x measured in the features' own metric."
    )
    signed: bool = declare_option(
        False, "NMF takes negative features: it factorises their positive and negative parts."
    )


@dataclass(frozen=True, kw_only=True)
class PcaOptions(MethodOptions):
    kept_variance: float | None = declare_option(
        None, "Fraction of the variance that PCA keeps.", maximum=1
    )


@dataclass(frozen=True, kw_only=True)
class DiscriminantOptions(MethodOptions):
    regularization: float | None = declare_option(
        None,
        "Added to the within-class scatter's eigenvalues, as a multiple of their mean.",
        allow_zero=True,
    )


@dataclass(frozen=True, kw_only=True)
class NmffacesOptions(DiscriminantOptions, NmfOptions):
    spaces: Spaces = declare_option("both", "The discriminant spaces of NMFfaces.")
    all_directions: bool | None = declare_option(
        None, "NMFfaces also keeps the directions in which the training people do not differ."
    )
    balanced: bool | None = declare_option(
        None, "NMFfaces damps its strongest and weakest directions, for a lower FRR at low FAR."
    )


@dataclass(frozen=True, kw_only=True)
class FisherfacesOptions(DiscriminantOptions, PcaOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class GraphOptions(PcaOptions):
    neighbor_count: int | None = declare_option(
        None, "Neighbors of an image in LPP and NPE.", maximum=MAX_NEIGHBOR_COUNT
    )
    eigenvector_scale: EigenvectorScale | None = declare_option(
        None, "Scale of LPP's and NPE's eigenvectors: unit length, or v'XDX'v = 1."
    )


@dataclass(frozen=True, kw_only=True)
class LppOptions(GraphOptions):
    sigma: float | None = declare_option(None, "Width of LPP's heat kernel.")


@dataclass(frozen=True, kw_only=True)
class WeightedGraphOptions(GraphOptions):
    weighting: Weighting = declare_option("ewf", "Eigenvector weights of ewf-lpp and ewf-npe.")


@dataclass(frozen=True, kw_only=True)
class WeightedLppOptions(WeightedGraphOptions, LppOptions):
    pass


OPTION_FIELDS = {
    option.name: option
    for options_type in (TrainingOptions, NmffacesOptions, WeightedLppOptions)
    for option in fields(options_type)
}


def validate_option_values(values: OptionValues) -> None:
    """Raise `InvalidRequestError` unless each of `values` is a valid option of some method."""
    for name, value in values.items():
        if name not in OPTION_FIELDS:
            raise InvalidRequestError(
                f"{name!r} is not an option. Use one of: {', '.join(OPTION_FIELDS)}."
            )
        convert_option(OPTION_FIELDS[name], value)
