"""A whole claim in faceverify against an embedding alone in DeepFace, on the same frames."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import deepface
from benchmarks.harness.cameras import load_cameras
from benchmarks.harness.deployment import enroll_cameras, select_usable, start_deployment
from benchmarks.harness.frames import LARGE_SIZE, Frame, list_people, render_probes
from benchmarks.harness.load import LoadResult, Request, run_load
from benchmarks.harness.processes import measure_server_memory
from benchmarks.harness.report import format_duration, format_megabytes, format_table
from benchmarks.harness.workspace import Workspace

MODELS = ("default", "sface")
LARGE_FRAME_COUNT = 10
ROUND_COUNT = 5
ROUND_SECONDS = 1.5
MAX_ROUND_REQUEST_COUNT = 20_000
CONCURRENCY = 8

type Row = tuple[str, ...]


@dataclass(frozen=True)
class Contender:
    name: str
    port: int
    process_id: int
    create_request: Callable[[Frame], Request]


def measure_peer(workspace: Workspace) -> str:
    deepface_directory = deepface.install_deepface(workspace)
    cameras = load_cameras(workspace.faces_directory)
    seconds = ROUND_SECONDS * workspace.size_factor
    rows: list[Row] = []
    inputs = []
    with ExitStack() as stack:
        contenders = []
        for model in MODELS:
            ours = stack.enter_context(start_deployment(workspace, model, model))
            enroll_cameras(ours, cameras)
            contenders.append(Contender(model, ours.port, ours.process_id, ours.kiosk.create_claim))
        for name, variables in deepface.THREAD_SETTINGS.items():
            peer = stack.enter_context(deepface.start_deepface(deepface_directory, variables))
            contenders.append(
                Contender(name, peer.port, peer.process_id, deepface.create_representation)
            )
        for camera in cameras:
            frames = select_frames(camera.probes, contenders)
            inputs.append(describe_frames(frames, len(camera.probes)))
            rows += measure_camera(camera.label, contenders, frames, seconds)
        memory = {
            each.name: measure_server_memory(each.process_id).total_pss for each in contenders
        }
        clients = list_people(workspace.faces_directory).clients
        frames = select_frames(render_probes(clients, LARGE_FRAME_COUNT, LARGE_SIZE), contenders)
        inputs.append(describe_frames(frames, LARGE_FRAME_COUNT))
        rounds = run_rounds(contenders, frames, seconds, 1)
        rows.append(format_row("Generated, 12 MP: latency", get_latencies(rounds), format_duration))
    rows.append(format_row("Memory (PSS), two workers", memory, format_megabytes))
    table = format_table(("", *(f"`{model}`" for model in MODELS), "DeepFace"), rows)
    version = deepface.read_deepface_version(deepface_directory)
    return f"{table}\n\nDeepFace {version}. Frames that every server accepted: {'; '.join(inputs)}."


def measure_camera(
    label: str, contenders: Sequence[Contender], frames: Sequence[Frame], seconds: float
) -> Iterator[Row]:
    for contender in contenders:
        # Every worker and thread loads its networks before the timed rounds.
        run_load(contender.port, [*map(contender.create_request, frames)], concurrency=CONCURRENCY)
    serial = run_rounds(contenders, frames, seconds, 1)
    yield format_row(f"{label}: latency", get_latencies(serial), format_duration)
    concurrent = run_rounds(contenders, frames, seconds, CONCURRENCY)
    intervals = {
        name: 1 / statistics.median(result.throughput for result in results)
        for name, results in concurrent.items()
    }
    yield format_row(f"{label}: throughput", intervals, lambda interval: f"{1 / interval:.0f}/s")
    tail_latencies = {
        name: float(np.percentile([*(*result.latencies for result in results)], 99))
        for name, results in concurrent.items()
    }
    yield format_row(f"{label}: p99 at that load", tail_latencies, format_duration)


def select_frames(frames: list[Frame], contenders: Sequence[Contender]) -> list[Frame]:
    """Return the frames that faceverify verifies and in which DeepFace finds the face."""
    # DeepFace's two thread settings give the same results.
    for contender in contenders[:-1]:
        print(f"peer: checking {len(frames)} frames on {contender.name}", file=sys.stderr)
        frames = select_usable(frames, contender.port, contender.create_request)
    return frames


def run_rounds(
    contenders: Sequence[Contender], frames: Sequence[Frame], seconds: float, concurrency: int
) -> dict[str, list[LoadResult]]:
    """Load the servers in turn, so that a drift in the machine's speed affects all alike."""
    print(f"peer: {len(frames)} frames, concurrency {concurrency}", file=sys.stderr)
    requests = {each: [*map(each.create_request, frames)] for each in contenders}
    results = defaultdict(list)
    for round_index in range(ROUND_COUNT):
        offset = len(frames) * round_index // ROUND_COUNT
        for contender, own in requests.items():
            results[contender.name].append(
                run_load(
                    contender.port,
                    own[offset:] + own[:offset],
                    count=MAX_ROUND_REQUEST_COUNT,
                    seconds=seconds,
                    concurrency=concurrency,
                )
            )
    return results


def get_latencies(rounds: dict[str, list[LoadResult]]) -> dict[str, float]:
    return {
        name: statistics.median(result.median_latency for result in results)
        for name, results in rounds.items()
    }


def describe_frames(frames: Sequence[Frame], offered_count: int) -> str:
    kilobytes = statistics.mean(len(frame.data) for frame in frames) / 1000
    return f"{len(frames)} of {offered_count}, of {kilobytes:,.0f} kB"


def format_row(label: str, costs: Mapping[str, float], format_cost: Callable[[float], str]) -> Row:
    """Compare each model's cost with the lower of DeepFace's two."""
    peer_cost = min(costs[name] for name in deepface.THREAD_SETTINGS)
    cells = [f"{format_cost(costs[name])} ({peer_cost / costs[name]:.1f}×)" for name in MODELS]
    return label, *cells, format_cost(peer_cost)
