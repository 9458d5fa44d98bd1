"""Measure detection: `python -m recipe.detector.evaluate DIRECTORY...`.

Runs in the project's environment, on sets whose images each show one person. An image counts as
found if the service's reader returns a face, and under a transformation if it is the same face.
"""

import argparse
import random
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from faceverify.arrays import FloatArray
from faceverify.features.registry import create_extractor
from faceverify.imaging.reader import FaceDescription, FaceReader
from recipe.packs import Image, read_image

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".pgm"}
FRAME_SIZE = (800, 533)
# In face widths. A detection further than this from the expected landmarks is not that face.
MAX_MATCH_ERROR = 0.2
# The face's width in pixels and its roll in degrees.
TRANSFORMATIONS = ((32, 0), (40, 0), (120, 0), (120, 25), (120, 45), (120, -45))


def describe_faces(reader: FaceReader, image: Image) -> list[FaceDescription]:
    return reader.describe_faces(cv2.imencode(".bmp", image)[1].tobytes())


def render_frame(
    image: Image, face: FaceDescription, width: float, roll_degrees: float
) -> tuple[Image, FloatArray]:
    """Return a frame with `face` in its middle, and the face's landmarks there."""
    scale, center = width / face.box.width, face.landmarks.mean(axis=0)
    matrix = np.asarray(cv2.getRotationMatrix2D(center.tolist(), roll_degrees, scale), float)
    matrix[:, 2] += np.divide(FRAME_SIZE, 2) - center
    source = cv2.GaussianBlur(image, (0, 0), 0.4 / min(scale, 1))
    frame = cv2.warpAffine(source, matrix, FRAME_SIZE, borderValue=110)
    return np.asarray(frame, np.uint8), face.landmarks @ matrix[:, :2].T + matrix[:, 2]


def summarize_transformation(
    reader: FaceReader, examples: Iterable[tuple[Image, FaceDescription]], width: int, roll: int
) -> str:
    """Return the share of faces found again, and how far their landmarks moved."""
    errors = []
    for image, face in examples:
        frame, expected = render_frame(image, face, width, roll)
        offsets = [found.landmarks - expected for found in describe_faces(reader, frame)]
        distances = [np.linalg.norm(offset, axis=1).mean() for offset in offsets]
        errors.append(min(distances, default=np.inf) / width)
    matches = [error for error in errors if error < MAX_MATCH_ERROR]
    return f"{len(matches) / len(errors):.1%} found, landmarks within {np.mean(matches):.1%}"


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Measure the shipped detector's rates.")
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--pattern", default="*", help="of the file names")
    parser.add_argument("--sample-size", type=int, default=300)
    parser.add_argument("--transform", action="store_true", help="also scale and roll each face")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    reader = create_extractor("pixels").reader
    for directory in arguments.directories:
        paths = sorted(directory.rglob(arguments.pattern))
        paths = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
        paths = random.Random(0).sample(paths, min(arguments.sample_size, len(paths)))
        results = [(image, describe_faces(reader, image)) for image in map(read_image, paths)]
        examples = [(image, faces[0]) for image, faces in results if faces]
        several_count = sum(len(faces) > 1 for _, faces in results)
        print(f"{directory.name}: {len(examples)} of {len(paths)} found, {several_count} with more")
        for width, roll in TRANSFORMATIONS if arguments.transform else ():
            summary = summarize_transformation(reader, examples, width, roll)
            print(f"  width {width}, roll {roll}: {summary}", flush=True)


if __name__ == "__main__":
    main()
