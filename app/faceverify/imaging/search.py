"""The search for faces across scales and rotations."""

import heapq
import math
from collections.abc import Iterator

from faceverify.imaging.detection import Detection, DetectorProfile
from faceverify.imaging.face import FaceDetector
from faceverify.imaging.source import ImageSource, View

MIN_AREA_RATIO = 2.0
"""Of several faces, the largest is used if its box has this many times the area of the next."""

MAX_FACE_COUNT = 16
"""Bounds the quadratic cost of comparing detections, in an image of a crowd."""

MIN_VIEW_SIDE = 12
MAX_VIEW_SCALE = 2.0
# A view that is less than this many times as wide as the previous one would find little more.
MIN_SCALE_STEP = 1.15
CLOSE_UP_SIDE = 96
LOCAL_VIEW_RATIO = 1.8
# A rotation must win by a margin to replace the stated orientation.
UPRIGHT_ERROR_FACTOR = 0.93
MAX_CONFIRMATION_COUNT = 8


class FaceSearch:
    """Finds the faces in one image, with one detector call if a face is plainly upright."""

    def __init__(self, source: ImageSource, detector: FaceDetector, profile: DetectorProfile):
        self._source = source
        self._detector = detector
        self._profile = profile
        self._candidates: list[Detection] = []
        self._confirmed: set[Detection] = set()

    def find_faces(self, min_width: float = math.inf) -> list[Detection]:
        """Return the faces that share the main face's orientation, largest first.

        The search covers those comparable to the largest, and those from `min_width` up.
        """
        faces: list[Detection] = []
        for view in self._render_views():
            if min(view.pixels.shape[:2]) < MIN_VIEW_SIDE:
                continue
            for quarter_turns in self._select_rotations(view):
                self._candidates += self._detect_in_view(view.rotate(quarter_turns))
            self._confirm_candidates()
            faces = self._select_faces()
            is_resolved = min_width * view.scale >= self._profile.min_detected_width
            if is_resolved and self._is_conclusive(faces, view):
                break
        return faces

    def refine_face(self, face: Detection) -> Detection:
        """Return `face` with landmarks from a view of sufficient resolution."""
        if face.width * face.scale >= self._profile.min_landmark_width:
            return face
        return self.detect_locally(face) or face

    def detect_locally(self, face: Detection) -> Detection | None:
        """Return `face` as it is detected in a view of its own surroundings, if it is."""
        scale = self._profile.local_width / face.width
        view = self._source.render_view(scale, face.center, LOCAL_VIEW_RATIO * face.side)
        matches = filter(face.overlaps, self._detect_in_view(view.rotate(face.quarter_turns)))
        return max(matches, key=lambda match: match.confidence, default=None)

    def _render_views(self) -> Iterator[View]:
        source, profile = self._source, self._profile
        scale = min(1.0, math.sqrt(profile.first_view_pixels / source.pixel_count))
        yield source.render_view(scale)
        if not any(map(self.is_certain, self._candidates)):
            # A face that overflows the frame is found once it is smaller and has a margin.
            yield source.render_view(CLOSE_UP_SIDE / source.long_side).pad(CLOSE_UP_SIDE // 4)
        max_scale = math.sqrt(1.01 * profile.max_view_pixels / source.pixel_count)
        while scale < 0.8:
            if (scale := min(2 * scale, 1.0)) > max_scale:
                return
            yield source.render_view(scale)
        # An image with no face so far gets a smaller view, since that case is common.
        enlarged_scale = min(MAX_VIEW_SCALE, max_scale / (1 if self._candidates else 2))
        if (last_scale := max(enlarged_scale, min(1, max_scale))) > MIN_SCALE_STEP * scale:
            yield source.render_view(last_scale)

    def _select_rotations(self, view: View) -> Iterator[int]:
        """Yield the quarter turns to try. Each choice depends on the detections so far."""
        faces = self._select_faces()
        if faces and self.is_certain(faces[0]):
            yield faces[0].quarter_turns
            return
        yield 0
        faces = self._select_faces()
        if self._is_conclusive(faces, view):
            if faces[0].confidence < self._profile.max_inverted_confidence:
                yield 2
        # An enlarged view only tells `face_too_small` from `no_face`.
        elif (
            view.scale <= 1.5
            and math.prod(view.pixels.shape[:2]) <= self._profile.max_rotated_view_pixels
            and view.pixels.min() < view.pixels.max()
        ):
            yield from (1, 2, 3)

    def is_certain(self, face: Detection) -> bool:
        """Return whether `face` has a confidence that a false detection hardly ever has."""
        return face.confidence >= self._profile.high_confidence

    def _is_conclusive(self, faces: list[Detection], view: View) -> bool:
        """Return whether the largest face is real, and a comparable one would have been seen."""
        if not faces or not (self.is_certain(faces[0]) or faces[0] in self._confirmed):
            return False
        min_secondary_width = faces[0].width / math.sqrt(MIN_AREA_RATIO)
        return min_secondary_width * view.scale >= self._profile.min_detected_width

    def _select_faces(self) -> list[Detection]:
        faces = _suppress_overlaps(self._candidates)
        if len(faces) < 2:
            return faces
        quarter_turns = max(faces, key=self._rank_face).quarter_turns
        selected: list[Detection] = []
        for face in sorted(faces, key=lambda face: -face.area):
            is_nested = any(
                other.measure_distance(face.center) < other.width / 3 for other in selected
            )
            if face.quarter_turns == quarter_turns and not is_nested:
                selected.append(face)
        return selected

    def _rank_face(self, face: Detection) -> tuple[float, float]:
        """Rank certain faces by size. A rotated one must be clearly larger than an upright one."""
        area = face.area * (MIN_AREA_RATIO if face.quarter_turns == 0 else 1)
        return min(face.confidence, self._profile.high_confidence), area

    def _confirm_candidates(self) -> None:
        """Drop each uncertain detection that re-detection at another scale does not repeat."""
        faces = sorted(_suppress_overlaps(self._candidates), key=lambda face: -face.area)
        uncertain = [
            face
            for face in faces
            if not (self.is_certain(face) or face in self._confirmed)
            # A smaller bystander is neither selected nor counted as a secondary face.
            and face.area >= faces[0].area / (4 * MIN_AREA_RATIO)
        ][:MAX_CONFIRMATION_COUNT]
        repeated = [face for face in map(self.detect_locally, uncertain) if face]
        self._confirmed.update(repeated)
        self._candidates = [face for face in faces if face not in uncertain] + repeated

    def _detect_in_view(self, view: View) -> list[Detection]:
        faces = (face for face in self._detector.detect_faces(view.pixels) if face.box.width >= 1)
        largest_faces = heapq.nlargest(MAX_FACE_COUNT, faces, key=lambda face: face.box.width)
        return [Detection.from_face(face, view) for face in largest_faces]


def _suppress_overlaps(candidates: list[Detection]) -> list[Detection]:
    """Keep the most confident detection of each face."""
    faces: list[Detection] = []
    for candidate in sorted(candidates, key=_estimate_error):
        if not any(map(candidate.overlaps, faces)):
            faces.append(candidate)
    return faces


def _estimate_error(face: Detection) -> float:
    return (1 - face.confidence) * (UPRIGHT_ERROR_FACTOR if face.quarter_turns == 0 else 1)
