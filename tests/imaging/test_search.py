"""The choice among conflicting detections, which real detectors produce only now and then."""

import cv2
import numpy as np
import pytest
from PIL import Image

from faceverify.imaging.alignment import STANDARD_LANDMARKS
from faceverify.imaging.face import Box, Face
from faceverify.imaging.reader import FaceReader
from tests.imaging.scenes import encode_image


class MarkerDetector:
    """Detects each square of a listed gray level whose upper half is brighter by 5."""

    def __init__(self, confidences):
        self.confidences = confidences
        self.call_count = 0

    def detect_faces(self, pixels):
        self.call_count += 1
        faces = []
        for level, confidence in self.confidences.items():
            upper, lower = (
                cv2.boundingRect(cv2.erode(np.uint8(pixels == value), np.ones((3, 3))))
                for value in (level + 5, level)
            )
            if min(upper[2], lower[2]) > 0 and upper[1] + upper[3] <= lower[1]:
                x, y, width = upper[0] - 1, upper[1] - 1, upper[2] + 2
                landmarks = np.array(STANDARD_LANDMARKS) * width + (x, y)
                faces.append(Face(Box(x, y, width, width), landmarks, confidence))
        return faces


def read_markers(*markers):
    """Draw each (x, y, width, degrees, confidence), and return the reader's face and call count."""
    image = Image.new("L", (640, 480))
    confidences = {}
    for index, (x, y, width, degrees, confidence) in enumerate(markers):
        level = 100 + 50 * index
        confidences[level] = confidence
        marker = Image.new("L", (width, width), level)
        marker.paste(level + 5, (0, 0, width, width // 2))
        image.paste(marker.rotate(degrees), (x - width // 2, y - width // 2))
    detector = MarkerDetector(confidences)
    face = FaceReader(detector).read_face(encode_image(image, "PNG"))
    return face.detection, detector.call_count


def test_plain_upright_face_takes_one_detector_call():
    assert read_markers((300, 200, 120, 0, 0.9999))[1] == 1


@pytest.mark.parametrize(
    ("real", "other"),
    [
        pytest.param((200, 200, 160, 90, 0.999), (480, 300, 200, 0, 0.85), id="uncertain-upright"),
        pytest.param((200, 200, 160, 90, 0.99), (480, 300, 60, 0, 0.9999), id="tiny-upright"),
        pytest.param((200, 200, 240, 180, 0.99), (200, 200, 40, 0, 0.9999), id="tiny-nested"),
        pytest.param((200, 200, 72, 0, 0.9999), (480, 300, 80, 180, 0.99), id="false-inverted"),
    ],
)
def test_other_detection_does_not_hide_the_real_face(real, other):
    face, _ = read_markers(real, other)
    assert face.center == pytest.approx(real[:2], abs=5)
    assert face.quarter_turns == -real[3] // 90 % 4
