"""The geometry of the stored crops and of the network's input."""

# The standard five-point layout, made symmetric. Each axis of the stored crop spans -1 to 1.
CROP_LANDMARKS = ((-0.315, -0.07), (0.315, -0.07), (0, 0.29), (-0.26, 0.657), (0.26, 0.657))
CROP_SIZE = 88

# The input is the part of the crop that leaves out most hair and background.
INPUT_SIZE = 64
INPUT_ZOOM = 0.9
INPUT_CENTER_Y = 0.08


def compute_input_landmarks() -> list[list[float]]:
    """Return the five target landmarks in pixels of the input, with integers at pixel centers."""
    return [
        [
            round((value / INPUT_ZOOM + 1) * INPUT_SIZE / 2 - 0.5, 2)
            for value in (x, y - INPUT_CENTER_Y)
        ]
        for x, y in CROP_LANDMARKS
    ]
