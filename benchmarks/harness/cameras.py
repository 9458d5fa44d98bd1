"""Real cameras' frames, as their sets store them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness.frames import REFERENCE_COUNT, Frame

# By set: the size of its frames, and the files that show a person who faces the camera.
CAMERA_SETS = {
    "nuaa-live": ("640×480", "*.jpg"),
    "pointing04": ("384×288", "*_tilt+0_pan?[01]*.jpg"),
}
# The JPEG quality that gives an empty frame about the file size of its source.
EMPTY_FRAME_QUALITY = 75


@dataclass(frozen=True)
class Camera:
    label: str
    references: dict[str, list[bytes]]
    probes: list[Frame]


def load_cameras(faces_directory: Path) -> list[Camera]:
    """Split each person's frames into references and probes."""
    cameras = []
    for name, (size, pattern) in CAMERA_SETS.items():
        references, probes = {}, []
        for directory in sorted((faces_directory / name).glob("*/")):
            client_id, paths = f"{name}-{directory.name}", sorted(directory.glob(pattern))
            reference_paths = paths[::2][:REFERENCE_COUNT]
            references[client_id] = [path.read_bytes() for path in reference_paths]
            probes += [
                Frame(client_id, path.read_bytes()) for path in paths if path not in reference_paths
            ]
        cameras.append(Camera(f"`{name}`, {size}", references, probes))
    return cameras


def remove_person(frame: Frame) -> Frame:
    """Return `frame` with its middle replaced by mirror images of the background at its sides."""
    pixels = np.asarray(cv2.imdecode(np.frombuffer(frame.data, np.uint8), cv2.IMREAD_COLOR))
    left, _, _, right = np.array_split(pixels, 4, axis=1)
    background = np.hstack([left, left[:, ::-1], right[:, ::-1], right])
    encoded = cv2.imencode(".jpg", background, (cv2.IMWRITE_JPEG_QUALITY, EMPTY_FRAME_QUALITY))[1]
    return Frame(frame.client_id, encoded.tobytes())
