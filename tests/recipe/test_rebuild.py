"""The recipe runs from a directory of people to files that the service loads."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from faceverify.features.extractor import ExtractorAssets
from faceverify.features.preprocessing import Preprocessing
from faceverify.features.registry import create_extractor

SCRIPT_PATH = Path(__file__).parents[2] / "models" / "recipe" / "rebuild.sh"

pytestmark = pytest.mark.skipif(
    not os.environ.get("FACEVERIFY_TEST_RECIPE"),
    reason="FACEVERIFY_TEST_RECIPE is not set; this test installs PyTorch and MediaPipe",
)


def test_recipe_writes_networks_that_the_service_runs(orl_faces, tmp_path):
    for index, images in enumerate(orl_faces.values()):
        (tmp_path / "people" / f"person{index}").mkdir(parents=True)
        for number, image in enumerate(images[:2]):
            (tmp_path / "people" / f"person{index}" / f"{number}.pgm").write_bytes(image)
    variables = {
        "WORK_DIRECTORY": str(tmp_path / "work"),
        "OUTPUT_DIRECTORY": str(tmp_path),
        "TRAINING_OPTIONS": "--step-count 2 --batch-size 32",
    }
    subprocess.run(
        [SCRIPT_PATH, "Licensed", tmp_path / "people"], env=os.environ | variables, check=True
    )

    description = json.loads((tmp_path / "compact.json").read_text())
    assert description["terms_of_use"] == "Licensed"
    networks = {path.stem: path.read_bytes() for path in tmp_path.glob("*.onnx")}
    assets = ExtractorAssets(networks, Preprocessing.from_json(description["preprocessing"]))
    extractor = create_extractor("compact", assets=assets)
    # Two steps do not teach a detector, so the shipped one finds the face.
    reader = create_extractor("compact").reader
    face = reader.read_face(images[0])
    embedding = extractor.extract_embedding(face)
    assert embedding.features.shape == (256,)
    assert np.linalg.norm(embedding.features) == pytest.approx(1)
    assert 0 < embedding.quality < 1
    _, attributes = extractor.reader.detector.refine_landmarks(face.pixels, face.landmarks)
    assert 0 < attributes.landmark_error <= 1

    # The export removes one direction of the embedding: that of unrecognizable faces.
    faces = [reader.read_face(image) for images in orl_faces.values() for image in images[:5]]
    features = np.array([extractor.extract_embedding(face).features for face in faces])
    assert np.linalg.matrix_rank(features[:, :128] - features[:, 128:], tol=1e-3) == 127
