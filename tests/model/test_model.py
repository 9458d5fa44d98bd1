import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from faceverify import FaceVerifyError, load_model
from faceverify.errors import InvalidImageError, ModelError, NoFaceError
from faceverify.model.file_format import save_model, serialize_model
from faceverify.model.projection import Projection
from faceverify.model.similarity import apply_threshold


def rewrite_archive(model, path, **changes):
    with np.load(io.BytesIO(serialize_model(model))) as archive:
        np.savez(path, **{**archive, **changes})
    return path


def test_template_product_is_the_fused_normalised_correlation():
    generator = np.random.default_rng(0)
    mean, first, second = generator.random((3, 20))
    phi1, phi2 = generator.normal(size=(5, 20)), generator.normal(size=(3, 20))

    def compute_correlation(phi):
        a, b = phi @ (first - mean), phi @ (second - mean)
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    projection = Projection(mean, phi1, phi2, np.array([0.3, 0.7]))
    similarity = projection.create_templates(first) @ projection.create_templates(second)
    expected = 0.3 * compute_correlation(phi1) + 0.7 * compute_correlation(phi2)
    assert similarity == pytest.approx(expected, abs=1e-5)


def test_mean_features_give_a_finite_template(aligned_model):
    projection = aligned_model.projection
    assert not projection.create_templates(projection.feature_mean).any()


@pytest.mark.parametrize("similarity", [0.5, float("nan")])
def test_tie_and_nan_are_rejected(similarity):
    assert not apply_threshold(similarity, 0.5).verified


def test_saved_model_gives_the_same_decision(aligned_model, aligned_model_path, orl_faces):
    loaded = load_model(aligned_model_path)
    images = next(iter(orl_faces.values()))[:2]
    assert loaded.describe() == aligned_model.describe()
    assert loaded.compare_images(*images) == aligned_model.compare_images(*images)


def test_fingerprint_covers_projection_and_thresholds(aligned_model):
    projection, calibration = aligned_model.projection, aligned_model.calibration
    models = [
        aligned_model,
        replace(aligned_model, projection=replace(projection, phi1=projection.phi1[::-1])),
        replace(aligned_model, calibration=replace(calibration, mismatch_threshold=0.9)),
    ]
    assert len({model.fingerprint for model in models}) == 3
    original, reprojected, recalibrated = (model.template_fingerprint for model in models)
    assert original == recalibrated != reprojected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "format_version 99"),
        ({"feature_revision": "0"}, "revision '0'"),
        ({"fusion_weights": [0.5, 0.5]}, "fingerprint"),
        ({"client_ids": np.array([{}], object)}, "damaged"),
    ],
)
def test_altered_file_is_refused(aligned_model, tmp_path, changes, message):
    with pytest.raises(ModelError, match=message):
        load_model(rewrite_archive(aligned_model, tmp_path / "model.npz", **changes))


@pytest.mark.parametrize("size", [0, 100, 100_000])
def test_truncated_file_is_refused(aligned_model, tmp_path, size):
    path = tmp_path / "model.npz"
    path.write_bytes(serialize_model(aligned_model)[:size])
    with pytest.raises(ModelError, match="not a faceverify model"):
        load_model(path)


def test_missing_file_names_the_alternatives(tmp_path):
    with pytest.raises(ModelError, match="'default', 'sface' or the path"):
        load_model(tmp_path / "missing.npz")


def test_failed_save_leaves_no_file(aligned_model, tmp_path):
    (tmp_path / "directory").mkdir()
    with pytest.raises(ModelError, match="cannot write"):
        save_model(aligned_model, tmp_path / "directory")
    assert [path.name for path in tmp_path.iterdir()] == ["directory"]


def test_comparison_is_symmetric(aligned_model, orl_faces):
    first, second = (images[0] for images in list(orl_faces.values())[:2])
    forward = aligned_model.compare_images(first, second)
    backward = aligned_model.compare_images(second, first)
    assert forward.threshold == backward.threshold
    assert forward.similarity == pytest.approx(backward.similarity)
    assert not forward.verified


def test_comparison_error_names_the_image(aligned_model, orl_faces):
    face = next(iter(orl_faces.values()))[0]
    blank = io.BytesIO()
    Image.new("L", (92, 112), 128).save(blank, "PNG")
    with pytest.raises(InvalidImageError, match="source_image"):
        aligned_model.compare_images(b"text", face)
    with pytest.raises(NoFaceError, match="target_image"):
        aligned_model.compare_images(face, blank.getvalue())


@pytest.mark.parametrize("target_far", [0, 1, -0.1, float("nan")])
def test_comparison_refuses_an_invalid_target(aligned_model, orl_faces, target_far):
    face = next(iter(orl_faces.values()))[0]
    with pytest.raises(FaceVerifyError, match="target_far"):
        aligned_model.compare_images(face, face, target_far)
