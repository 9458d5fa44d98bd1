"""The results of a protocol."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

import numpy as np

from faceverify.arrays import BoolArray, FloatArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, Scores, pool_scores
from faceverify.subspace.method import Subspace

WORST_ERROR_COUNT = 10
RATE_TITLES = {
    "accuracy": "Accuracy",
    "aer": "AER",
    "eer": "EER",
    "global_eer": "Global EER",
    "far": "FAR",
    "frr": "FRR",
}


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
class SplitResult:
    """One split or fold, measured on its test claims."""

    rates: Mapping[str, float]
    scores: Scores
    thresholds: FloatArray
    """One threshold, or one per client."""
    worst_errors: tuple[WrongDecision, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    eer_by_dimension: Mapping[int, float] = field(default_factory=dict)
    subspace: Subspace | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    name: str
    features: str
    protocol: str
    splits: tuple[SplitResult, ...]
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """95% confidence intervals, by rate."""
    details: Mapping[str, Any] = field(default_factory=dict)

    def list_rate_names(self) -> list[str]:
        return list(self.splits[0].rates)

    def compute_mean(self, rate_name: str) -> float:
        return fmean(split.rates[rate_name] for split in self.splits)

    def compute_deviation(self, rate_name: str) -> float | None:
        """Return the standard deviation over splits, or None for a single split."""
        values = [split.rates[rate_name] for split in self.splits]
        return stdev(values) if len(values) > 1 else None

    def pool_scores(self) -> Scores:
        return pool_scores([split.scores for split in self.splits])

    def list_worst_errors(self) -> tuple[WrongDecision, ...]:
        return select_worst(error for split in self.splits for error in split.worst_errors)

    def summarize(self) -> dict[str, Any]:
        """Return the JSON form: each rate's mean over splits, as a fraction, and its spread."""
        summary: dict[str, Any] = {
            "method": self.name,
            "features": self.features,
            "protocol": self.protocol,
        }
        for name in self.list_rate_names():
            summary[name] = self.compute_mean(name)
            if (deviation := self.compute_deviation(name)) is not None:
                summary[f"{name}_std"] = deviation
            if name in self.intervals:
                summary[f"{name}_lower"], summary[f"{name}_upper"] = self.intervals[name]
        return summary | {"split_count": len(self.splits), **self.details}

    def format_rate(self, rate_name: str) -> str:
        """Return a rate in percent, with its interval or else its spread."""
        digits = 3 if rate_name == "far" and rate_name in self.intervals else 2
        text = f"{self.compute_mean(rate_name):.{digits}%}"
        if rate_name in self.intervals:
            lower, upper = self.intervals[rate_name]
            return f"{text} ({100 * lower:.{digits}f}–{100 * upper:.{digits}f})"
        deviation = self.compute_deviation(rate_name)
        return text if deviation is None else f"{text} ± {100 * deviation:.{digits}f}"

    def describe_conditions(self) -> str:
        """Return one line that states what was measured, and how to read the rates."""
        details = {"Protocol": self.protocol, "split_count": len(self.splits), **self.details}
        text = ", ".join(f"{name}: {value}" for name, value in details.items())
        text = text.replace("_", " ")
        if self.intervals:
            return f"{text}. In brackets: 95% confidence intervals."
        return (
            f"{text}. ± is the standard deviation over splits." if self.splits[1:] else f"{text}."
        )


def tabulate_rates(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    """Return a header row, and a row for each of `evaluations`, which share a protocol."""
    names = evaluations[0].list_rate_names()
    rows = [[item.name, item.features, *map(item.format_rate, names)] for item in evaluations]
    return [["Method", "Features", *(RATE_TITLES[name] for name in names)], *rows]


def format_table(evaluations: Sequence[Evaluation]) -> list[str]:
    """Return the lines of a plain-text table of the rates."""
    rows = tabulate_rates(evaluations)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return [*lines, "", evaluations[0].describe_conditions()]


def find_worst_errors(
    similarities: FloatArray,
    thresholds: FloatArray | float,
    is_genuine: BoolArray,
    describe_claim: Callable[..., tuple[str, str]],
) -> tuple[WrongDecision, ...]:
    """Return the wrong decisions furthest from their thresholds, of each kind.

    `describe_claim` takes a claim's indices in `similarities`, and names its probe and its claim.
    """
    limits = np.broadcast_to(thresholds, similarities.shape)
    is_accepted = accept_claims(similarities, limits)
    errors = []
    for is_wrong in (is_accepted & ~is_genuine, ~is_accepted & is_genuine):
        margins = _measure_margins(similarities[is_wrong], limits[is_wrong])
        order = np.argsort(-margins, kind="stable")
        for claim in map(tuple, np.argwhere(is_wrong)[order[:WORST_ERROR_COUNT]]):
            values = float(similarities[claim]), float(limits[claim])
            errors.append(WrongDecision(bool(is_genuine[claim]), *describe_claim(*claim), *values))
    return tuple(errors)


def _measure_margins(similarities: FloatArray | float, limits: FloatArray | float) -> FloatArray:
    # Without a usable reference, a client's threshold is infinite, like its similarities.
    return np.abs(np.subtract(similarities, np.nan_to_num(limits, neginf=0)))


def select_worst(errors: Iterable[WrongDecision]) -> tuple[WrongDecision, ...]:
    """Return the worst false accepts and then the worst false rejects, each claim once."""
    ordered = sorted(errors, key=lambda error: -_measure_margins(error.similarity, error.threshold))
    kinds: tuple[dict[tuple[str, str], WrongDecision], ...] = ({}, {})
    for error in ordered:
        if len(kinds[error.is_genuine]) < WORST_ERROR_COUNT:
            kinds[error.is_genuine].setdefault((error.probe, error.claimed), error)
    return (*kinds[False].values(), *kinds[True].values())
