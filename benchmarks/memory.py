"""The server's memory over 50,000 mixed requests."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.harness.deployment import Deployment, select_recognized, start_deployment
from benchmarks.harness.frames import SMALL_SIZE, Frame, list_people, render_probes
from benchmarks.harness.load import Request, run_load
from benchmarks.harness.processes import measure_server_memory
from benchmarks.harness.report import format_megabytes, format_table
from benchmarks.harness.requests import RequestFactory, expect_response
from benchmarks.harness.workspace import Workspace

REQUEST_COUNT = 50_000
STEP_COUNT = 5
CONCURRENCY = 4
FRAME_COUNT = 48


def measure_memory(workspace: Workspace) -> str:
    people = list_people(workspace.faces_directory)
    step_count = workspace.scale_count(REQUEST_COUNT // STEP_COUNT)
    visitors = render_probes(people.visitors, FRAME_COUNT, SMALL_SIZE)
    with start_deployment(workspace, "default") as deployment:
        frames = select_recognized(
            render_probes(people.clients, FRAME_COUNT, SMALL_SIZE), deployment
        )
        # Each connection gets whole blocks, so the requests about one client stay in order.
        frames = frames[: len(frames) - len(frames) % CONCURRENCY]
        requests = [
            *create_block(deployment, *pair) for pair in zip(frames, visitors, strict=False)
        ]
        samples = []
        for _ in range(STEP_COUNT):
            run_load(deployment.port, requests, count=step_count, concurrency=CONCURRENCY)
            samples.append(measure_server_memory(deployment.process_id))
    return format_table(
        ("Requests", *(f"{step_count * (step + 1):,}" for step in range(STEP_COUNT))),
        [("PSS", *(format_megabytes(sample.total_pss) for sample in samples))],
    )


def create_block(deployment: Deployment, frame: Frame, visitor: Frame) -> Sequence[Request]:
    """Return requests of every kind, valid and invalid, about one client and one visitor."""
    admin, image = deployment.admin, [("image", frame.data)]
    claim_path, client_path = (
        f"/v1/clients/{frame.client_id}/verify",
        f"/v1/clients/{frame.client_id}",
    )
    # Thresholds depend on which visitors are enrolled at that moment, so any decision is valid.
    answered = expect_response(200)
    truncated_image = [("image", frame.data[: len(frame.data) // 2])]
    return [
        deployment.kiosk.create_request("POST", claim_path, answered, image),
        admin.create_request("POST", claim_path, answered, [("image", visitor.data)]),
        replace(admin, encoding="JSON").create_request("POST", claim_path, answered, image),
        admin.create_request("POST", "/v1/identify", answered, image),
        replace(admin, encoding="raw body").create_detection(frame),
        admin.create_comparison(frame, frame),
        *admin.create_temporary_enrollment(visitor.client_id, [visitor.data], force=True),
        admin.create_request("POST", claim_path, expect_response(422), truncated_image),
        admin.create_request("POST", claim_path, expect_response(422), [("image", b"text")]),
        admin.create_request("POST", "/v1/clients/unknown/verify", expect_response(404), image),
        RequestFactory("wrong-key").create_request("GET", client_path, expect_response(401)),
        admin.create_request("POST", f"{client_path}/unlock", expect_response(204)),
        admin.create_listing("clients", "limit=20", 20),
        admin.create_listing("attempts", "limit=20", 20),
        *(
            admin.create_request("GET", path, answered)
            for path in (client_path, "/v1/model", "/healthz", "/readyz", "/metrics")
        ),
    ]
