"""The same requests with 100 and with 100,000 clients, on SQLite and on PostgreSQL."""

import os
import secrets
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from benchmarks.harness.deployment import (
    Deployment,
    select_enrollable,
    select_recognized,
    start_deployment,
)
from benchmarks.harness.frames import CLIENT_COUNT, SMALL_SIZE, Frame, list_people, render_probes
from benchmarks.harness.load import Request, run_load
from benchmarks.harness.population import add_synthetic_clients, create_postgres_database
from benchmarks.harness.processes import measure_server_memory
from benchmarks.harness.report import format_megabytes, format_table
from benchmarks.harness.requests import expect_response
from benchmarks.harness.workspace import Workspace

POSTGRES_VARIABLE = "FACEVERIFY_TEST_POSTGRES_URL"
LARGE_CLIENT_COUNT = 100_000
FRAME_COUNT = 60
VISITOR_COUNT = 12
ROUND_COUNT = 5

CLAIM = "Claim"
IDENTIFY = "`identify`, `limit=5`"
FIRST_IDENTIFY = "First `identify` of a worker"
ENROLL = "Enrollment of one image"
FORCED_ENROLL = "The same without the duplicate check"

type Column = dict[str, float]


def measure_scale(workspace: Workspace) -> str:
    large_count = max(CLIENT_COUNT, workspace.scale_count(LARGE_CLIENT_COUNT))
    databases = {"SQLite": None} | (
        {"PostgreSQL": url} if (url := os.environ.get(POSTGRES_VARIABLE)) else {}
    )
    columns: dict[str, Column] = {}
    memory: list[str] = []
    for name, server_url in databases.items():
        with (
            start_on_database(workspace, f"{name}-small", server_url) as small,
            start_on_database(workspace, f"{name}-large", server_url) as large,
        ):
            add_synthetic_clients(large.settings, large_count)
            few, many = time_operations(workspace, (small, large))
            memory += [
                format_megabytes(measure_server_memory(deployment.process_id).worker_rss)
                for deployment in (small, large)
            ]
        columns |= {f"{name}, {CLIENT_COUNT}": few, f"{name}, {large_count:,}": many}
    claim_seconds = columns[f"SQLite, {CLIENT_COUNT}"][CLAIM]
    rows = [
        (operation, *(f"{column[operation] / claim_seconds:.1f}" for column in columns.values()))
        for operation in few
    ]
    sections = [format_table(("Clients", *columns), [*rows, ("RSS of a worker", *memory)])]
    if "PostgreSQL" not in databases:
        sections.append(f"PostgreSQL was not measured: {POSTGRES_VARIABLE} is not set.")
    return "\n\n".join(sections)


@contextmanager
def start_on_database(
    workspace: Workspace, name: str, server_url: str | None
) -> Iterator[Deployment]:
    """Serve a new database on the PostgreSQL server `server_url`, or else on SQLite."""
    with ExitStack() as stack:
        settings = {}
        if server_url:
            settings["database_url"] = stack.enter_context(create_postgres_database(server_url))
            settings |= {key: secrets.token_urlsafe() for key in ("admin_key", "encryption_key")}
        yield stack.enter_context(start_deployment(workspace, name, **settings))


def time_operations(workspace: Workspace, deployments: Sequence[Deployment]) -> list[Column]:
    """Return each deployment's median seconds by operation, measured in alternation."""
    people = list_people(workspace.faces_directory)
    frames = render_probes(people.clients, FRAME_COUNT, SMALL_SIZE)
    visitors = render_probes(people.visitors, VISITOR_COUNT, SMALL_SIZE)
    samples: list[defaultdict[str, list[float]]] = [defaultdict(list) for _ in deployments]
    for deployment, own in zip(deployments, samples, strict=True):
        image = [("image", frames[0].data)]
        request = deployment.admin.create_request(
            "POST", "/v1/identify", expect_response(200), image
        )
        # Several connections, so that every worker loads its index.
        first = run_load(deployment.port, [request] * 8, concurrency=4)
        own[FIRST_IDENTIFY].append(max(first.latencies))
        frames = select_recognized(frames, deployment)
        visitors = select_enrollable(visitors, deployment)
    operations = [create_operations(deployment, frames, visitors) for deployment in deployments]
    for _ in range(workspace.scale_count(ROUND_COUNT)):
        for name in operations[0]:
            for deployment, requests, own in zip(deployments, operations, samples, strict=True):
                own[name] += run_load(deployment.port, requests[name]).latencies
    names = [*operations[0], FIRST_IDENTIFY]
    return [{name: statistics.median(own[name]) for name in names} for own in samples]


def create_operations(
    deployment: Deployment, frames: Sequence[Frame], visitors: Sequence[Frame]
) -> dict[str, list[Request]]:
    admin = deployment.admin

    def create_enrollments(*, force: bool) -> list[Request]:
        return [
            *admin.create_temporary_enrollment(frame.client_id, [frame.data], force=force)
            for frame in visitors
        ]

    page = admin.create_listing("clients", f"limit={CLIENT_COUNT}", CLIENT_COUNT)
    search = f"search={frames[0].client_id}"
    return {
        CLAIM: [deployment.kiosk.create_claim(frame) for frame in frames],
        IDENTIFY: [admin.create_identification(frame) for frame in frames[::3]],
        ENROLL: create_enrollments(force=False),
        FORCED_ENROLL: create_enrollments(force=True),
        f"Client list, a page of {CLIENT_COUNT}": [page] * 5,
        "Client list, a search": [admin.create_listing("clients", search, 1)] * 5,
    }
