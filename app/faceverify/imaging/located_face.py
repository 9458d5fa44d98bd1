"""The face that was selected in an image."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from faceverify.arrays import FloatArray, Pixels
from faceverify.imaging.alignment import warp_image
from faceverify.imaging.detection import Detection
from faceverify.imaging.quality import QualityMeasures, measure_crop_quality, measure_face_quality
from faceverify.imaging.source import ImageSource

CROP_SIZE = 256
CROP_RATIO = 2.0
CROP_JPEG_QUALITY = 90


@dataclass(frozen=True, eq=False)
class LocatedFace:
    """An upright face in `pixels`, with its (5, 2) `landmarks` there, or None if it is aligned."""

    pixels: Pixels
    landmarks: FloatArray | None
    source: ImageSource
    detection: Detection | None

    def measure_quality(self) -> QualityMeasures:
        """Return the measures that `assess_quality` compares with their limits."""
        if self.detection is None or self.landmarks is None:
            return measure_crop_quality(self.pixels, float(self.source.size[0]))
        return measure_face_quality(self.pixels, self.landmarks, self.detection, self.source.size)

    def assess_quality(self) -> tuple[str, ...]:
        """Return the face's quality issues."""
        return self.measure_quality().list_issues()

    def encode_crop(self) -> bytes:
        """Return the crop to store, without metadata. `FaceReader.read_crop` reads it back."""
        output = io.BytesIO()
        if self.detection is None:
            # Lossless, so that the same model gives a small crop the same template again.
            scale = min(1.0, CROP_SIZE / self.source.long_side)
            pixels = self.source.render_view(scale, color=True).pixels
            is_gray = (pixels == pixels[..., :1]).all()
            Image.fromarray(pixels[..., 0] if is_gray else pixels).save(output, "PNG")
        else:
            pixels = self._render_crop(self.detection)
            Image.fromarray(pixels).save(output, "JPEG", quality=CROP_JPEG_QUALITY, optimize=True)
        return output.getvalue()

    def _render_crop(self, detection: Detection) -> Pixels:
        side = CROP_RATIO * detection.side
        scale = CROP_SIZE / side
        view = self.source.render_view(scale, detection.center, side, min_scale=scale, color=True)
        view = view.rotate(detection.quarter_turns)
        zoom = scale / view.scale
        offset = (CROP_SIZE - 1) / 2 - zoom * view.map_from_image(detection.center)
        return warp_image(view.pixels, np.column_stack((zoom * np.eye(2), offset)), CROP_SIZE)
