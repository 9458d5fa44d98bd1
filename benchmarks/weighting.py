"""Rebuild the eigenvector weighting tables of docs/papers.md. Needs FACEVERIFY_FACES and KDEF."""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.harness.report import format_table, replace_section
from benchmarks.papers import DOCUMENT_PATH
from faceverify.arrays import FloatArray
from faceverify.biometrics.similarities import compute_negative_distances
from faceverify.cli.research import report_skipped_file
from faceverify.datasets.directory import DatasetImage, scan_directory
from faceverify.evaluation.claims import Claims
from faceverify.evaluation.four_fold import FOLD_COUNT, split_fold
from faceverify.evaluation.protocols import Experiment
from faceverify.evaluation.systems import DIMENSIONS, MethodSystem
from faceverify.features.extractor import Embedding
from faceverify.features.pixels import PixelExtractor
from faceverify.features.precomputed import PrecomputedExtractor
from faceverify.features.registry import create_extractor
from faceverify.imaging.reader import LocatedFace
from faceverify.subspace.eigen import center_rows, compute_row_space
from faceverify.subspace.graph import find_neighbors
from faceverify.subspace.options import GraphOptions
from faceverify.subspace.registry import get_method
from faceverify.subspace.weighting import compute_eigenvector_weights
from faceverify.training.samples import Samples, extract_samples

# The paper's FERET subset, and its Table 2.
IMAGES_PER_PERSON = 10
KEPT_VARIANCES = (0.98, 1.0)
UNTUNED_SETTINGS = (0.98, DIMENSIONS[-1])
VARIANTS = list(product(("unit", "constraint"), ("lpp", "npe")))

type ErrorRates = dict[tuple[str, ...], dict[tuple[float, int], list[float]]]
"""Each fold's EER, by variant and then by kept variance and dimension."""


class UnequalizedExtractor(PixelExtractor):
    """The second paper names no photometric normalization."""

    def extract_embedding(self, face: LocatedFace) -> Embedding:
        return Embedding(self.preprocessing.crop_face(face).ravel() / np.float32(255))


def read_samples(
    images: Iterable[DatasetImage],
    *,
    aligned: bool = False,
    equalized: bool = True,
    ordered: bool = False,
) -> Samples:
    """Return the pixels of random images of each person who has enough.

    If `ordered`, they keep the order of `images`, so two folds test under new conditions.
    """
    people = defaultdict(list)
    for image in images:
        people[image.client_id].append(image)
    rng = np.random.default_rng(0)
    drawn = [
        group[index]
        for group in people.values()
        if len(group) >= IMAGES_PER_PERSON
        for index in (sorted if ordered else list)(rng.permutation(len(group))[:IMAGES_PER_PERSON])
    ]
    extractor = create_extractor("pixels", aligned=aligned)
    if not equalized:
        extractor = UnequalizedExtractor(extractor.assets, aligned=aligned)
    samples = extract_samples(extractor, drawn, report_skipped_file).select_faces()
    # This rotation keeps every distance, and leaves fewer columns than pixels.
    centered = center_rows(samples.features)
    return replace(samples, features=centered @ compute_row_space(centered).vectors.T)


def iterate_datasets(faces: Path, kdef: Path) -> Iterator[tuple[str, Samples]]:
    def list_kdef_images(*angles: str) -> list[DatasetImage]:
        # In AF01HAHL.JPG, A is the visit, F01 the person, HA the expression and HL the angle.
        paths = (path for angle in angles for path in sorted(kdef.glob(f"*/??????{angle}.JPG")))
        return [DatasetImage(path.parent.name[1:], path) for path in paths]

    orl, yale, lfw_train, lfw_check = (
        scan_directory(faces / name).images for name in ("orl", "yale-b", "lfw-train", "lfw-check")
    )
    three_angles = list_kdef_images("HL", "S", "HR")
    five_angles = list_kdef_images("FL", "HL", "S", "HR", "FR")
    yield "ORL", read_samples(orl, aligned=True)
    yield "Yale B, ordered by light", read_samples(yale, aligned=True, ordered=True)
    yield "KDEF, frontal", read_samples(list_kdef_images("S"))
    yield "KDEF to ±45°", read_samples(three_angles)
    yield "KDEF to ±45°, ordered by angle", read_samples(three_angles, ordered=True)
    yield "KDEF to ±90°, unaligned", read_samples(five_angles, aligned=True)
    yield "the same, not equalised", read_samples(five_angles, aligned=True, equalized=False)
    yield "LFW", read_samples(lfw_train + lfw_check)
    yield "LFW, unaligned", read_samples(lfw_train + lfw_check, aligned=True)


