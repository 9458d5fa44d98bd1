"""Several workers under gunicorn. It forks them, so they share the libraries and the model."""

import logging
import os
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.workers.base import Worker
from prometheus_client.multiprocess import mark_process_dead

from faceverify.api.heap import freeze_heap
from faceverify.api.worker import DRAIN_TIMEOUT_SECONDS

PARENT_POLL_SECONDS = 0.2


class UvicornWorker(Worker):
    listener_index = 0

    def run(self) -> None:
        threading.Thread(target=self._stop_when_orphaned, daemon=True).start()
        if self.alive:
            listener = self.sockets.pop(self.listener_index)
            for other_listener in self.sockets:
                other_listener.close()
            self.wsgi(listener.sock)

    def _stop_when_orphaned(self) -> None:
        """After SIGKILL to gunicorn, an orphan would keep the port from the next start."""
        while os.getppid() == self.ppid:
            time.sleep(PARENT_POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)


class WorkerProcesses(BaseApplication):
    """Calls `run_worker` in each of `worker_count` processes, and replaces one that dies."""

    def __init__(
        self,
        run_worker: Callable[[socket.socket], None],
        worker_count: int,
        listener: socket.socket,
        metrics_directory: str,
        on_ready: Callable[[], None],
    ) -> None:
        def finish_startup(_arbiter: object) -> None:
            # gunicorn drains only on SIGTERM, and Ctrl+C must drain too.
            signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))
            # Its own handler writes plain text, where ours writes JSON.
            logger = logging.getLogger("gunicorn.error")
            logger.handlers, logger.propagate = [], True
            freeze_heap()
            on_ready()

        def assign_listener(arbiter: Any, worker: UvicornWorker) -> None:
            used_indices = [other.listener_index for other in arbiter.WORKERS.values()]
            worker.listener_index = min(range(len(listeners)), key=used_indices.count)

        listeners = _multiply_listener(listener, worker_count)
        self._run_worker = run_worker
        self._options: dict[str, Any] = {
            "bind": [f"fd://{item.detach()}" for item in listeners],
            "workers": worker_count,
            "worker_class": UvicornWorker,
            "timeout": 0,
            "graceful_timeout": DRAIN_TIMEOUT_SECONDS + 2,
            "loglevel": "warning",
            "control_socket_disable": True,
            "pre_fork": assign_listener,
            "when_ready": finish_startup,
            "child_exit": lambda _arbiter, worker: mark_process_dead(worker.pid),  # type: ignore[no-untyped-call]
            "on_exit": lambda _arbiter: shutil.rmtree(metrics_directory, ignore_errors=True),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[[socket.socket], None]:
        return self._run_worker


def _multiply_listener(listener: socket.socket, count: int) -> list[socket.socket]:
    """Return `count` sockets on one port, over which Linux spreads the connections.

    From one shared socket, the first worker to wake takes a whole burst of keep-alive
    connections, such as a proxy's, and serves them on one CPU for as long as they last.
    """
    if sys.platform != "linux":
        return [listener]
    # Set only now, so that binding the first socket failed if another program had the port.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    address = listener.getsockname()
    others = (
        socket.create_server(
            address,
            family=listener.family,
            backlog=socket.SOMAXCONN,
            reuse_port=True,
            dualstack_ipv6=address[0] == "::",
        )
        for _ in range(count - 1)
    )
    return [listener, *others]
