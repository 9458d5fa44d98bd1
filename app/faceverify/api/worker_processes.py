"""Several workers under gunicorn. It forks them, so they share the libraries and the model."""

import logging
import os
import shutil
import signal
import socket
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
    def run(self) -> None:
        threading.Thread(target=self._stop_when_orphaned, daemon=True).start()
        if self.alive:
            self.wsgi(self.sockets[0].sock)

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

        self._run_worker = run_worker
        self._options: dict[str, Any] = {
            "bind": f"fd://{listener.detach()}",
            "workers": worker_count,
            "worker_class": UvicornWorker,
            "timeout": 0,
            "graceful_timeout": DRAIN_TIMEOUT_SECONDS + 2,
            "loglevel": "warning",
            "control_socket_disable": True,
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
