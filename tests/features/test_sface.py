import dataclasses
import hashlib
import shutil

import numpy as np
import pytest

from faceverify.datasets.pairs import read_pairs_file
from faceverify.errors import ModelError
from faceverify.features import sface
from faceverify.features.registry import create_extractor
from tests.dequantization import dequantize_network
from tests.imaging.scenes import create_scene, encode_image, open_portrait
from tests.weights import find_test_weights


def compute_embedding(extractor, image):
    features = extractor.extract_features(extractor.reader.read_face(image))
    assert features.shape == (256,)
    assert features.min() == 0
    return np.subtract(*np.split(features, 2))


@pytest.mark.parametrize("aligned", [False, True])
def test_features_are_a_unit_embedding_that_separates_people(orl_faces, aligned):
    extractor = create_extractor("sface", aligned=aligned, model_directory=find_test_weights())
    images = (*orl_faces["s1"][:2], orl_faces["s2"][0])
    reference, genuine, impostor = (compute_embedding(extractor, image) for image in images)
    assert np.linalg.norm(reference) == pytest.approx(1)
    assert reference @ genuine > reference @ impostor + 0.15


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_small_rotated_face_is_found(orl_faces, quarter_turns):
    reader = create_extractor("sface", model_directory=find_test_weights()).reader
    for images in list(orl_faces.values())[:4]:
        scene = create_scene((640, 480), (open_portrait(images[0]), 200, 200, 60))
        face = reader.read_face(encode_image(scene.rotate(90 * quarter_turns, expand=True)))
        assert face.detection.quarter_turns == 4 - quarter_turns


def test_float_file_is_interchangeable(orl_faces, tmp_path, monkeypatch):
    """The official float file is not available to tests, so a dequantised copy stands in."""
    directory = find_test_weights()
    quantised_file, float_file = sface.SFACE_FILES
    content = dequantize_network((directory / quantised_file.name).read_bytes())
    (tmp_path / float_file.name).write_bytes(content)
    shutil.copy(directory / sface.YUNET_FILES[0].name, tmp_path)
    with pytest.raises(ModelError, match=f"{float_file.sha256} is expected"):
        create_extractor("sface", model_directory=tmp_path)

    copy = dataclasses.replace(float_file, sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(sface, "SFACE_FILES", (quantised_file, copy))
    extractors = [create_extractor("sface", model_directory=path) for path in (directory, tmp_path)]
    first, second = (compute_embedding(extractor, orl_faces["s1"][0]) for extractor in extractors)
    assert first @ second > 0.9999
    assert extractors[0].revision == extractors[1].revision


def test_lfw_pairs_are_separated(faces_directory):
    extractor = create_extractor("sface", model_directory=find_test_weights())
    pairs = read_pairs_file(faces_directory / "lfw-check-pairs.txt", faces_directory / "lfw-check")
    pairs = pairs[::12]
    paths = [path for pair in pairs for path in (pair.first_path, pair.second_path)]
    faces = (extractor.reader.read_face(path.read_bytes(), central=True) for path in paths)
    embeddings = np.subtract(*np.hsplit(np.array(list(map(extractor.extract_features, faces))), 2))
    # The threshold that OpenCV publishes for SFace.
    is_accepted = np.vecdot(embeddings[::2], embeddings[1::2]) > 0.363
    assert np.mean(is_accepted == [pair.is_genuine for pair in pairs]) >= 0.98
