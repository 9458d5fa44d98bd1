"""The five landmarks as combinations of MediaPipe face mesh vertices."""

import numpy as np
from numpy.typing import NDArray

VERTEX_COUNT = 478
# Image-left eye, image-right eye, nose tip, image-left and image-right mouth corner. An eye center
# is the midpoint of the eye's corners, which gaze and blinking do not move.
LANDMARK_VERTICES = ((33, 133), (362, 263), (1, 4), (61, 61), (291, 291))


def derive_landmarks(meshes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the (..., 5, 2) landmarks of (..., 478, 3) `meshes`."""
    return meshes[..., np.array(LANDMARK_VERTICES), :2].mean(axis=-2)
