"""From the bytes of an image to its one face. Every route and command reads images here."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
from PIL import Image

from faceverify.arrays import FloatArray, Pixels
from faceverify.errors import FaceTooSmallError, MultipleFacesError, NoFaceError
from faceverify.imaging.assisted_search import AssistedSearch
from faceverify.imaging.detection import Detection, DetectorProfile
from faceverify.imaging.face import Box, FaceDetector
from faceverify.imaging.located_face import CROP_RATIO, CROP_SIZE, LocatedFace
from faceverify.imaging.search import MAX_FACE_COUNT, MIN_AREA_RATIO, FaceSearch
from faceverify.imaging.source import ImageSource

__all__ = ["FaceDescription", "FaceReader", "LocatedFace"]

MIN_FACE_WIDTH = 24
MIN_ALIGNED_SIDE = 16
# `describe_faces` searches down to this width, or to this share of the image's longer side.
MIN_DESCRIBED_WIDTH = 32
MIN_DESCRIBED_WIDTH_RATIO = 0.03
# The face nearest the center is chosen among those with this share of the largest one's width.
MIN_CENTRAL_WIDTH_RATIO = 0.4
# Bounds the embeddings that one image costs. An ID card has one or two ghost portraits.
MAX_DUPLICATE_PORTRAIT_COUNT = 3
MIN_CONTRAST = 1.5
MIN_COARSE_CONTRAST_RATIO = 0.4


@dataclass(frozen=True, eq=False)
class FaceDescription:
    """A face, with (5, 2) `landmarks`, in the pixels of the full-size, EXIF-upright image."""

    box: Box
    landmarks: FloatArray
    quality_issues: tuple[str, ...]


@dataclass(frozen=True)
class FaceReader:
    """Reads faces in gray, or in RGB if `color`. With no `detector`, an image is an aligned crop.

    Safe to call from several threads. Every method raises only subclasses of `ImageError`.
    """

    detector: FaceDetector | None
    color: bool = False
    min_face_width: float = MIN_FACE_WIDTH
    profile: DetectorProfile = field(default_factory=DetectorProfile)
    landmark_detector: FaceDetector | None = None

    def read_face(
        self,
        data: bytes | Image.Image,
        *,
        central: bool = False,
        is_same_person: Callable[[LocatedFace, LocatedFace], bool] = lambda *_: False,
    ) -> LocatedFace:
        """Return the clearly largest face in `data`, or if `central` the one nearest the center.

        A secondary face does not count if `is_same_person` holds for it and the largest.
        """
        source = ImageSource(data, color=self.color)
        if self.detector is None:
            return _read_aligned_face(source)
        search = self._create_search(source, self.detector)
        faces = search.find_faces()
        if not faces:
            raise NoFaceError(
                f"No face was detected in the {_format_size(source)} image. Use an image that "
                "shows one whole face, lit and turned to the camera."
            )
        face = search.refine_face(_select_central_face(faces, source) if central else faces[0])
        if face.width < self.min_face_width:
            raise FaceTooSmallError(
                f"The face is {int(face.width)} pixels wide, and the minimum is "
                f"{self.min_face_width:g}. Move closer to the camera or use a larger image."
            )
        located_face = self._locate_face(source, face)
        for index, other in enumerate(() if central else faces[1:]):
            area_ratio = faces[0].area / other.area
            if area_ratio < MIN_AREA_RATIO and not (
                index < MAX_DUPLICATE_PORTRAIT_COUNT
                and is_same_person(
                    located_face, self._locate_face(source, search.refine_face(other))
                )
            ):
                raise MultipleFacesError(
                    f"The image shows {len(faces)} faces, and the largest has only "
                    f"{area_ratio:.2f} times the area of the next; {MIN_AREA_RATIO:g} times is "
                    "required. Use an image of one person."
                )
        return located_face

    def read_crop(self, data: bytes) -> LocatedFace:
        """Return the face at the center of a stored crop, and never a bystander beside it."""
        face = self.read_face(data, central=True)
        detection = face.detection
        if detection and detection.measure_distance(face.source.center) > detection.width / 2:
            raise NoFaceError("No face was detected at the center of the stored crop.")
        return face

    def describe_faces(self, data: bytes) -> list[FaceDescription]:
        """Return the faces in `data`, largest first. An aligned crop is one face, or none."""
        source = ImageSource(data, color=self.color)
        if self.detector is None:
            return _describe_aligned_face(source)
        search = self._create_search(source, self.detector)
        min_width = max(MIN_DESCRIBED_WIDTH, MIN_DESCRIBED_WIDTH_RATIO * source.long_side)
        return [
            FaceDescription(
                face.box, face.landmarks, self._locate_face(source, face).assess_quality()
            )
            for face in map(search.refine_face, search.find_faces(min_width)[:MAX_FACE_COUNT])
        ]

    def _create_search(self, source: ImageSource, detector: FaceDetector) -> FaceSearch:
        if self.landmark_detector is None:
            return FaceSearch(source, detector, self.profile)
        return AssistedSearch(source, detector, self.profile, self.landmark_detector)

    def _locate_face(self, source: ImageSource, face: Detection) -> LocatedFace:
        min_scale = self.profile.min_crop_width / face.width
        view = source.render_view(
            2 * min_scale, face.center, CROP_RATIO * face.side, min_scale=min_scale
        ).rotate(face.quarter_turns)
        return LocatedFace(view.pixels, view.map_from_image(face.landmarks), source, face)


def _select_central_face(faces: list[Detection], source: ImageSource) -> Detection:
    large_faces = (face for face in faces if face.width >= MIN_CENTRAL_WIDTH_RATIO * faces[0].width)
    return min(large_faces, key=lambda face: face.measure_distance(source.center))


def _read_aligned_face(source: ImageSource) -> LocatedFace:
    scale = CROP_SIZE / source.short_side
    pixels = source.render_view(scale, min_scale=scale).pixels
    if _is_featureless(pixels):
        raise NoFaceError(
            f"The {_format_size(source)} image is blank or noise. Use an aligned crop of a face."
        )
    if source.short_side < MIN_ALIGNED_SIDE:
        raise FaceTooSmallError(
            f"The crop has {_format_size(source)} pixels, and the minimum is {MIN_ALIGNED_SIDE} "
            "a side. Use a larger crop."
        )
    return LocatedFace(pixels, None, source, None)


def _describe_aligned_face(source: ImageSource) -> list[FaceDescription]:
    try:
        issues = _read_aligned_face(source).assess_quality()
    except NoFaceError:
        return []
    except FaceTooSmallError:
        issues = ("small_face",)
    # No detector ran, so there are no landmarks: the array is (0, 2).
    return [FaceDescription(Box(0, 0, *source.size.tolist()), source.size[None][:0], issues)]


def _is_featureless(pixels: Pixels) -> bool:
    """Return whether `pixels` are nearly constant, or vary only at the scale of noise."""
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    coarse_contrast = cv2.resize(gray, (8, 8), interpolation=cv2.INTER_AREA).std()
    contrast = cv2.meanStdDev(gray)[1].item()
    return bool(coarse_contrast < max(MIN_CONTRAST, MIN_COARSE_CONTRAST_RATIO * contrast))


def _format_size(source: ImageSource) -> str:
    return f"{source.size[0]:.0f}×{source.size[1]:.0f}"
