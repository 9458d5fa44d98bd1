"""The start of the server: its socket, its libraries' settings and its deployment."""

import errno
import math
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from faceverify.api.heap import limit_heap_retention
from faceverify.api.logs import configure_logging
from faceverify.errors import ConfigurationError
from faceverify.settings import Settings

# These load OpenBLAS and prometheus_client, which read the environment once, at import.
lazy from faceverify.administration.startup import describe_service, open_service
lazy from faceverify.api.worker import preload_model, run_worker
lazy from faceverify.api.worker_processes import WorkerProcesses

LISTEN_BACKLOG = 2048
METRICS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
# Each worker costs memory and database connections; beyond this, more CPUs get more threads.
MAX_DEFAULT_WORKER_COUNT = 8
# With one thread, a large image or a wait for the database would delay every other request.
MIN_THREAD_COUNT = 2


@dataclass(frozen=True)
class Concurrency:
    cpu_count: int
    worker_count: int

    @property
    def cpus_per_worker(self) -> int:
        return math.ceil(self.cpu_count / self.worker_count)

    @property
    def thread_count(self) -> int:
        return max(MIN_THREAD_COUNT, self.cpus_per_worker)


def choose_concurrency(cpu_count: int, worker_count: int | None) -> Concurrency:
    """Return one worker per CPU, since threads of one process contend for the GIL."""
    if worker_count is None:
        # Only Linux's system libraries are safe to use after a fork.
        worker_count = min(cpu_count, MAX_DEFAULT_WORKER_COUNT) if sys.platform == "linux" else 1
    if worker_count > 1 and sys.platform == "win32":
        raise ConfigurationError("Windows runs one worker, with a thread per CPU. Omit --workers.")
    return Concurrency(cpu_count, worker_count)


def open_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. Connections wait in its backlog until a worker is ready."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=LISTEN_BACKLOG, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigurationError(
                f"Port {port} on {host} is already in use. Stop the program that uses it, "
                "or choose another with --port."
            ) from error
        raise ConfigurationError(
            f"Cannot listen on --host {host} --port {port}: {error.strerror}."
        ) from error
    # Connections inherit it. With Nagle's algorithm, a response's body would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(
    settings: Settings,
    concurrency: Concurrency,
    root_path: str,
    listener: socket.socket,
    print_text: Callable[[str], None],
    banner: str,
) -> None:
    """Open the deployment, print the startup text and `banner`, and serve until a signal."""
    # Requests already occupy every CPU, so a library's own threads would only contend.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    os.environ.pop(METRICS_DIRECTORY_VARIABLE, None)
    limit_heap_retention()
    configure_logging(settings.log_level)
    service = open_service(settings)
    print_text("\n".join(describe_service(service)))
    if concurrency.worker_count > 1:
        # Before the first use of the worker's module, which imports prometheus_client.
        os.environ[METRICS_DIRECTORY_VARIABLE] = tempfile.mkdtemp(prefix="faceverify-metrics-")
    preload_model(service.model, concurrency.cpus_per_worker)
    serve = partial(run_worker, service, concurrency.cpu_count, concurrency.thread_count, root_path)
    print_banner = partial(print_text, banner)
    if directory := os.environ.get(METRICS_DIRECTORY_VARIABLE):
        WorkerProcesses(serve, concurrency.worker_count, listener, directory, print_banner).run()
    else:
        serve(listener, print_banner)
