"""The built-in face detector: one network proposes faces, and another verifies and refines them.

Points are complex numbers, x + iy, with integers at pixel centers. The constants that describe the
networks must equal those in models/recipe/detector/.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.alignment import STANDARD_LANDMARKS, fit_similarity_transform, warp_image
from faceverify.imaging.face import Box, Face, FaceAttributes
from faceverify.imaging.network import Network

MIN_CONFIDENCE = 0.7
# Just past half of a quarter turn, so that one of an image's four orientations shows any face.
MAX_ROLL = math.radians(49)
MAX_PROPOSAL_COUNT = 16

_MIN_PROPOSAL_LOGIT = -0.5
_MIN_BYSTANDER_LOGIT = 1.0
_CENTRAL_PROPOSAL_LOGIT = 1.5
_MIN_FIRST_PASS_LOGIT = -3.0
# Faces outnumber false proposals in training, so the sum of both networks' logits is too high.
_LOGIT_OFFSET = -5.0
_STRIDE = 16
_ANCHOR_WIDTH = 28
# The proposal network finds faces of 13 to 54 pixels, so these levels overlap.
_PYRAMID_RATIO = 3
_MAX_TOP_LEVEL_SIDE = 44
_MIN_PADDED_SIDE = 64
_MAX_UNREDUCED_AREA = 160 * 160
_CROP_SIZE = 64
_CROP_FACE_WIDTH = 46


@dataclass(frozen=True)
class _Pose:
    """The center of a face's box, and an `axis` with the face's width and roll."""

    center: complex
    axis: complex

    def overlaps(self, other: _Pose) -> bool:
        """Return whether the landmark network would reach the same result from both poses."""
        smaller, larger = sorted((abs(self.axis), abs(other.axis)))
        return abs(self.center - other.center) < 0.25 * smaller and larger < 1.4 * smaller


class CompactDetector:
    """Finds upright faces from about 28 pixels wide. Safe to call from several threads.

    A box is a square from brow to chin, about 2.2 eye distances wide in a frontal face.
    """

    def __init__(self, detector_onnx: bytes, landmark_onnx: bytes) -> None:
        self._proposal_network = Network(detector_onnx)
        self._landmark_network = Network(landmark_onnx)
        # A logarithm turns a change of exposure into an offset, which convolutions cancel.
        self._log_intensities = np.log(np.arange(256, dtype=np.float32) + 8) - 4.5
        # In face widths, from the center of the box.
        self._mean_landmarks = (np.array(STANDARD_LANDMARKS) * 112 - (56, 78)) / 80

    def detect_faces(self, pixels: Pixels) -> list[Face]:
        """Return the faces in gray (height, width) `pixels`, largest first."""
        return _remove_nested_faces(self._verify_proposals(pixels) or self._verify_center(pixels))

    def refine_landmarks(
        self, pixels: Pixels, landmarks: FloatArray
    ) -> tuple[FloatArray, FaceAttributes | None]:
        """Return this network's (5, 2) landmarks and attributes for a face already located."""
        return self._locate_landmarks(pixels, self._fit_pose(landmarks))[1:]

    def _verify_proposals(self, pixels: Pixels) -> list[Face]:
        faces: list[Face] = []
        for logit, pose in self._select_proposals(pixels):
            if any(_covers_face(face.box, pose.center, abs(pose.axis)) for face in faces):
                continue
            # Most proposals of a background are weak, and each costs a pass.
            if faces and logit < _MIN_BYSTANDER_LOGIT and 1.5 * abs(pose.axis) < faces[0].box.width:
                continue
            if face := self._verify_proposal(pixels, logit, pose):
                faces.append(face)
        return faces

    def _verify_center(self, pixels: Pixels) -> list[Face]:
        """Return the face that fills a small image: proposals miss many tight crops of a mask."""
        if pixels.size > _MAX_UNREDUCED_AREA or min(pixels.shape) < _CROP_SIZE:
            return []
        height, width = pixels.shape
        pose = _Pose(complex(width / 2, 0.56 * height), complex(0.48 * max(height, width)))
        face = self._verify_proposal(pixels, _CENTRAL_PROPOSAL_LOGIT, pose)
        return [face] if face else []

    def _select_proposals(self, pixels: Pixels) -> list[tuple[float, _Pose]]:
        """Return the best proposal of each overlapping group: the largest ones, best first."""
        selected: list[tuple[float, _Pose]] = []
        for logit, pose in sorted(self._propose_faces(pixels), key=lambda item: -item[0]):
            if not any(pose.overlaps(other) for _, other in selected):
                selected.append((logit, pose))
        largest = sorted(selected, key=lambda item: -abs(item[1].axis))[:MAX_PROPOSAL_COUNT]
        return sorted(largest, key=lambda item: -item[0])

    def _propose_faces(self, pixels: Pixels) -> Iterator[tuple[float, _Pose]]:
        """Yield the logit and pose of each cell that may hold a face, at every pyramid level."""
        for level, scale in _build_pyramid(pixels):
            (top, bottom), (left, right) = (_compute_padding(side) for side in level.shape)
            padded = cv2.copyMakeBorder(level, top, bottom, left, right, cv2.BORDER_REPLICATE)
            blob = np.asarray(cv2.LUT(padded, self._log_intensities), np.float32)[None, None]
            cells = self._proposal_network.run_inference(blob)[0]
            rows, columns = np.nonzero(cells[0] > _MIN_PROPOSAL_LOGIT)
            # Bounds the quadratic cost of comparing proposals, in an image of a crowd.
            strongest = np.argsort(-cells[0, rows, columns])[: 16 * MAX_PROPOSAL_COUNT]
            for row, column in zip(rows[strongest], columns[strongest], strict=True):
                logit, x, y, log_width, roll = cells[:, row, column].tolist()
                center = complex(column + x + 0.5, row + y + 0.5) * _STRIDE - complex(left, top)
                axis = _ANCHOR_WIDTH * cmath.exp(complex(log_width, roll))
                yield logit, _Pose(center * scale - (0.5 + 0.5j), axis * scale)

    def _verify_proposal(self, pixels: Pixels, proposal_logit: float, pose: _Pose) -> Face | None:
        """Return the upright face at `pose`, or None if there is none."""
        logit, landmarks, _ = self._locate_landmarks(pixels, pose)
        if logit < _MIN_FIRST_PASS_LOGIT:
            return None
        # The second pass sees an aligned crop, so its landmarks hardly depend on the proposal.
        logit, landmarks, attributes = self._locate_landmarks(pixels, self._fit_pose(landmarks))
        pose = self._fit_pose(landmarks)
        confidence = _compute_sigmoid(proposal_logit + logit + _LOGIT_OFFSET)
        if confidence < MIN_CONFIDENCE or abs(cmath.phase(pose.axis)) > MAX_ROLL:
            return None
        width = abs(pose.axis)
        box = Box(pose.center.real - width / 2, pose.center.imag - width / 2, width, width)
        return Face(box, landmarks, confidence, attributes)

    def _fit_pose(self, landmarks: FloatArray) -> _Pose:
        transform = fit_similarity_transform(self._mean_landmarks, landmarks)
        return _Pose(complex(*transform[:, 2]), complex(*transform[:, 0]))

    def _locate_landmarks(
        self, pixels: Pixels, pose: _Pose
    ) -> tuple[float, FloatArray, FaceAttributes | None]:
        """Return the logit that `pose` holds a face, its (5, 2) landmarks and its attributes."""
        factor = _CROP_FACE_WIDTH / pose.axis
        offset = (_CROP_SIZE - 1) / 2 * (1 + 1j) - factor * pose.center
        transform = np.array(
            [[factor.real, -factor.imag, offset.real], [factor.imag, factor.real, offset.imag]]
        )
        crop = warp_image(pixels, transform, _CROP_SIZE)
        mean, deviation = (statistic.item() for statistic in cv2.meanStdDev(crop))
        blob = (crop.astype(np.float32) - mean) / (deviation + 2)
        outputs = self._landmark_network.run_inference(blob[None, None])[0].astype(np.float64)
        points = outputs[1:11].view(np.complex128) * pose.axis + pose.center
        attributes = None
        if extra_outputs := outputs[11:].tolist():
            log_error, *occlusion_logits = extra_outputs
            attributes = FaceAttributes(
                math.exp(min(log_error, 0)), *map(_compute_sigmoid, occlusion_logits)
            )
        return float(outputs[0]), points.view(np.float64).reshape(5, 2), attributes


