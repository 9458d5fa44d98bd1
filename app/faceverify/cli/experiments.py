"""From the arguments of `evaluate` to its systems, its data and its results."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from faceverify.cli.research import (
    list_images,
    report_skipped_file,
    report_unused_options,
    show_stages,
)
from faceverify.datasets.pairs import Pair, index_rows, read_indexed_pairs, read_pairs_file
from faceverify.errors import DatasetError, InvalidRequestError
from faceverify.evaluation.features_file import read_features_file
from faceverify.evaluation.protocols import Experiment
from faceverify.evaluation.results import Evaluation
from faceverify.evaluation.scores_file import ScoresCallback
from faceverify.evaluation.systems import IdentitySystem, MethodSystem, ModelSystem, System
from faceverify.features.extractor import FeatureExtractor
from faceverify.features.precomputed import PrecomputedExtractor
from faceverify.features.registry import create_extractor
from faceverify.model.loading import load_model
from faceverify.settings import load_settings
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import METHOD_NAMES
from faceverify.subspace.registry import validate_method_name
from faceverify.training.samples import Samples, extract_samples


def create_image_systems(
    model_name: str | None,
    methods: Sequence[str],
    features: str | None,
    aligned: bool,
    options: OptionValues,
) -> list[System]:
    settings = load_settings()
    systems: list[System] = []
    if model_name or not methods:
        model_name = model_name or settings.model or "default"
        model = load_model(model_name, settings.model_dir)
        if aligned and not model.extractor.aligned:
            extractor = create_extractor(
                model.extractor.name,
                aligned=True,
                model_directory=settings.model_dir,
                assets=model.extractor.assets,
            )
            model = replace(model, extractor=extractor)
        systems.append(ModelSystem(model_name, model))
    if methods:
        extractor = create_extractor(
            features or "compact", aligned=aligned, model_directory=settings.model_dir
        )
        systems += _create_method_systems(methods, extractor, options)
    return systems


def create_precomputed_systems(methods: Sequence[str], options: OptionValues) -> list[System]:
    extractor = PrecomputedExtractor()
    return _create_method_systems(methods, extractor, options) or [IdentitySystem(extractor)]


def _create_method_systems(
    methods: Sequence[str], extractor: FeatureExtractor, options: OptionValues
) -> list[System]:
    names = METHOD_NAMES if "all" in methods else [*map(validate_method_name, methods)]
    report_unused_options(names, options)
    return [MethodSystem(name, extractor, options) for name in dict.fromkeys(names)]


def run_protocol(
    protocol: str,
    systems: Sequence[System],
    dataset: Path,
    seed: int,
    arguments: dict[str, Any],
    on_claims: ScoresCallback,
) -> list[Evaluation]:
    """Evaluate each of `systems` on `dataset`, which is a directory or a features file."""
    read_features = functools.cache(read_features_file)
    pairs: list[Pair] = []
    if pairs_file := arguments.pop("pairs_file", None):
        if dataset.is_dir():
            pairs = read_pairs_file(pairs_file, dataset)
        else:
            pairs = read_indexed_pairs(pairs_file, index_rows(read_features(dataset).images))
    if probe_dataset := arguments.pop("probe_directory", None):
        if probe_dataset.is_dir() != dataset.is_dir():
            raise InvalidRequestError(
                f"--probe-directory {str(probe_dataset)!r} and {str(dataset)!r} must both be "
                "directories, or both be features files."
            )
        if not dataset.is_dir():
            _check_feature_counts(read_features(dataset), read_features(probe_dataset))
    extractors = {id(system.extractor): system.extractor for system in systems}
    with show_stages() as on_progress:

        @functools.cache
        def read_samples(extractor_id: int, path: Path) -> Samples:
            if not path.is_dir():
                return read_features(path)
            images = list_images(path)
            if pairs and all(isinstance(system, ModelSystem) for system in systems):
                listed = {path for pair in pairs for path in (pair.first_path, pair.second_path)}
                images = [image for image in images if image.path in listed]
            return extract_samples(
                extractors[extractor_id], images, report_skipped_file, on_progress
            )

        def evaluate_system(system: System) -> Evaluation:
            samples = read_samples(id(system.extractor), dataset)
            experiment = Experiment(system, samples, on_progress, on_claims)
            match protocol:
                case "lausanne":
                    return experiment.run_lausanne(seed=seed, **arguments)
                case "four-fold":
                    return experiment.run_four_fold()
                case "pairs":
                    return experiment.run_pairs(pairs)
            probes = probe_dataset and read_samples(id(system.extractor), probe_dataset)
            return experiment.run_enroll(probes=probes, seed=seed, **arguments)

        return [evaluate_system(system) for system in systems]


def _check_feature_counts(references: Samples, probes: Samples) -> None:
    expected, actual = references.features.shape[1], probes.features.shape[1]
    if actual != expected:
        raise DatasetError(
            f"the file of --probe-directory has {actual} features per row, but the references "
            f"have {expected}."
        )
