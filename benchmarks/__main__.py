"""Measure faceverify, beside its peers, and print the tables of docs/performance.md."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.commands import measure_commands
from benchmarks.harness.cameras import CAMERA_SETS
from benchmarks.harness.report import describe_machine, replace_section
from benchmarks.harness.workspace import REPOSITORY_DIRECTORY, Workspace
from benchmarks.interfaces import measure_interfaces
from benchmarks.memory import measure_memory
from benchmarks.peer import measure_peer
from benchmarks.scale import measure_scale
from benchmarks.stages import measure_stages
from benchmarks.startup import measure_startup
from benchmarks.variants import measure_variants

DOCUMENT_PATH = REPOSITORY_DIRECTORY / "docs" / "performance.md"
FACE_SETS = ("essex94", "lfw-train", *CAMERA_SETS)


def measure_nmf(workspace: Workspace) -> str:
    environment = os.environ | {"FACEVERIFY_FACES": str(workspace.faces_directory)}
    command = [sys.executable, "-m", "benchmarks.nmf"]
    return subprocess.check_output(command, env=environment, text=True).strip()


PARTS: dict[str, Callable[[Workspace], str]] = {
    "peer": measure_peer,
    "stages": measure_stages,
    "variants": measure_variants,
    "startup": measure_startup,
    "scale": measure_scale,
    "interfaces": measure_interfaces,
    "commands": measure_commands,
    "memory": measure_memory,
    "nmf": measure_nmf,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="default: all")
    parser.add_argument(
        "--size-factor",
        type=float,
        default=1.0,
        help="multiplies durations, request counts and dataset sizes; 0.1 is a trial run",
    )
    parser.add_argument(
        "--cache-directory",
        type=Path,
        default=user_cache_path("faceverify-benchmarks"),
        help="holds DeepFace's environment and the SFace weights (default: %(default)s)",
    )
    parser.add_argument(
        "--update-docs", action="store_true", help="replace the tables of docs/performance.md"
    )
    arguments = parser.parse_args()
    faces = os.environ.get("FACEVERIFY_FACES", "")
    if not all(Path(faces, name).is_dir() for name in FACE_SETS):
        parser.error(
            f"FACEVERIFY_FACES is {faces!r}. Set it to a directory that holds "
            f"{', '.join(FACE_SETS)}, each with a subdirectory per person."
        )
    if not arguments.size_factor > 0:
        parser.error(f"--size-factor is {arguments.size_factor}, and must be positive.")
    return arguments


def run_benchmarks() -> None:
    arguments = parse_arguments()
    # Stop the servers and delete their data after SIGTERM too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def publish_section(name: str, text: str) -> None:
        print(f"## {name}\n\n{text}\n", flush=True)
        if arguments.update_docs and f"<!-- {name} -->" in DOCUMENT_PATH.read_text():
            replace_section(DOCUMENT_PATH, name, text)

    publish_section("machine", describe_machine())
    cache_directory = arguments.cache_directory.resolve()
    cache_directory.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or PARTS:
        start_time, load_average = time.monotonic(), os.getloadavg()[0]
        # Not in /tmp, which may be a RAM disk, where fsync costs nothing.
        with tempfile.TemporaryDirectory(prefix="run-", dir=cache_directory) as directory:
            faces_directory = Path(os.environ["FACEVERIFY_FACES"]).resolve()
            workspace = Workspace(
                faces_directory, cache_directory, Path(directory), arguments.size_factor
            )
            publish_section(name, PARTS[name](workspace))
        print(
            f"{name} took {time.monotonic() - start_time:.0f} s; "
            f"the load average before it was {load_average:.1f}.\n",
            file=sys.stderr,
        )


if __name__ == "__main__":
    run_benchmarks()