def _compute_sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def _build_pyramid(pixels: Pixels) -> Iterator[tuple[Pixels, int]]:
    """Yield ever smaller copies of `pixels`, each with its integer reduction factor."""
    scale = 2 if pixels.size > _MAX_UNREDUCED_AREA and min(pixels.shape) > 1 else 1
    level = _reduce_image(pixels, scale)
    yield level, scale
    while min(level.shape) > _MAX_TOP_LEVEL_SIDE:
        level, scale = _reduce_image(level, _PYRAMID_RATIO), scale * _PYRAMID_RATIO
        yield level, scale


def _reduce_image(pixels: Pixels, factor: int) -> Pixels:
    height, width = (side // factor for side in pixels.shape)
    # An exact integer ratio keeps coordinates exact, and takes OpenCV's fast path.
    cropped = pixels[: height * factor, : width * factor]
    return np.asarray(cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _compute_padding(side: int) -> tuple[int, int]:
    padding = max(_MIN_PADDED_SIDE - side, -side % _STRIDE)
    return padding // 2, padding - padding // 2


def _remove_nested_faces(faces: list[Face]) -> list[Face]:
    """Return, largest first, the faces that are not part of a larger one."""
    distinct_faces: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.box.width):
        center = complex(*face.landmarks.mean(axis=0))
        if not any(_covers_face(other.box, center, face.box.width) for other in distinct_faces):
            distinct_faces.append(face)
    return distinct_faces


def _covers_face(box: Box, center: complex, width: float) -> bool:
    """Return whether a face at `center` is the one in `box`, or a part of it."""
    is_inside = 0 <= center.real - box.x <= box.width and 0 <= center.imag - box.y <= box.height
    return is_inside and width < 2 * box.width
