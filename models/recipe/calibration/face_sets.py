"""The features of a list of images, as captured or degraded, cached on disk."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from faceverify.arrays import BoolArray, FloatArray, IndexArray
from faceverify.datasets.directory import DatasetImage
from faceverify.errors import ImageError
from faceverify.features.batch import map_in_threads
from faceverify.features.extractor import FeatureExtractor
from faceverify.features.registry import create_extractor
from faceverify.model.probe import measure_face
from recipe.calibration.degradations import DEGRADATIONS, Scene, resize_face

# A degradation's strength is that of a webcam, whose faces are about this wide.
MAX_SCENE_FACE_WIDTH = 120


@dataclass(frozen=True, eq=False)
class FaceSet:
    """One row per image. `features` and `qualities` are zero where it has no face."""

    features: FloatArray
    qualities: FloatArray
    has_face: BoolArray
    paths: NDArray[np.str_]
    people: NDArray[np.str_]

    @property
    def labels(self) -> IndexArray:
        return np.unique_inverse(self.people).inverse_indices

    def select_rows(self, mask: BoolArray) -> FaceSet:
        return FaceSet(*(array[mask] for array in vars(self).values()))


@dataclass(frozen=True, eq=False)
class FeatureCache:
    """Keyed by the networks, the images and the degradation, and by nothing that is fitted.

    Delete `directory` after a change to the face search or to the quality measures.
    """

    extractor: FeatureExtractor
    directory: Path

    def get_path(self, images: Sequence[DatasetImage], degradation: str) -> Path:
        extractor = self.extractor
        networks = hashlib.sha256(f"{extractor.revision} {extractor.preprocessing}".encode())
        for _, network in sorted(extractor.networks.items()):
            networks.update(network)
        names = hashlib.sha256(" ".join("/".join(item.path.parts[-2:]) for item in images).encode())
        name = f"{names.hexdigest()[:12]}-{degradation}.npz"
        return self.directory / f"{extractor.name}-{networks.hexdigest()[:8]}" / name

    def load_faces(self, images: Sequence[DatasetImage], degradation: str = "") -> FaceSet:
        path = self.get_path(images, degradation)
        if not path.exists():
            print(
                f"Extracting {len(images)} images from {images[0].path} {degradation}", flush=True
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            partial_path = path.with_suffix(".partial.npz")
            np.savez(partial_path, allow_pickle=False, **self._extract_faces(images, degradation))
            partial_path.replace(path)
        with np.load(path) as archive:
            paths = np.array([str(image.path) for image in images])
            return FaceSet(**archive, paths=paths, people=np.array([i.client_id for i in images]))

    def _extract_faces(
        self, images: Sequence[DatasetImage], degradation: str
    ) -> dict[str, np.ndarray]:
        def measure_image(index: int) -> tuple[FloatArray, FloatArray] | None:
            path = images[index].path
            try:
                data = (
                    _degrade_image(path, degradation, index) if degradation else path.read_bytes()
                )
                face = self.extractor.reader.read_face(data, central=True)
            except ImageError:
                return None
            return measure_face(self.extractor, face)[:2]

        rows = list(map_in_threads(measure_image, range(len(images))))
        size = next((len(row[0]) for row in rows if row), 0)
        blank = np.zeros(size, np.float32), np.zeros(2)
        return {
            "features": np.array([(row or blank)[0] for row in rows]),
            "qualities": np.array([(row or blank)[1] for row in rows]),
            "has_face": np.array([row is not None for row in rows]),
        }


def _degrade_image(path: Path, degradation: str, seed: int) -> bytes:
    scene = _read_scene(path)
    scene = replace(
        scene, pixels=scene.pixels.astype(np.float32), generator=np.random.default_rng(seed)
    )
    for degrade in DEGRADATIONS[degradation]:
        scene = degrade(scene)
    output = io.BytesIO()
    Image.fromarray(scene.pixels.clip(0, 255).round().astype(np.uint8)).save(output, "BMP")
    return output.getvalue()


@cache
def _read_scene(path: Path) -> Scene:
    detection = _create_locator().reader.read_face(path.read_bytes(), central=True).detection
    assert detection is not None
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGB"), np.float32)
    scene = Scene(pixels, detection.landmarks, detection.width, np.random.default_rng(0))
    if scene.face_width > MAX_SCENE_FACE_WIDTH:
        scene = resize_face(MAX_SCENE_FACE_WIDTH, scene)
    return replace(scene, pixels=scene.pixels.astype(np.float16))


@cache
def _create_locator() -> FeatureExtractor:
    """Return the extractor whose detector tells where to draw on a clean image."""
    return create_extractor("pixels")
