"""CSV exports of large logs, and the delay and cost of webhooks.

python -m benchmarks.records [exports] [webhooks]
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from itertools import batched
from pathlib import Path

import psutil

from benchmarks.harness.population import add_synthetic_clients
from benchmarks.harness.processes import measure_cpu_seconds
from benchmarks.harness.report import format_duration, format_megabytes, format_table
from examples.quickstart import load_people
from faceverify.settings import Settings
from faceverify.storage import schema
from faceverify.storage.attempts import generate_attempt_id
from faceverify.storage.store import open_store
from tests.receiver import start_receiver
from tests.server import Server, start_server

ATTEMPT_COUNTS = (100_000, 1_000_000)
CLIENT_COUNT = 1000
CLAIM_COUNT = 300


def add_attempts(settings: Settings, count: int) -> None:
    with open_store(settings) as store:
        ids = [f"synthetic-{index + 1}" for index in range(CLIENT_COUNT)]
        values = {"action": "verify", "outcome": "verified", "key_name": "door"}
        templates = [
            {"client_id": id_, "client_hash": store.cipher.hash_client_id(id_), **values}
            for id_ in ids
        ]
        for batch in batched(range(count), 20_000, strict=False):
            rows = [
                {"attempt_id": generate_attempt_id().bytes, **templates[index % CLIENT_COUNT]}
                for index in batch
            ]
            with store.begin_write() as transaction:
                transaction.connection.execute(schema.attempts.insert(), rows)
        with store.begin_write() as transaction:
            fields = {"group_names": "north", "group_text": ",north,", "display_name": "José Ruiz"}
            transaction.connection.execute(schema.clients.update(), fields)


def measure_exports(directory: Path) -> str:
    rows, stored_count = [], 0
    settings = Settings(data_dir=directory / "data")
    add_synthetic_clients(settings, CLIENT_COUNT)
    for count in ATTEMPT_COUNTS:
        add_attempts(settings, count - stored_count)
        stored_count = count
        with start_server(directory) as server:
            parent = psutil.Process(server.process.pid)
            worker = (parent.children() or [parent])[-1]
            cpu_seconds, start_time = measure_cpu_seconds(parent.pid), time.perf_counter()
            peak_rss = start_rss = worker.memory_info().rss
            line_count = 0
            with server.client.stream("GET", "/v1/attempts?format=csv&group=north") as response:
                for chunk in response.iter_bytes():
                    line_count += chunk.count(b"\n")
                    peak_rss = max(peak_rss, worker.memory_info().rss)
            if line_count != count + 1:
                raise RuntimeError(f"The export has {line_count} lines for {count} attempts.")
            durations = (
                time.perf_counter() - start_time,
                measure_cpu_seconds(parent.pid) - cpu_seconds,
            )
            sizes = map(format_megabytes, (start_rss, peak_rss))
            rows.append([f"{count:,}", *map(format_duration, durations), *sizes])
    return format_table(("Attempts", "Time", "Server CPU", "RSS before", "Peak RSS"), rows)


def measure_webhooks(directory: Path) -> str:
    """The servers take claims in turn, so that each sees the same load of the machine."""
    image = load_people()[0][0]
    with ExitStack() as stack:
        receivers = {
            name: stack.enter_context(start_receiver())
            for name in ("working", "failing", "hanging")
        }
        receivers["failing"].status, receivers["hanging"].status = 500, None
        servers: dict[str, Server] = {}
        for name in ("none", *receivers):
            settings = receivers[name].settings if name in receivers else {}
            servers[name] = stack.enter_context(start_server(directory / name, **settings))
            servers[name].client.post("/v1/clients/a/enroll", content=image).raise_for_status()
        cpu_seconds = {name: measure_cpu_seconds(servers[name].process.pid) for name in servers}
        samples: dict[str, list[float]] = {name: [] for name in servers}
        for _ in range(CLAIM_COUNT):
            for name, server in servers.items():
                start_time = time.perf_counter()
                server.client.post("/v1/clients/a/verify", content=image).raise_for_status()
                samples[name].append(time.perf_counter() - start_time)
                time.sleep(0.01)
        rows = []
        for name, server in servers.items():
            claim_cpu = (measure_cpu_seconds(server.process.pid) - cpu_seconds[name]) / CLAIM_COUNT
            rows.append(
                [name, *map(format_duration, (statistics.median(samples[name]), claim_cpu))]
            )
        delays = [
            event["received_at"] - datetime.fromisoformat(event["timestamp"]).timestamp()
            for event in receivers["working"].deliveries
        ]
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    return (
        f"{format_table(('Receiver', 'Median claim', 'Server CPU per claim'), rows)}\n\n"
        f"From decision to receiver, over {len(delays)} events: median "
        f"{format_duration(percentiles[49])}, 99th percentile {format_duration(percentiles[98])}."
    )


if __name__ == "__main__":
    parts = {"exports": measure_exports, "webhooks": measure_webhooks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="default: all")
    for part in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as temporary_directory:
            print(parts[part](Path(temporary_directory)), end="\n\n", flush=True)
