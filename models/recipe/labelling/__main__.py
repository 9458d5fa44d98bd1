"""Label a face set: `python -m recipe.labelling IMAGE_DIRECTORY OUTPUT.npz`.

Needs Python 3.11 or 3.12, and mediapipe==0.10.21.
Coordinates are pixels, with integers at pixel centers.
The output holds, for n images and m boxes:

- `paths` (n,): relative to IMAGE_DIRECTORY
- `found` (n,): whether the subject, the face nearest the center, was labelled
- `meshes` (n, 478, 3) and `landmarks` (n, 5, 2): the subject's, NaN unless `found`
- `boxes` (m, 5): x, y, width, height and score of every possible face, the subject's included
- `box_image_indices` (m,): the image of each box
"""

import argparse
from pathlib import Path

import numpy as np
from mediapipe.python.solutions.face_detection import FaceDetection
from mediapipe.python.solutions.face_mesh import FaceMesh
from numpy.typing import NDArray
from PIL import Image

from recipe.labelling.mesh import VERTEX_COUNT, derive_landmarks

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".pgm", ".webp"}
# Low, because a missed bystander would be trained on as a negative.
MIN_BOX_SCORE = 0.2
MAX_SUBJECT_OFFSET = 0.2


def find_subject_mesh(
    mesher: FaceMesh, image: NDArray[np.uint8], padding: int
) -> NDArray[np.float32]:
    """Return the (478, 3) mesh nearest the center of the RGB `image`, or NaN if none is near."""
    padded = np.pad(image, ((padding, padding), (padding, padding), (0, 0)), mode="edge")
    height, width = padded.shape[:2]
    subject = np.full((VERTEX_COUNT, 3), np.nan, np.float32)
    min_offset = MAX_SUBJECT_OFFSET
    for face in mesher.process(padded).multi_face_landmarks or []:
        mesh = np.array([(point.x, point.y, point.z) for point in face.landmark])
        offset = float(np.linalg.norm(mesh[:, :2].mean(axis=0) - 0.5))
        if offset < min_offset:
            min_offset = offset
            subject[:] = mesh * (width, height, width) - (padding + 0.5, padding + 0.5, 0)
    return subject


def find_boxes(detector: FaceDetection, image: NDArray[np.uint8]) -> list[list[float]]:
    """Return x, y, width, height and score of each possible face in the RGB `image`."""
    height, width = image.shape[:2]
    boxes = []
    for detection in detector.process(image).detections or []:
        box = detection.location_data.relative_bounding_box
        corner = [box.xmin * width - 0.5, box.ymin * height - 0.5]
        boxes.append([*corner, box.width * width, box.height * height, detection.score[0]])
    return boxes


def label_directory(image_directory: Path, output_path: Path, padding: int) -> None:
    """Write the labels of every image under `image_directory` to `output_path`."""
    paths = sorted(p for p in image_directory.rglob("*") if p.suffix.lower() in IMAGE_SUFFIXES)
    meshes, boxes, box_image_indices = [], [], []
    with (
        FaceMesh(static_image_mode=True, max_num_faces=3, refine_landmarks=True) as mesher,
        FaceDetection(MIN_BOX_SCORE, model_selection=1) as detector,
    ):
        for index, path in enumerate(paths):
            image = np.asarray(Image.open(path).convert("RGB"))
            meshes.append(find_subject_mesh(mesher, image, padding))
            image_boxes = find_boxes(detector, image)
            boxes += image_boxes
            box_image_indices += [index] * len(image_boxes)
    mesh_array = np.stack(meshes)
    found = ~np.isnan(mesh_array[:, 0, 0])
    output_path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(
        output_path,
        paths=np.array([path.relative_to(image_directory).as_posix() for path in paths]),
        found=found,
        meshes=mesh_array,
        landmarks=derive_landmarks(mesh_array),
        boxes=np.array(boxes, np.float32),
        box_image_indices=np.array(box_image_indices),
    )
    print(f"{output_path}: labelled {found.sum()} of {len(paths)} images")


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Label a face set with MediaPipe.")
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--padding", type=int, default=0, help="pixels to add around tight crops")
    arguments = parser.parse_args()
    label_directory(arguments.image_directory, arguments.output_path, arguments.padding)


if __name__ == "__main__":
    main()
