"""Decided claims, from which the scores file and the list of worst errors are made."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from faceverify.arrays import BoolArray, FloatArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, Scores, split_scores

WORST_ERROR_COUNT = 10

type NameArray = NDArray[np.object_]
type ClaimsCallback = Callable[[ClaimTable], object]


@dataclass(frozen=True)
class WrongDecision:
    is_genuine: bool
    probe: str
    claimed: str
    """A client id, or the other image of a pair."""
    similarity: float
    threshold: float

    @property
    def has_face(self) -> bool:
        return self.similarity > NO_FACE_SIMILARITY


@dataclass(frozen=True, eq=False, kw_only=True)
class ClaimTable:
    """Every array is (claim_count,)."""

    claimed_ids: NameArray
    true_ids: NameArray
    probes: NameArray
    is_genuine: BoolArray
    similarities: FloatArray
    thresholds: FloatArray
    references: NameArray | None = None
    """In the pairs protocol, the image that the probe is compared with."""
    ranks: FloatArray | None = None
    """In the Lausanne protocol, the lowest threshold rank Q that accepts the claim."""

    @cached_property
    def is_accepted(self) -> BoolArray:
        return accept_claims(self.similarities, self.thresholds)

    @cached_property
    def scores(self) -> Scores:
        return split_scores(self.similarities, self.is_genuine)

    def find_worst_errors(self) -> tuple[WrongDecision, ...]:
        """Return the wrong decisions furthest from their thresholds, of each kind."""
        claimed = self.claimed_ids if self.references is None else self.references
        errors = []
        for is_genuine in (False, True):
            is_wrong = (self.is_genuine == is_genuine) & (self.is_accepted != is_genuine)
            margins = _measure_margins(self.similarities[is_wrong], self.thresholds[is_wrong])
            order = np.argsort(-margins, kind="stable")[:WORST_ERROR_COUNT]
            for index in np.flatnonzero(is_wrong)[order]:
                values = float(self.similarities[index]), float(self.thresholds[index])
                errors.append(
                    WrongDecision(is_genuine, self.probes[index], claimed[index], *values)
                )
        return tuple(errors)


def ignore_claims(*_arguments: object) -> None:
    """The callback of a caller that writes no scores file."""


def create_name_array(names: Iterable[object]) -> NameArray:
    """Return an array of shared strings, so that a claim costs a pointer whatever their length."""
    return np.array([str(name) for name in names], object)


def select_worst_errors(errors: Iterable[WrongDecision]) -> tuple[WrongDecision, ...]:
    """Return the worst false accepts and then the worst false rejects, each claim once."""
    ordered = sorted(errors, key=lambda error: -_measure_margins(error.similarity, error.threshold))
    kinds: tuple[dict[tuple[str, str], WrongDecision], ...] = ({}, {})
    for error in ordered:
        if len(kinds[error.is_genuine]) < WORST_ERROR_COUNT:
            kinds[error.is_genuine].setdefault((error.probe, error.claimed), error)
    return (*kinds[False].values(), *kinds[True].values())


def _measure_margins(
    similarities: FloatArray | float, thresholds: FloatArray | float
) -> FloatArray:
    # Without a usable reference, a client's threshold is infinite, like its similarities.
    return np.abs(np.subtract(similarities, np.nan_to_num(thresholds, neginf=0)))
