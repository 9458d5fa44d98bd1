"""Measure how often real people and attacks pass the liveness challenge, through HTTP.

    FACEVERIFY_FACES=DIRECTORY python -m benchmarks.liveness [MODEL]… [--nuaa NUAA/ImposterRaw]

The last column is for setting MIN_TURN_PARALLAX. The turns are random, so counts may vary.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness.report import format_duration, format_table
from benchmarks.liveness.scenarios import (
    FRAMES_PER_SECOND,
    VIDEO_ROW,
    Scenarios,
    create_head_scenarios,
    plan_replays,
)
from tests.heads import Actor
from tests.server import Server, start_server
from tests.sessions import start_session


def run_sessions(server: Server, name: str, actors: list[Callable[[], Actor]]) -> list[int]:
    """Return the frame count of each session that passes the challenge."""
    frame_counts = []
    for index, create_actor in enumerate(actors):
        # A key each, since abandoned sessions count against a key's pending sessions.
        body = {"name": f"{name} {index}", "scopes": ["identify"], "max_failures_per_minute": 0}
        key = server.client.post("/v1/keys", json=body).raise_for_status().json()["key"]
        session = start_session(server, "identify", key=key)
        # Nobody is enrolled, so only a passed challenge leads to this reason.
        if session.run_actor(create_actor())["reason"] == "unmatched":
            frame_counts.append(len(session.responses))
    return frame_counts


def compare_cpu_times(server: Server, actors: list[Callable[[], Actor]]) -> str:
    """Send each frame of `verify` sessions again as a claim, and compare the server's CPU time."""
    # With one worker, the server is one process.
    worker = psutil.Process(server.process.pid)
    frames: list[bytes] = []
    seconds = np.zeros(2)
    for create_actor in actors:
        actor = create_actor()
        server.enroll_client("client", [create_actor()("face_camera")], force=True, replace=True)  # type: ignore[no-untyped-call]
        start_index, times = len(frames), [sum(worker.cpu_times()[:2])]
        session = start_session(server, "verify", "client")
        while session.prompt and (frame := actor(session.prompt)):
            session.send_frame(frame)
            frames.append(frame)
        times.append(sum(worker.cpu_times()[:2]))
        for frame in frames[start_index:]:
            server.verify_claim("client", frame)  # type: ignore[no-untyped-call]
        seconds += np.diff([*times, sum(worker.cpu_times()[:2])])
    frame_time, claim_time = map(format_duration, (seconds / len(frames)).tolist())
    return f"{frame_time}, {claim_time}"


def measure_model(model: str, scenarios: Scenarios) -> dict[str, str]:
    weights, cells = os.environ.get("FACEVERIFY_TEST_WEIGHTS"), {}
    with (
        tempfile.TemporaryDirectory() as directory,
        start_server(directory, model=model, model_dir=weights, max_failed_attempts=0) as server,
    ):
        frame_counts = {name: run_sessions(server, name, scenarios[name]) for name in scenarios}
        for name, counts in frame_counts.items():
            cells[name] = f"{len(counts)} of {len(scenarios[name])}"
        seconds = np.percentile(frame_counts[VIDEO_ROW], (50, 90, 100)) / FRAMES_PER_SECOND
        cells["Seconds of video: median, 90th percentile, longest"] = ", ".join(
            f"{value:.1f}" for value in seconds
        )
        cpu_times = compare_cpu_times(server, scenarios[VIDEO_ROW][::8])
    return cells | {"CPU time of a frame, and of a claim": cpu_times}


def run_benchmark() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.liveness", description=__doc__)
    parser.add_argument("models", nargs="*", default=["default", "sface"])
    parser.add_argument("--nuaa", type=Path, help="the whole set's ImposterRaw directory")
    parser.add_argument("--seed", type=int, default=1000, help="seeds under 1000 set the limits")
    arguments = parser.parse_args()
    faces_directory = Path(os.environ.get("FACEVERIFY_FACES", ""))
    if not (faces_directory / "pointing04").is_dir():
        parser.error("Set FACEVERIFY_FACES to a directory that holds pointing04.")
    scenarios, parallaxes = create_head_scenarios(faces_directory), defaultdict[str, str](str)
    for name, replays in plan_replays(faces_directory, arguments.nuaa, arguments.seed).items():
        scenarios[name] = [replay.create_actor for replay in replays]
        highest = sorted((replay.parallax for replay in replays), reverse=True)[:3]
        parallaxes[name] = ", ".join(f"{parallax:.3f}" for parallax in highest)
    columns = [measure_model(model, scenarios) for model in arguments.models]
    rows = ([name, *(cells[name] for cells in columns), parallaxes[name]] for name in columns[0])
    print(format_table(["Sessions that pass", *arguments.models, "Highest parallaxes"], rows))


if __name__ == "__main__":
    run_benchmark()
