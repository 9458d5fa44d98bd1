"""A faceverify server with its default settings and 100 enrolled clients."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

from benchmarks.harness.cameras import Camera
from benchmarks.harness.frames import (
    CLIENT_COUNT,
    REFERENCE_COUNT,
    SMALL_SIZE,
    Frame,
    list_people,
    render_frame,
)
from benchmarks.harness.load import Request, check_responses
from benchmarks.harness.population import add_synthetic_clients
from benchmarks.harness.requests import RequestFactory
from benchmarks.harness.workspace import Workspace
from faceverify.settings import Settings
from tests.server import Server, start_server

MIN_USABLE_FRACTION = 0.5
REFERENCE_SEED_OFFSET = 10**6


@dataclass(frozen=True)
class Deployment:
    server: Server
    settings: Settings

    @property
    def port(self) -> int:
        return int(self.server.port)

    @property
    def process_id(self) -> int:
        return self.server.process.pid

    @property
    def admin(self) -> RequestFactory:
        return RequestFactory(self.server.admin_key)

    @cached_property
    def kiosk(self) -> RequestFactory:
        """A key with the `verify` scope. Unlike the admin key, it costs a database lookup."""
        return RequestFactory(self.server.create_key("kiosk", "verify"))  # type: ignore[no-untyped-call]


@contextmanager
def serve_deployment(directory: Path, **settings: str | Path | None) -> Iterator[Deployment]:
    """Run `faceverify serve` on `directory`, with the worker count that it chooses."""
    with start_server(directory, workers=None, **settings) as server:
        yield Deployment(
            server, Settings.model_validate({"data_dir": directory / "data"} | settings)
        )


@contextmanager
def start_deployment(
    workspace: Workspace, name: str, model: str = "default", **settings: str | None
) -> Iterator[Deployment]:
    """Serve a new deployment `name`, and enroll its clients."""
    directory = workspace.temporary_directory / name
    weights = workspace.fetch_weights() if model == "sface" else None
    with serve_deployment(directory, model=model, model_dir=weights, **settings) as deployment:
        enrollments: list[Request] = []
        for client_id, paths in list_people(workspace.faces_directory).clients.items():
            first_seed = REFERENCE_SEED_OFFSET + REFERENCE_COUNT * len(enrollments)
            images = [
                render_frame(path, SMALL_SIZE, seed)
                for seed, path in enumerate(paths[:REFERENCE_COUNT], first_seed)
            ]
            enrollments.append(deployment.admin.create_enrollment(client_id, images, force=True))
        select_usable(enrollments, deployment.port, lambda request: request)
        # These replace the few people whose references were refused.
        add_synthetic_clients(deployment.settings, CLIENT_COUNT)
        yield deployment


def enroll_cameras(deployment: Deployment, cameras: Sequence[Camera]) -> None:
    enrollments = [
        deployment.admin.create_enrollment(client_id, images, force=True)
        for camera in cameras
        for client_id, images in camera.references.items()
    ]
    select_usable(enrollments, deployment.port, lambda request: request)


def select_usable[T](
    items: Sequence[T], port: int, create_request: Callable[[T], Request]
) -> list[T]:
    """Return the items whose request gets the expected response.

    Every model falsely rejects a few frames. Timed runs omit them, so that any unexpected
    response there is an error.
    """
    usable = list(compress(items, check_responses(port, map(create_request, items))))
    if len(usable) < MIN_USABLE_FRACTION * len(items):
        raise RuntimeError(f"Only {len(usable)} of {len(items)} inputs got the expected response.")
    return usable


def select_recognized(frames: Sequence[Frame], deployment: Deployment) -> list[Frame]:
    """Return the frames that are verified, and whose client `identify` ranks first."""
    frames = select_usable(frames, deployment.port, deployment.admin.create_claim)
    return select_usable(frames, deployment.port, deployment.admin.create_identification)


def select_enrollable(frames: Sequence[Frame], deployment: Deployment) -> list[Frame]:
    """Return the frames of visitors whom the duplicate check lets in, and leave none enrolled."""
    admin = deployment.admin
    usable = []
    for frame in frames:
        requests = admin.create_temporary_enrollment(frame.client_id, [frame.data])
        if all(check_responses(deployment.port, requests)):
            usable.append(frame)
    return usable
