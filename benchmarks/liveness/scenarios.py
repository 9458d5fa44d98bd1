"""The presentations of the benchmark, by the name of their row."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.liveness.attacks import Planner, Replay, list_nuaa_sequences, loop_video
from benchmarks.liveness.prints import Medium
from faceverify.decision.liveness import TURN_SEQUENCES
from tests.heads import Actor, Head, follow_prompts, interpolate_stills, read_stills

type Scenarios = dict[str, list[Callable[[], Actor]]]

FRAMES_PER_SECOND = 10
REACTION_FRAME_COUNT = 4
VIDEO_ROW = "Real people, interpolated video to 25°"
RECORDINGS = tuple(itertools.product(range(1, 16), (1, 2)))
PRINT_COUNTS: dict[Medium, int] = {"flat print": 20, "screen": 20, "bent print": 300}


def create_head_scenarios(faces_directory: Path) -> Scenarios:
    heads = [read_stills(faces_directory, *recording) for recording in RECORDINGS]
    videos = list(map(interpolate_stills, heads))
    tilted = [
        read_stills(faces_directory, *r, tilt) for r in RECORDINGS[1::2] for tilt in (-15, 15)
    ]
    swings = [_record_turns(video, "LR") for video in videos]
    generator = np.random.default_rng(0)
    return {
        VIDEO_ROW: [partial(follow_prompts, video, REACTION_FRAME_COUNT) for video in videos],
        "Real people, stills at 15° and 30°": [partial(follow_prompts, head) for head in heads],
        "The same, looking 15° up or down": [partial(follow_prompts, head) for head in tilted],
        "A print, and an impostor's own turns": [
            partial(follow_prompts, {**impostor, 0: victim[0]})
            for index, victim in enumerate(heads)
            for impostor in (heads[index - 2], heads[index - 4], heads[index - 6])
        ],
        "Three stills, swapped": [
            partial(follow_prompts, {pan: head[pan] for pan in (-30, 0, 30)}) for head in heads
        ],
        "A looped video, side to side": [
            partial(loop_video, swing, int(generator.integers(len(swing)))) for swing in swings
        ],
        "A looped video of an earlier session": [
            partial(loop_video, _record_turns(video, turns), 0)
            for video, turns in zip(videos, itertools.cycle(TURN_SEQUENCES))
        ],
    }


def plan_replays(
    faces_directory: Path, nuaa_directory: Path | None, seed: int
) -> dict[str, list[Replay]]:
    planner, replays = Planner(), defaultdict(list)
    for medium, paths in list_nuaa_sequences(nuaa_directory) if nuaa_directory else ():
        replays[f"NUAA, {medium}s"].append(planner.plan_replay(map(Path.read_bytes, paths)))
    for medium, count in PRINT_COUNTS.items():
        for index in range(count):
            image = read_stills(faces_directory, *RECORDINGS[index % len(RECORDINGS)])[0]
            frames = planner.simulate_print(image, medium, seed + index)
            replays[f"Simulated {medium}s"].append(planner.plan_replay(frames))
    return replays


def _record_turns(video: Head, turns: str) -> list[bytes]:
    """Return the frames of someone who pauses at the front before each turn."""
    magnitudes = (0, 0, 5, 10, 15, 20, 25, 20, 15, 10, 5)
    return [video[-pan if turn == "L" else pan] for turn in turns for pan in magnitudes]
