"""The report's data, as CSV files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from faceverify.biometrics.error_rates import ErrorCurve
from faceverify.csv_export import encode_csv
from faceverify.evaluation.results import Evaluation

MAX_CURVE_POINT_COUNT = 500

type Row = Mapping[str, Any]


def compute_det_curve(evaluation: Evaluation) -> ErrorCurve | None:
    """Return the curve of one threshold on all splits' claims, thinned evenly in log FAR / FRR."""
    scores = evaluation.pool_scores()
    if not scores.has_both_kinds:
        return None
    curve = scores.compute_curve()
    position = np.log(curve.frr + 1e-6) - np.log(curve.far + 1e-6)
    steps = np.linspace(position[0], position[-1], MAX_CURVE_POINT_COUNT)
    indices = np.unique(np.searchsorted(position, steps))
    return ErrorCurve(curve.thresholds[indices], curve.far[indices], curve.frr[indices])


def average_dimension_errors(evaluation: Evaluation) -> dict[int, float]:
    """Return the mean EER at each dimension that at least half of the splits have."""
    errors = defaultdict(list)
    for split in evaluation.splits:
        for dimension, eer in split.eer_by_dimension.items():
            errors[dimension].append(eer)
    return {
        dimension: fmean(values)
        for dimension, values in sorted(errors.items())
        if 2 * len(values) >= len(evaluation.splits)
    }


def _list_split_rows(evaluation: Evaluation) -> Iterator[Row]:
    for number, split in enumerate(evaluation.splits, start=1):
        yield {"split": number, **split.rates, **split.settings}


def _list_det_rows(evaluation: Evaluation) -> Iterator[Row]:
    if curve := compute_det_curve(evaluation):
        for threshold, far, frr in zip(curve.thresholds, curve.far, curve.frr, strict=True):
            yield {"threshold": threshold, "far": far, "frr": frr}


def _list_dimension_rows(evaluation: Evaluation) -> Iterator[Row]:
    for dimension, eer in average_dimension_errors(evaluation).items():
        yield {"dimension": dimension, "eer": eer}


def _list_spectrum_rows(evaluation: Evaluation) -> Iterator[Row]:
    subspace = evaluation.splits[0].subspace
    if subspace is not None and subspace.eigenvalues is not None:
        for index, eigenvalue in enumerate(subspace.eigenvalues):
            weight = None if subspace.weights is None else subspace.weights[index]
            yield {"index": index + 1, "eigenvalue": eigenvalue, "weight": weight}


def _list_error_rows(evaluation: Evaluation) -> Iterator[Row]:
    for error in evaluation.list_worst_errors():
        yield {
            "error": "false_reject" if error.is_genuine else "false_accept",
            "probe": error.probe,
            "claimed": error.claimed,
            "similarity": error.similarity,
            "threshold": error.threshold,
        }


def write_tables(evaluations: Sequence[Evaluation], report_directory: Path) -> list[str]:
    """Write every table, and return the files' names."""
    tables = {
        "summary.csv": lambda evaluation: [evaluation.summarize()],
        "splits.csv": _list_split_rows,
        "det.csv": _list_det_rows,
        "dimensions.csv": _list_dimension_rows,
        "eigenspectrum.csv": _list_spectrum_rows,
        "errors.csv": _list_error_rows,
    }
    for name, list_rows in tables.items():
        rows = [{"method": item.name, **row} for item in evaluations for row in list_rows(item)]
        _write_csv(report_directory / name, rows)
    return list(tables)


def _write_csv(path: Path, rows: Sequence[Row]) -> None:
    columns = list(dict.fromkeys(["method", *(column for row in rows for column in row)]))
    cells = ([_clear_infinity(row.get(column)) for column in columns] for row in rows)
    with path.open("wb") as file:
        file.writelines(encode_csv(columns, cells))


def _clear_infinity(cell: object) -> object:
    return None if isinstance(cell, float) and not np.isfinite(cell) else cell
