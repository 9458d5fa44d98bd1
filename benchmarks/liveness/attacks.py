"""Presentation attacks, as actors in a session."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.liveness.prints import Medium, render_attack
from faceverify.decision import liveness
from faceverify.decision.head_turn import Evidence, measure_turn
from faceverify.errors import ImageError
from faceverify.features.pose_reader import PoseReader
from faceverify.features.registry import create_extractor
from faceverify.imaging.head_pose import HeadPose
from tests.heads import MAX_REPEAT_COUNT, Actor

# The third field of a NUAA file name. The others were held flat.
NUAA_BENT_CODES = ("02", "04")
FRONT_CANDIDATE_COUNT = 12


@dataclass(frozen=True)
class Replay:
    """The frames of a print, in the order that suits each prompt best."""

    frames: dict[str, list[bytes]]
    parallax: float
    """The most that it shows to both sides, if its landmarks show a turn to both."""

    def create_actor(self) -> Actor:
        remaining: Iterator[bytes] = iter(())
        previous_prompt = None

        def get_frame(prompt: str) -> bytes | None:
            nonlocal remaining, previous_prompt
            if prompt != previous_prompt:
                remaining, previous_prompt = iter(self.frames.get(prompt, ())), prompt
            return next(remaining, None)

        return get_frame


class Planner:
    """An attacker who knows the challenge's code, and measures each frame in advance."""

    def __init__(self) -> None:
        self._face_reader = create_extractor("pixels").reader
        self._pose_reader = PoseReader()

    def read_pose(self, frame: bytes) -> HeadPose | None:
        with suppress(ImageError):
            return self._pose_reader.read_pose(self._face_reader.read_face(frame))[0]
        return None

    def plan_replay(self, frames: Iterable[bytes]) -> Replay:
        poses = {frame: pose for frame in frames if (pose := self.read_pose(frame))}
        offsets = [pose.nose_offset for pose in poses.values()]
        middle = (min(offsets, default=0) + max(offsets, default=0)) / 2
        fronts = sorted(
            (f for f in poses if abs(poses[f].nose_offset) <= liveness.MAX_RELAXED_FRONTAL_OFFSET),
            key=lambda frame: abs(poses[frame].nose_offset - middle),
        )
        replays = (_order_frames(poses, front) for front in fronts[:FRONT_CANDIDATE_COUNT])
        return max(replays, key=lambda replay: replay.parallax, default=Replay({}, 0))

    def simulate_print(self, image: bytes, medium: Medium, seed: int) -> Iterator[bytes]:
        eyes = self._face_reader.describe_faces(image)[0].landmarks[:2]
        pixels = np.asarray(cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR))
        for frame in render_attack(pixels, eyes, medium, seed):
            yield cv2.imencode(".jpg", frame)[1].tobytes()


def _order_frames(poses: dict[bytes, HeadPose], front_frame: bytes) -> Replay:
    front = poses[front_frame].create_view()
    frames = {"face_camera": [front_frame] * MAX_REPEAT_COUNT}
    turn_parallaxes = []
    for prompt, sign in (("turn_left", 1), ("turn_right", -1)):
        turns = {f: turn for f, pose in poses.items() if (turn := measure_turn(front, pose, sign))}
        frames[prompt] = sorted(turns, key=lambda frame: turns[frame].offset)
        is_turned = any(Evidence.OFFSET in turn.evidence for turn in turns.values())
        parallax = max((turn.trusted_parallax for turn in turns.values()), default=0)
        turn_parallaxes.append(parallax if is_turned else 0)
    return Replay(frames, min(turn_parallaxes))


def list_nuaa_sequences(directory: Path) -> Iterator[tuple[Medium, list[Path]]]:
    """Yield each recording in NUAA's ImposterRaw `directory`."""
    sequences = defaultdict(list)
    for path in sorted(directory.glob("*/*.jpg")):
        sequences[tuple(path.name.split("_")[:4])].append(path)
    for (_, _, code, _), paths in sequences.items():
        yield "bent print" if code in NUAA_BENT_CODES else "flat print", paths


def loop_video(frames: Sequence[bytes], first_index: int) -> Actor:
    """Return an actor that ignores the prompts."""
    remaining = itertools.islice(itertools.cycle(frames), first_index, None)
    return lambda _: next(remaining)
