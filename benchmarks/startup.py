"""The time until a command has printed its help, and until the server answers."""

import compileall
import statistics
from pathlib import Path
from time import perf_counter

from benchmarks.harness.deployment import serve_deployment, start_deployment
from benchmarks.harness.load import Request, run_load
from benchmarks.harness.processes import run_command
from benchmarks.harness.report import format_duration, format_table
from benchmarks.harness.requests import encode_request, expect_response
from benchmarks.harness.workspace import REPOSITORY_DIRECTORY, Workspace

HELP_RUN_COUNT = 15
SERVE_RUN_COUNT = 5


def measure_startup(workspace: Workspace) -> str:
    directory = workspace.temporary_directory
    # An installed package has bytecode, but a checkout may not.
    compileall.compile_dir(REPOSITORY_DIRECTORY / "app", quiet=1)
    with start_deployment(workspace, "enrolled") as deployment:
        environment = deployment.server.environment
    runs = range(workspace.scale_count(SERVE_RUN_COUNT))
    help_seconds = [run_command(["--help"], environment).seconds for _ in range(HELP_RUN_COUNT)]
    first_seconds = [time_until_ready(directory / f"new-{run}") for run in runs]
    restart_seconds = [time_until_ready(directory / "enrolled") for _ in runs]
    rows = [
        (label, format_duration(statistics.median(samples)))
        for label, samples in (
            ("`faceverify --help`", help_seconds),
            ("`serve` until ready, first start", first_seconds),
            ("`serve` until ready, with 100 clients", restart_seconds),
        )
    ]
    return format_table(("Command", "Median"), rows)


def time_until_ready(directory: Path) -> float:
    """Return the seconds from the start of the process to a 200 from /readyz."""
    request = Request(encode_request("GET", "/readyz", {}, None), expect_response(200))
    start_time = perf_counter()
    with serve_deployment(directory) as deployment:
        run_load(deployment.port, [request])
        return perf_counter() - start_time
