"""People of Pointing'04 who turn their heads, as actors in a liveness session.

An actor maps the current prompt to the next frame, or to None when it gives up.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import cv2
import numpy as np

type Actor = Callable[[str], bytes | None]
type Head = Mapping[int, bytes]
"""Frames by pan in degrees. A negative pan is the person's left."""

PAN_SIGNS = {"face_camera": 0, "turn_left": -1, "turn_right": 1}
STILL_STEP = 15
VIDEO_STEP = 5
MAX_REPEAT_COUNT = 16


@cache
def read_stills(faces_directory: Path, person: int, series: int = 1, tilt: int = 0) -> Head:
    directory = faces_directory / "pointing04" / f"{person:02}"
    return {
        pan: (directory / f"series{series}_tilt{tilt:+}_pan{pan:+}.jpg").read_bytes()
        for pan in range(-30, 31, STILL_STEP)
    }


def interpolate_stills(stills: Head, max_pan: int = 25) -> Head:
    """Return a frame every 5°, by warping the nearest still along the optical flow to the next."""
    images = {
        pan: np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
        for pan, data in stills.items()
    }
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    grid = np.stack(np.indices(images[0].shape[:2], np.float32)[::-1], axis=2).copy()
    frames = {}
    for pan in range(-max_pan, max_pan + 1, VIDEO_STEP):
        nearest = STILL_STEP * round(pan / STILL_STEP)
        if pan == nearest:
            frames[pan] = stills[pan]
            continue
        other = nearest + int(math.copysign(STILL_STEP, pan - nearest))
        source, target = (cv2.cvtColor(images[p], cv2.COLOR_BGR2GRAY) for p in (nearest, other))
        flow = estimator.calc(source, target, grid * 0) * abs(pan - nearest) / STILL_STEP
        warped = cv2.remap(images[nearest], *cv2.split(grid - flow), cv2.INTER_LINEAR)  # type: ignore[call-overload]
        frames[pan] = cv2.imencode(".jpg", warped)[1].tobytes()
    return frames


def follow_prompts(head: Head, reaction_frame_count: int = 0) -> Actor:
    """Return an actor that moves by one frame of `head` at a time toward the prompted pose."""
    pans, prompts = sorted(head), ["face_camera"] * reaction_frame_count
    index = pans.index(0)

    def get_frame(prompt: str) -> bytes | None:
        nonlocal index
        if prompts[-MAX_REPEAT_COUNT:] == [prompt] * MAX_REPEAT_COUNT:
            return None
        prompts.append(prompt)
        target_pan = PAN_SIGNS[prompts[-1 - reaction_frame_count]] * pans[-1]
        index += int(np.sign(target_pan - pans[index]))
        return head[pans[index]]

    return get_frame
