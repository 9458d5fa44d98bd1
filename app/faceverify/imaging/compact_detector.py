"""The built-in face detector: one network proposes faces, and another verifies and refines them.

Points are complex numbers, x + iy, with integers at pixel centers. The constants that describe the
landmark network must equal those in models/recipe/detector/.
"""

import cmath
import math

import cv2
import numpy as np

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.alignment import STANDARD_LANDMARKS, fit_similarity_transform, warp_image
from faceverify.imaging.face import Box, Face, FaceAttributes
from faceverify.imaging.face_proposals import MAX_UNREDUCED_AREA, FacePose, FaceProposer
from faceverify.imaging.network import Network

MIN_CONFIDENCE = 0.7
# Just past half of a quarter turn, so that one of an image's four orientations shows any face.
MAX_ROLL = math.radians(49)

_MIN_BYSTANDER_LOGIT = 1.0
_CENTRAL_PROPOSAL_LOGIT = 1.5
_MIN_FIRST_PASS_LOGIT = -3.0
# Faces outnumber false proposals in training, so the sum of both networks' logits is too high.
_LOGIT_OFFSET = -5.0
_CROP_SIZE = 64
_CROP_FACE_WIDTH = 46


class CompactDetector:
    """Finds upright faces from about 28 pixels wide. Safe to call from several threads.

    A box is a square from brow to chin, about 2.2 eye distances wide in a frontal face.
    """

    def __init__(self, detector_onnx: bytes, landmark_onnx: bytes) -> None:
        self._proposer = FaceProposer(detector_onnx)
        self._landmark_network = Network(landmark_onnx)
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
        for logit, pose in self._proposer.select_proposals(pixels):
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
        if pixels.size > MAX_UNREDUCED_AREA or min(pixels.shape) < _CROP_SIZE:
            return []
        height, width = pixels.shape
        pose = FacePose(complex(width / 2, 0.56 * height), complex(0.48 * max(height, width)))
        face = self._verify_proposal(pixels, _CENTRAL_PROPOSAL_LOGIT, pose)
        return [face] if face else []

    def _verify_proposal(
        self, pixels: Pixels, proposal_logit: float, pose: FacePose
    ) -> Face | None:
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

    def _fit_pose(self, landmarks: FloatArray) -> FacePose:
        transform = fit_similarity_transform(self._mean_landmarks, landmarks)
        return FacePose(complex(*transform[:, 2]), complex(*transform[:, 0]))

    def _locate_landmarks(
        self, pixels: Pixels, pose: FacePose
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
