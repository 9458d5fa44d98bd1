"""The results of a protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from faceverify.arrays import FloatArray
from faceverify.biometrics.error_rates import Scores, pool_scores
from faceverify.evaluation.claim_tables import WrongDecision, select_worst_errors
from faceverify.subspace.method import Subspace

RATE_TITLES = {
    "accuracy": "Accuracy",
    "aer": "AER",
    "eer": "EER",
    "global_eer": "Global EER",
    "far": "FAR",
    "frr": "FRR",
}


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
        return select_worst_errors(error for split in self.splits for error in split.worst_errors)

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
