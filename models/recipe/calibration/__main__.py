"""Fit a shipped model's projection and thresholds, and print the model card's error rates."""

import argparse
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from faceverify.features.registry import create_extractor
from faceverify.model.file_format import save_model
from faceverify.model.loading import load_model
from faceverify.model.model import Model
from faceverify.model.pair_format import collect_pair_arrays
from faceverify.model.pair_margins import TERM_NAMES, compute_network_digest
from faceverify.settings import load_settings
from recipe.calibration.deployments import Simulation
from recipe.calibration.face_sets import FeatureCache
from recipe.calibration.groups import load_cohort, load_groups
from recipe.calibration.image_lists import Sources
from recipe.calibration.projections import create_embedding_projection, fit_nmffaces_projection
from recipe.calibration.report import Report, measure_pair_accuracy
from recipe.calibration.tables import Calibrator

MODELS_DIRECTORY = Path(__file__).parents[2]
FEATURE_NAMES = {"default": "compact", "sface": "sface"}
# SFace's embedding hardly shows these degradations, so a lower FAR would cost every clean claim.
RARE_FARS = {"default": 0.0004, "sface": 0.001}
# In Fisher's z. The cohort does not show `default` every group that it separates badly: without
# this, a fit that leaves out NUAA misses the target there.
SAFETY_MARGINS = {"default": 0.1, "sface": 0.0}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=FEATURE_NAMES)
    parser.add_argument("faces_directory", type=Path)
    parser.add_argument("large_sets_directory", type=Path, help="holds kdef, nuaa and rof")
    parser.add_argument("--people", type=Path, help="a large directory of people, such as CelebA")
    parser.add_argument("--cache", type=Path, default=MODELS_DIRECTORY / "recipe/work/features")
    parser.add_argument("--output", type=Path, default=MODELS_DIRECTORY / "faceverify_models")
    parser.add_argument("--ablation", action="store_true", help="measure what each term adds")
    return parser.parse_args()


def build_model() -> None:
    arguments = parse_arguments()
    name, faces_directory = arguments.model, arguments.faces_directory.resolve()
    model_directory = load_settings().model_dir
    extractor = create_extractor(FEATURE_NAMES[name], model_directory=model_directory)
    previous = load_model(name, model_directory)
    digest = compute_network_digest(extractor)
    is_same_network = compute_network_digest(previous.extractor) == digest
    sources = Sources(faces_directory, arguments.large_sets_directory, arguments.people)
    feature_cache = FeatureCache(extractor, arguments.cache)
    groups = load_groups(feature_cache, sources)
    cohort = load_cohort(feature_cache, sources)

    lfw = next(group for group in groups if group.set_name == "lfw-check")
    projection = bare = create_embedding_projection(lfw.faces.features.shape[1])
    parameters: Mapping[str, Any] = {"method": "embedding"}
    if is_same_network:
        # Stored templates then stay valid.
        projection, parameters = previous.projection, previous.parameters
    elif name == "default":
        projection, parameters = fit_nmffaces_projection(extractor, groups)
    accuracy = measure_pair_accuracy(projection, lfw.faces, faces_directory)
    bare_accuracy = measure_pair_accuracy(bare, lfw.faces, faces_directory)
    print(f"LFW accuracy: {accuracy:.2%}; of the bare features: {bare_accuracy:.2%}")
    calibrator = Calibrator(
        projection, digest, groups, *cohort, RARE_FARS[name], SAFETY_MARGINS[name]
    )
    fit_calibration = cache(calibrator.fit_calibration)
    calibration = fit_calibration("")
    assert calibration.pair_margins is not None
    pair_arrays = collect_pair_arrays(calibration.pair_margins.parameters)
    print(pair_arrays["pair_parameters"], pair_arrays["pair_weights"].round(2))
    report = Report(projection, groups, lambda group: fit_calibration(group.source))
    print("FAR / FRR in percent. Each set is left out of the fit that it measures.")
    print(*report.format_sets(), "", sep="\n", flush=True)
    if not is_same_network and (margins := previous.calibration.pair_margins):
        # A model file of format 1 holds the earlier network, and none of its parameters.
        path = arguments.output / f"pairs-{margins.parameters.network_digest[:8]}.npz"
        np.savez(path, allow_pickle=False, **collect_pair_arrays(margins.parameters))
    pair_rates = {"dataset": "lfw-check", "protocol": "pairs", "accuracy": round(accuracy, 4)}
    model = Model(extractor, projection, calibration, parameters, (pair_rates, *report.error_rates))
    save_model(model, arguments.output / f"{name}.npz")
    for table in (report.format_degradations, report.format_populations, report.format_mismatches):
        print(*table(), "", sep="\n", flush=True)
    if arguments.ablation:
        for count, term_name in enumerate(TERM_NAMES, 1):
            partial = calibrator.fit_calibration(term_names=TERM_NAMES[:count])
            frrs = {
                group.set_name: Simulation(partial, projection, group.faces)
                .measure_claims(1, 1)[1]
                .compute_mean()
                for group in groups
                if group.is_camera or group is lfw
            }
            lfw_frr = frrs.pop("lfw-check")
            camera_frr = math.fsum(frrs.values()) / len(frrs)
            print(f"+ {term_name}: FRR {lfw_frr:.1%} on LFW, {camera_frr:.1%} on the cameras")


if __name__ == "__main__":
    build_model()
