"""Where the time of a claim goes."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from time import perf_counter

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.harness.cameras import load_cameras
from benchmarks.harness.deployment import (
    Deployment,
    enroll_cameras,
    select_recognized,
    start_deployment,
)
from benchmarks.harness.frames import LARGE_SIZE, Frame, list_people, render_probes
from benchmarks.harness.load import run_load
from benchmarks.harness.report import format_duration, format_table
from benchmarks.harness.workspace import Workspace
from faceverify.administration.startup import open_service
from faceverify.imaging.source import ImageSource
from faceverify.service.api_keys import authenticate_key
from faceverify.service.state import Service
from faceverify.service.timing import collect_stages
from faceverify.service.verification import verify_claim

LARGE_FRAME_COUNT = 10
# Several, so that a drift in the machine's speed affects both sides of a subtraction alike.
BATCH_COUNT = 10

type Samples = defaultdict[str, list[float]]


def measure_stages(workspace: Workspace) -> str:
    clients = list_people(workspace.faces_directory).clients
    camera = load_cameras(workspace.faces_directory)[0]
    inputs = {
        "640×480": camera.probes,
        "12 MP": render_probes(clients, LARGE_FRAME_COUNT, LARGE_SIZE),
    }
    columns = {}
    for model in ("default", "sface"):
        with (
            start_deployment(workspace, model, model) as deployment,
            (service := open_service(deployment.settings)).store,
            threadpool_limits(1),
        ):
            # As in a worker.
            cv2.setNumThreads(service.model.extractor.max_thread_count)
            enroll_cameras(deployment, [camera])
            for label, probes in inputs.items():
                frames = select_recognized(probes, deployment)
                frames *= workspace.scale_count(2)
                columns[f"`{model}`, {label}"] = time_stages(deployment, service, frames)
    rows = [
        (stage, *(format_duration(column[stage]) for column in columns.values()))
        for stage in next(iter(columns.values()))
    ]
    return format_table(("Stage", *columns), rows)


def time_stages(
    deployment: Deployment, service: Service, frames: Sequence[Frame]
) -> dict[str, float]:
    """Return the median seconds of each stage. The server's share is found by subtraction."""
    samples: Samples = defaultdict(list)
    for batch in batched(frames, max(1, len(frames) // BATCH_COUNT), strict=False):
        for frame in batch:
            time_image_stages(service, frame, samples)
        for frame in batch:
            time_service_stages(service, deployment.kiosk.key, frame, samples)
        claims = [deployment.kiosk.create_claim(frame) for frame in batch]
        samples["request"] += run_load(deployment.port, claims).latencies
    for name, whole, part in (
        ("http", "request", "service"),
        ("detection", "reading", "decoding"),
        ("quality", "probe", "features"),
    ):
        samples[name] = [a - b for a, b in zip(samples[whole], samples[part], strict=True)]
    median = {name: statistics.median(values) for name, values in samples.items()}
    return {
        "Decoding": median["decoding"],
        "Detection and landmarks": median["detection"],
        "Alignment and embedding": median["features"],
        "Quality and projection": median["quality"],
        "Decryption, thresholds and decision": median["decision"],
        "Database: key, references, lockout and log": median["database"] + median["key"],
        "HTTP: upload, routing, metrics and log line": median["http"],
    }


def time_image_stages(service: Service, frame: Frame, samples: Samples) -> None:
    extractor = service.model.extractor
    with record_time(samples["decoding"]):
        ImageSource(frame.data, color=extractor.reader.color)
    with record_time(samples["reading"]):
        face = extractor.reader.read_face(frame.data)
    with record_time(samples["features"]):
        extractor.extract_features(face)
    with record_time(samples["probe"]):
        service.model.create_face_probe(face)


def time_service_stages(service: Service, key: str, frame: Frame, samples: Samples) -> None:
    with collect_stages() as stage_seconds, record_time(samples["service"]):
        with record_time(samples["key"]):
            principal = authenticate_key(service, key)
        result = verify_claim(service, principal, frame.client_id, frame.data)
    if not result.verified:
        raise RuntimeError(f"The claim of client_id {frame.client_id!r} was rejected.")
    for stage, seconds in stage_seconds.items():
        samples[stage].append(seconds)


@contextmanager
def record_time(durations: list[float]) -> Iterator[None]:
    start_time = perf_counter()
    yield
    durations.append(perf_counter() - start_time)
