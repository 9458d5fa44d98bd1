"""The shipped files, and the default model's decisions on real faces."""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import numpy as np
import pytest

from faceverify.datasets.directory import scan_directory
from faceverify.evaluation.protocols import Experiment
from faceverify.evaluation.systems import ModelSystem
from faceverify.features.registry import create_extractor
from faceverify.training.samples import extract_samples
from faceverify.training.trainer import train_model


def evaluate_enrollment(model, directory, reference_count):
    samples = extract_samples(model.extractor, scan_directory(directory).images, lambda _: None)
    experiment = Experiment(ModelSystem("default", model), samples)
    return experiment.run_enroll(reference_count=reference_count, split_count=5).summarize()


def test_shipped_files_total_at_most_15_mb():
    paths = [path for path in files("faceverify_models").iterdir() if path.is_file()]
    assert sum(len(path.read_bytes()) for path in paths) <= 15e6


def test_default_model_embeds_the_shipped_networks_and_names_nobody(default_model):
    assert default_model.extractor.networks == create_extractor("compact").networks
    assert default_model.parameters["method"] == "nmffaces"
    assert default_model.calibration.client_ids == ()


def test_concurrent_templates_equal_serial_ones(default_model, orl_faces):
    images = next(iter(orl_faces.values()))
    expected = [default_model.create_template(image) for image in images]
    with ThreadPoolExecutor(8) as executor:
        templates = list(executor.map(default_model.create_template, images * 20))
    np.testing.assert_array_equal(templates, expected * 20)


def test_error_rates_on_orl(default_model, orl_directory):
    rates = evaluate_enrollment(default_model, orl_directory, reference_count=3)
    assert rates["far"] <= 0.002
    assert rates["frr"] <= 0.15


@pytest.mark.parametrize("reference_count", [1, 3])
def test_error_rates_on_essex94(default_model, faces_directory, reference_count):
    rates = evaluate_enrollment(default_model, faces_directory / "essex94", reference_count)
    assert rates["far"] <= 0.002
    assert rates["frr"] <= 0.02


@pytest.mark.parametrize("same_camera", [False, True])
def test_trained_thresholds_cover_other_cameras_by_default(default_model, orl_faces, same_camera):
    extractor = default_model.extractor
    people = [images[:4] for images in list(orl_faces.values())[:12]]
    faces = [extractor.reader.read_face(image) for images in people for image in images]
    model = train_model(
        extractor,
        np.array([extractor.extract_features(face) for face in faces]),
        np.repeat(range(12), 4),
        options={"same_camera": same_camera},
    )
    shipped = default_model.calibration.min_threshold
    assert (model.calibration.min_threshold >= shipped).all() != same_camera
