import io
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_sample_images

from faceverify.imaging.compact_detector import CompactDetector
from faceverify.imaging.face_proposals import MAX_PROPOSAL_COUNT
from faceverify.imaging.reader import FaceReader

ORL_FACE_CENTER = (46, 68)
ORL_FACE_WIDTH = 76


@pytest.fixture(scope="module")
def detector():
    package = files("faceverify_models")
    return CompactDetector(
        (package / "detector.onnx").read_bytes(), (package / "landmarks.onnx").read_bytes()
    )


@pytest.fixture(scope="module")
def portraits(orl_faces):
    return [np.asarray(Image.open(io.BytesIO(images[0]))) for images in orl_faces.values()]


def render_frame(portrait, face_width, roll_degrees=0, center=(320, 240)):
    """Return a 640×480 frame that shows `portrait`, and the transform into that frame."""
    scale = face_width / ORL_FACE_WIDTH
    transform = cv2.getRotationMatrix2D(ORL_FACE_CENTER, roll_degrees, scale)
    transform[:, 2] += np.subtract(center, ORL_FACE_CENTER)
    return cv2.warpAffine(portrait, transform, (640, 480), borderValue=60), transform


def measure_eye_distance(landmarks):
    return np.linalg.norm(landmarks[1] - landmarks[0])


def test_detects_one_face_that_fills_the_frame(detector, portraits):
    for portrait in portraits:
        (face,) = detector.detect_faces(portrait)
        left_eye, right_eye, nose, left_mouth, right_mouth = face.landmarks
        assert left_eye[0] < right_eye[0]
        assert left_mouth[0] < right_mouth[0]
        assert 35 < left_eye[1] < nose[1] < left_mouth[1] < 105
        assert 1.7 < face.box.width / measure_eye_distance(face.landmarks) < 2.9


@pytest.mark.parametrize("face_width", [32, 100, 300, 480])
@pytest.mark.parametrize("roll_degrees", [-45, 0, 25])
def test_landmarks_follow_scale_and_roll(detector, portraits, face_width, roll_degrees):
    errors = []
    for portrait in portraits[:12]:
        frame, transform = render_frame(portrait, face_width, roll_degrees)
        (original,) = detector.detect_faces(portrait)
        expected = original.landmarks @ transform[:, :2].T + transform[:, 2]
        (face,) = FaceReader(detector).describe_faces(cv2.imencode(".bmp", frame)[1].tobytes())
        distances = np.linalg.norm(face.landmarks - expected, axis=1)
        errors.append(distances.mean() / measure_eye_distance(expected))
    assert np.mean(errors) < 0.03


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_face_is_not_detected(detector, portraits, quarter_turns):
    for portrait in portraits:
        assert detector.detect_faces(np.rot90(portrait, quarter_turns)) == []


def test_detects_faces_in_dim_side_light(detector, portraits):
    gains = 0.2 + 0.12 * np.tanh(np.linspace(-6, 6, 92))
    for portrait in portraits:
        assert len(detector.detect_faces((portrait * gains).astype(np.uint8))) == 1


def test_returns_largest_face_first(detector, portraits):
    small, _ = render_frame(portraits[0], 50, center=(100, 100))
    large, _ = render_frame(portraits[1], 160, center=(450, 260))
    faces = detector.detect_faces(np.hstack([small[:, :250], large[:, 250:]]))
    assert [face.box.x + face.box.width / 2 for face in faces] == pytest.approx([450, 100], abs=20)


def test_crowd_keeps_largest_face(detector, portraits):
    crowd = np.tile(portraits[0], (10, 12))
    crowd[:336, :276] = cv2.resize(portraits[1], None, fx=3, fy=3)
    faces = detector.detect_faces(crowd)
    assert 1 < len(faces) <= MAX_PROPOSAL_COUNT
    assert faces[0].box.width > 2 * faces[1].box.width


def test_detects_nothing_in_images_without_people(detector):
    text = np.full((480, 640), 255, np.uint8)
    for baseline in range(30, 480, 36):
        cv2.putText(text, f"Door {baseline} (o_o) is open 08:00-18:00", (5, baseline), 0, 1, 0, 2)
    photographs = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in load_sample_images().images]
    gradient = np.tile(np.linspace(0, 255, 640).astype(np.uint8), (480, 1))
    blank_frames = [np.full((480, 640), value, np.uint8) for value in (0, 128, 255)]
    for pixels in [text, gradient, *photographs, *blank_frames]:
        for quarter_turns in range(4):
            assert detector.detect_faces(np.rot90(pixels, quarter_turns)) == []


@settings(max_examples=40)
@given(st.integers(1, 700), st.integers(1, 700), st.integers(1, 30))
@example(1, 1, 1)
@example(1, 30_000, 1)
@example(30_000, 2, 1)
def test_detects_nothing_in_noise_of_any_shape(detector, height, width, grain_size):
    shape = (height // grain_size + 1, width // grain_size + 1)
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert detector.detect_faces(cv2.resize(noise, (width, height))) == []


def test_threads_get_the_same_landmarks(detector, portraits):
    def locate_landmarks(portrait):
        return detector.detect_faces(portrait)[0].landmarks

    expected = list(map(locate_landmarks, portraits))
    with ThreadPoolExecutor(4) as executor:
        np.testing.assert_array_equal(list(executor.map(locate_landmarks, portraits)), expected)
