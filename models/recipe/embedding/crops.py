"""Align a directory of people: `python -m recipe.embedding.crops DIRECTORY OUTPUT_DIRECTORY`.

Runs in the project's environment, so that the crops have the service's own alignment. It writes
packs of 500 people, and skips those that exist.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from faceverify.errors import ImageError
from faceverify.features.registry import create_extractor
from faceverify.imaging.alignment import align_face
from recipe.embedding.layout import CROP_LANDMARKS, CROP_SIZE
from recipe.packs import encode_image, write_pack

PEOPLE_PER_PACK = 500
WEBP_QUALITY = 90


def write_crops(person_directories: tuple[Path, ...], pack_path: Path) -> None:
    """Write the aligned central face of each image, with its directory's name, to `pack_path`."""
    if pack_path.exists():
        return
    cv2.setNumThreads(1)
    reader = create_extractor("pixels").reader
    target = (np.array(CROP_LANDMARKS) + 1) * CROP_SIZE / 2 - 0.5
    paths = [path for directory in person_directories for path in sorted(directory.glob("*.*"))]
    encoded_images, names = [], []
    for path in paths:
        try:
            face = reader.read_face(path.read_bytes(), central=True)
        except ImageError:
            continue
        assert face.landmarks is not None
        crop = align_face(face.pixels, face.landmarks, target, CROP_SIZE)
        encoded_images.append(encode_image(crop, WEBP_QUALITY))
        names.append(path.parent.name)
    write_pack(pack_path, encoded_images, names=np.array(names))
    print(f"{pack_path}: a face in {len(names)} of {len(paths)} images", flush=True)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Align the faces of a directory of people.")
    parser.add_argument("directory", type=Path, help="has a subdirectory of images per person")
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    people = sorted(path for path in arguments.directory.iterdir() if path.is_dir())
    groups = list(itertools.batched(people, PEOPLE_PER_PACK, strict=False))
    pack_paths = [
        arguments.output_directory / f"{arguments.directory.name}.{index:03}.npz"
        for index in range(len(groups))
    ]
    with ProcessPoolExecutor() as executor:
        list(executor.map(write_crops, groups, pack_paths))


if __name__ == "__main__":
    main()
