"""A claim with the features that add work to it, beside a plain claim on the same frames."""

import statistics
from collections import defaultdict

from benchmarks.harness.cameras import load_cameras, remove_person
from benchmarks.harness.deployment import enroll_cameras, select_usable, start_deployment
from benchmarks.harness.load import run_load
from benchmarks.harness.report import format_table
from benchmarks.harness.requests import RequestFactory
from benchmarks.harness.workspace import Workspace
from tests.receiver import start_receiver

ROUND_COUNT = 10
PLAIN_CLAIM = "A plain claim"


def measure_variants(workspace: Workspace) -> str:
    columns = {f"`{model}`": time_variants(workspace, model) for model in ("default", "sface")}
    rows = [
        (name, *(f"{column[name] / column[PLAIN_CLAIM]:.2f}×" for column in columns.values()))
        for name in next(iter(columns.values()))
        if name != PLAIN_CLAIM
    ]
    return format_table(("Latency ÷ a plain claim's", *columns), rows)


def time_variants(workspace: Workspace, model: str) -> dict[str, float]:
    """Return the median seconds of each variant, measured in alternation."""
    camera = load_cameras(workspace.faces_directory)[0]
    with (
        start_receiver() as receiver,
        start_deployment(workspace, f"{model}-plain", model) as plain,
        start_deployment(workspace, f"{model}-site", model, **receiver.settings) as site,
    ):
        key = site.server.create_key("door", "verify,enroll", "--groups", "north")  # type: ignore[no-untyped-call]
        door = RequestFactory(key)
        enroll_cameras(plain, [camera])
        # A key with groups enrolls into them.
        enrollments = [door.create_enrollment(*item) for item in camera.references.items()]
        select_usable(enrollments, site.port, lambda request: request)
        frames = select_usable(camera.probes, plain.port, plain.kiosk.create_claim)
        frames = select_usable(frames, site.port, door.create_claim)
        empty_frames = select_usable(
            [*map(remove_person, frames)], plain.port, plain.kiosk.create_faceless_claim
        )
        variants = {
            PLAIN_CLAIM: (plain, [*map(plain.kiosk.create_claim, frames)]),
            "With groups and webhooks": (site, [*map(door.create_claim, frames)]),
            "With no face": (plain, [*map(plain.kiosk.create_faceless_claim, empty_frames)]),
        }
        latencies = defaultdict[str, list[float]](list)
        for _ in range(workspace.scale_count(ROUND_COUNT)):
            for name, (deployment, requests) in variants.items():
                latencies[name] += run_load(deployment.port, requests).latencies
    return {name: statistics.median(values) for name, values in latencies.items()}