def iterate_projections(claims: Claims) -> Iterator[tuple[tuple[str, ...], float, FloatArray]]:
    """Yield each variant, its kept variance, and every image's projections under it."""
    features, labels = claims.samples.features, claims.labels[claims.references]
    for kept_variance in KEPT_VARIANCES:
        options = GraphOptions(kept_variance=kept_variance)
        basis = get_method("npe").fit_basis(features[claims.references], options)
        coordinates = features @ basis.transform.T
        yield ("pca",), kept_variance, coordinates
        training = center_rows(coordinates[claims.references])
        for scale, name in VARIANTS:
            method = get_method(name)
            values: dict[str, Any] = {"eigenvector_scale": scale}
            directions = method.compute_directions(training, labels, method.create_options(values))
            projections = coordinates @ directions.regular[: DIMENSIONS[-1]].T
            weights = compute_eigenvector_weights(len(directions.regular), "ewf")
            yield (scale, name), kept_variance, projections
            yield (scale, name, "ewf"), kept_variance, projections * weights[: DIMENSIONS[-1]]


def measure_dataset(samples: Samples) -> tuple[float, ErrorRates]:
    """Return the share of graph neighbors who are the same person, and the test EERs."""
    error_rates: ErrorRates = defaultdict(lambda: defaultdict(list))
    shares = []
    for fold in range(FOLD_COUNT):
        people, probes = split_fold(samples.get_labels(), fold)
        claims = Claims(samples, np.concatenate(people), probes)
        labels = claims.labels[claims.references]
        neighbors = find_neighbors(samples.features[claims.references], labels, GraphOptions())
        shares.append(float(np.mean(labels[neighbors.indices] == labels[:, None])))
        for variant, kept_variance, projections in iterate_projections(claims):
            for dimension in DIMENSIONS:
                similarities = compute_negative_distances(
                    projections[probes, :dimension], projections[claims.references, :dimension]
                )
                scores = claims.split_scores(claims.reduce_similarities(similarities))
                error_rates[variant][kept_variance, dimension].append(scores.compute_curve().eer)
    return fmean(shares), error_rates


def format_change(plain: list[float], weighted: list[float]) -> str:
    return f"{100 * fmean(plain):.1f} → {100 * fmean(weighted):.1f}"


def measure_protocol(samples: Samples) -> Iterator[str]:
    """Yield the changes under `evaluate`, which chooses all settings on the training images."""
    for names in (("lpp", "ewf-lpp"), ("npe", "ewf-npe")):
        systems = [MethodSystem(name, PrecomputedExtractor()) for name in names]
        results = [Experiment(system, samples).run_four_fold() for system in systems]
        for rate in ("aer", "eer"):
            yield format_change(*([s.rates[rate] for s in result.splits] for result in results))


def format_row(title: str, share: float, error_rates: ErrorRates) -> list[str]:
    """As in the paper, a variant counts with the settings of its lowest mean test error."""
    best = {variant: min(rates.values(), key=fmean) for variant, rates in error_rates.items()}
    untuned = {variant: rates[UNTUNED_SETTINGS] for variant, rates in error_rates.items()}
    return [
        *(title, f"{share:.0%}", f"{100 * fmean(best['pca',]):.1f}"),
        *(format_change(best[variant], best[*variant, "ewf"]) for variant in VARIANTS),
        format_change(untuned["constraint", "lpp"], untuned["constraint", "lpp", "ewf"]),
    ]


def format_results(results: Iterable[tuple[str, float, ErrorRates]]) -> str:
    titles = [f"{name.upper()}, `{scale}`" for scale, name in VARIANTS]
    header = ["Data", "Genuine neighbors", "PCA", *titles, "LPP, `constraint`, untuned"]
    return format_table(header, [format_row(*result) for result in results])


def rebuild_tables() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.weighting", description=__doc__)
    parser.add_argument("kdef_directory", type=Path)
    kdef_directory = parser.parse_args().kdef_directory
    if "FACEVERIFY_FACES" not in os.environ:
        parser.error("set FACEVERIFY_FACES to a directory with orl, yale-b and LFW")
    datasets = dict(iterate_datasets(Path(os.environ["FACEVERIFY_FACES"]), kdef_directory))
    table = format_results(
        (title, *measure_dataset(samples)) for title, samples in datasets.items()
    )
    replace_section(DOCUMENT_PATH, "weighting", table)
    rows = [[title, *measure_protocol(datasets[title])] for title in ("KDEF to ±45°", "LFW")]
    table = format_table(["Data", "LPP, AER", "LPP, EER", "NPE, AER", "NPE, EER"], rows)
    replace_section(DOCUMENT_PATH, "weighting-protocol", table)


if __name__ == "__main__":
    rebuild_tables()
