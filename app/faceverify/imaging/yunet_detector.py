"""OpenCV's YuNet face detector."""

import threading

import cv2
import numpy as np

from faceverify.arrays import Pixels
from faceverify.imaging.detection import DetectorProfile
from faceverify.imaging.face import Box, Face

MIN_CONFIDENCE = 0.7

YUNET_PROFILE = DetectorProfile(
    first_view_pixels=160 * 120,
    max_view_pixels=1280 * 960,
    # The built-in detector finds a small sideways face too, and much faster.
    max_rotated_view_pixels=200 * 150,
    min_detected_width=16,
    min_landmark_width=40,
    local_width=56,
    min_crop_width=88,
    high_confidence=0.87,
    max_inverted_confidence=0.92,
)


class YuNetDetector:
    """Finds faces in RGB or gray pixels. Safe to call from several threads."""

    def __init__(self, onnx_bytes: bytes) -> None:
        self._buffer = np.frombuffer(onnx_bytes, np.uint8)
        self._local = threading.local()

    def detect_faces(self, pixels: Pixels) -> list[Face]:
        size = (pixels.shape[1], pixels.shape[0])
        detector: cv2.FaceDetectorYN | None = getattr(self._local, "detector", None)
        if detector is None:
            # OpenCV warns, for each detector, about a target that its own constructor sets.
            cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
            detector = self._local.detector = cv2.FaceDetectorYN.create(
                "onnx", self._buffer, np.empty(0, np.uint8), size, MIN_CONFIDENCE
            )
        detector.setInputSize(size)
        conversion = cv2.COLOR_RGB2BGR if pixels.ndim == 3 else cv2.COLOR_GRAY2BGR
        _, rows = detector.detect(cv2.cvtColor(pixels, conversion))
        return [
            Face(Box(*row[:4].tolist()), row[4:14].reshape(5, 2).astype(float), float(row[14]))
            for row in (() if rows is None else rows)
        ]
