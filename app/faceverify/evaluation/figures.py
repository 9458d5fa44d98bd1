"""The report's figures, as data URIs. Each is None where the evaluation has no such data."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image
from scipy.special import ndtri

from faceverify.arrays import FloatArray
from faceverify.evaluation.results import Evaluation
from faceverify.evaluation.tables import average_dimension_errors, compute_det_curve

DET_PERCENTAGES = (0.01, 0.1, 1, 5, 20, 50, 90)
BASIS_IMAGE_COUNT = 12
GENUINE_COLOR, IMPOSTOR_COLOR = "#0072b2", "#d55e00"


def plot_det_curves(evaluations: Sequence[Evaluation]) -> str | None:
    curves = {item.name: curve for item in evaluations if (curve := compute_det_curve(item))}
    if not curves:
        return None
    figure, axes = _create_axes("FAR (%)", "FRR (%)", height=4.6)
    for curve in curves.values():
        axes.plot(*(ndtri(rates.clip(1e-6, 1 - 1e-6)) for rates in (curve.far, curve.frr)))
    _add_method_legend(axes, list(curves))
    ticks = ndtri(np.array(DET_PERCENTAGES) / 100)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{percentage:g}" for percentage in DET_PERCENTAGES])
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    axes.axline((0, 0), slope=1, color="0.6", linewidth=0.8, linestyle=":")
    return _encode_figure(figure)


def plot_dimension_errors(evaluations: Sequence[Evaluation]) -> str | None:
    if not any(item.splits[0].eer_by_dimension for item in evaluations):
        return None
    figure, axes = _create_axes("Projections in each space", "EER (%)", height=4.6)
    for errors in map(average_dimension_errors, evaluations):
        axes.plot(list(errors), [100 * eer for eer in errors.values()], marker=".")
    _add_method_legend(axes, [item.name for item in evaluations])
    axes.set_ylim(bottom=0)
    return _encode_figure(figure)


def plot_histograms(evaluation: Evaluation) -> str:
    label = "Negative distance" if evaluation.protocol == "four-fold" else "Similarity"
    figure, axes = _create_axes(label, "Density")
    scores = evaluation.pool_scores()
    genuine, impostor = (
        values[np.isfinite(values)] for values in (scores.genuine, scores.impostor)
    )
    bins = np.histogram_bin_edges(np.concatenate([genuine, impostor]), 60)
    for name, values, color in (
        ("Impostor", impostor, IMPOSTOR_COLOR),
        ("Genuine", genuine, GENUINE_COLOR),
    ):
        if len(values):
            density, _ = np.histogram(values, bins, density=True)
            axes.stairs(density, bins, fill=True, alpha=0.6, color=color, label=name)
    thresholds = np.concatenate([split.thresholds for split in evaluation.splits])
    if len(thresholds := thresholds[np.isfinite(thresholds)]):
        low, median, high = np.quantile(thresholds, (0.05, 0.5, 0.95))
        axes.axvline(median, color="black", linewidth=1, label="Median threshold")
        if high > low:
            axes.axvspan(low, high, color="black", alpha=0.1, label="90% of thresholds")
    axes.legend(fontsize="small")
    return _encode_figure(figure)


def plot_spectrum(evaluation: Evaluation) -> str | None:
    subspace = evaluation.splits[0].subspace
    if subspace is None or subspace.eigenvalues is None:
        return None
    figure, axes = _create_axes("Index", "Eigenvalue")
    indices = np.arange(1, len(subspace.eigenvalues) + 1)
    axes.plot(indices, subspace.eigenvalues, color=GENUINE_COLOR, marker=".", markersize=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if subspace.weights is not None:
        weight_axes = axes.twinx()
        weight_axes.plot(indices, subspace.weights, color=IMPOSTOR_COLOR, linestyle="--")
        weight_axes.set_ylabel("Weight (dashed)", color=IMPOSTOR_COLOR)
    return _encode_figure(figure)


def draw_basis_images(evaluation: Evaluation) -> dict[str, str]:
    """Return, by title, a strip of the first images of each matrix. Only pixels have any."""
    subspace = evaluation.splits[0].subspace
    if subspace is None or evaluation.features != "pixels":
        return {}
    matrices = {"NMF bases Z": subspace.basis_images}
    if len(subspace.phi2):
        matrices |= {"Regular projections": subspace.phi1, "Irregular projections": subspace.phi2}
    else:
        matrices |= {"Projections": subspace.phi1}
    return {title: _draw_strip(rows) for title, rows in matrices.items() if rows is not None}


def _draw_strip(rows: FloatArray) -> str:
    side = math.isqrt(rows.shape[1])
    tiles = []
    for row in rows[:BASIS_IMAGE_COUNT]:
        gray_levels = np.interp(row, np.quantile(row, (0.005, 0.995)), (0, 255))
        tiles.append(np.pad(gray_levels.reshape(side, side), 1, constant_values=255))
    buffer = io.BytesIO()
    Image.fromarray(np.hstack(tiles).astype(np.uint8)).save(buffer, "PNG")
    return _encode_data(buffer, "image/png")


def _create_axes(x_label: str, y_label: str, height: float = 3.2) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.8, height), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(color="0.92")
    return figure, axes


def _add_method_legend(axes: Axes, names: Sequence[str]) -> None:
    # A model's name is a path, which the font may not cover and which may hold `$`.
    labels = [ascii(name)[1:-1][-40:] for name in names]
    for text in axes.legend(axes.lines, labels, fontsize="small", ncols=2).get_texts():
        text.set_parse_math(False)


def _encode_figure(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return _encode_data(buffer, "image/svg+xml")


def _encode_data(buffer: io.BytesIO, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(buffer.getvalue()).decode()}"
