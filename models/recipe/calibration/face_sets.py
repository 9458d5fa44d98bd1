"""The features of a face set, as captured or through a simulated camera, cached on disk."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceverify.arrays import BoolArray, FloatArray
from faceverify.datasets.directory import scan_directory
from faceverify.decision.fitting import LabeledTemplates
from faceverify.errors import ImageError
from faceverify.features.batch import map_in_threads
from faceverify.features.extractor import FeatureExtractor
from faceverify.model.projection import Projection
from recipe.calibration.cameras import CAMERAS

CACHE_DIRECTORY = Path(__file__).parents[1] / "work" / "features"
# The sets that pass through the simulated cameras, with their typical face widths in pixels.
FACE_WIDTHS = {"orl": 75, "essex94": 95}
# Some of Yale B's files are thumbnails of 24×24 pixels, which no camera gives.
MIN_IMAGE_SIDE = 40
# Essex94's frames are nearly identical, so a simulated camera takes only some.
SIMULATED_IMAGE_STEPS = {"orl": 1, "essex94": 3}


@dataclass(frozen=True, eq=False)
class FaceSet:
    """(n, F) `features`, with each image's path and person. Rows without a face are NaN."""

    features: FloatArray
    paths: NDArray[np.str_]
    people: NDArray[np.str_]

    @property
    def has_face(self) -> BoolArray:
        return np.asarray(~np.isnan(self.features[:, 0]))

    def select_rows(self, mask: BoolArray) -> FaceSet:
        return FaceSet(self.features[mask], self.paths[mask], self.people[mask])

    def create_templates(self, projection: Projection) -> LabeledTemplates:
        """Return the templates of the images that have a face."""
        labels = np.unique_inverse(self.people).inverse_indices
        return LabeledTemplates(
            projection.create_templates(self.features[self.has_face]), labels[self.has_face]
        )


def load_face_set(extractor: FeatureExtractor, directory: Path, camera: str = "") -> FaceSet:
    digest = hashlib.sha256(b"".join([extractor.revision.encode(), *extractor.networks.values()]))
    name = f"{extractor.name}-{digest.hexdigest()[:8]}-{directory.name}-{camera}.npz"
    cache_path = CACHE_DIRECTORY / name
    if not cache_path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        partial_path = cache_path.with_suffix(".partial.npz")
        np.savez(partial_path, **vars(_extract_face_set(extractor, directory, camera)))
        partial_path.replace(cache_path)
    with np.load(cache_path) as archive:
        return FaceSet(**archive)


def _extract_face_set(extractor: FeatureExtractor, directory: Path, camera: str) -> FaceSet:
    images = [
        image
        for image in scan_directory(directory).images
        if min(Image.open(io.BytesIO(image.path.read_bytes())).size) >= MIN_IMAGE_SIDE
    ]
    if camera:
        images = images[:: SIMULATED_IMAGE_STEPS[directory.name]]

    def extract_image(index: int) -> FloatArray | None:
        data = images[index].path.read_bytes()
        if camera:
            data = _simulate_camera(data, camera, FACE_WIDTHS[directory.name], seed=index)
        try:
            return extractor.extract_features(extractor.reader.read_face(data, central=True))
        except ImageError:
            return None

    rows = list(map_in_threads(extract_image, range(len(images))))
    missing = np.full_like(next(row for row in rows if row is not None), np.nan)
    return FaceSet(
        np.array([missing if row is None else row for row in rows]),
        np.array([image.path.relative_to(directory).as_posix() for image in images]),
        np.array([image.client_id for image in images]),
    )


def _simulate_camera(data: bytes, camera: str, face_width: float, seed: int) -> bytes:
    image = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), np.float32)
    degraded = CAMERAS[camera](image, face_width, np.random.default_rng(seed))
    buffer = io.BytesIO()
    Image.fromarray(degraded.clip(0, 255).round().astype(np.uint8)).save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
