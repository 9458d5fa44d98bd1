"""Faults injected into real server processes and databases."""

import itertools
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
lazy import resource

import httpx2
import pytest
from sqlalchemy import NullPool, create_engine, make_url

from faceverify.administration import startup
from faceverify.errors import DatabaseUnavailableError
from faceverify.service.client_lists import list_clients
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage.store import open_database
from tests.deployments import ADMIN_KEY, ENCRYPTION_KEY
from tests.server import wait_until

START_SCRIPT = """
from faceverify.administration.startup import open_service
from faceverify.settings import load_settings

print(flush=True)
input()
settings = load_settings()
service = open_service(settings)
key_path = settings.data_dir / "admin.key"
print(service.store.deployment_id, key_path.exists() and key_path.read_text().strip())
service.store.database.close()
"""


def assert_unavailable(response):
    assert (response.status_code, response.json()["code"]) == (503, "service_unavailable")


def test_acknowledged_enrollments_survive_sigkill(deployment, people):
    acknowledged = []

    def enroll_until_killed(server, prefix):
        with suppress(httpx2.TransportError):
            for index in itertools.count():
                response = server.enroll_client(f"{prefix}{index}", people[0][:3], force=True)
                acknowledged.append(response.json()["client_id"])

    with deployment.start_server() as server, ThreadPoolExecutor(3) as executor:
        futures = [executor.submit(enroll_until_killed, server, prefix) for prefix in "abc"]
        try:
            wait_until(lambda: len(acknowledged) >= 10)
        finally:
            server.process.kill()
    assert [future.exception() for future in futures] == [None] * 3
    service = deployment.open_service()
    page = list_clients(service, ADMIN, limit=1000)
    assert {client.client_id for client in page.clients} >= set(acknowledged)
    assert page.client_count == len(page.clients)
    for client in page.clients:
        assert client.reference_count == 3
        assert verify_claim(service, ADMIN, client.client_id, people[0][2]).similarity > 0.999


@pytest.mark.parametrize("uses_postgresql", [False, True])
def test_simultaneous_first_starts_agree(sqlite_deployment, uses_postgresql, request):
    if uses_postgresql:
        sqlite_deployment.variables |= {
            "database_url": request.getfixturevalue("postgres_url"),
            "admin_key": ADMIN_KEY,
            "encryption_key": ENCRYPTION_KEY,
        }
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    environment = sqlite_deployment.create_environment()
    processes = [
        subprocess.Popen([sys.executable, "-c", START_SCRIPT], env=environment, **options)
        for _ in range(4)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write("\n")
    outputs = {process.communicate()[0] for process in processes}
    assert [process.returncode for process in processes] == [0] * 4
    [output] = outputs
    assert output.startswith(sqlite_deployment.open_service().store.deployment_id)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_failed_writes_give_503_and_recover(sqlite_deployment, people, tmp_path):
    """A limit on file size fails writes as a full disk does, and needs no root."""
    with sqlite_deployment.start_server(log_level="critical") as server:
        assert server.enroll_client("alice", people[0][:2]).status_code == 201
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1024, limits[1]))
        assert_unavailable(server.enroll_client("bob", people[1][:2]))
        assert_unavailable(server.verify_claim("alice", people[0][0]))
        assert_unavailable(server.client.get("/readyz"))
        assert server.client.get("/healthz").status_code == 200
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert server.client.get("/readyz").status_code == 200
        assert server.client.get("/v1/clients/bob").status_code == 404
        assert server.enroll_client("bob", people[1][:2]).status_code == 201
        assert server.verify_claim("alice", people[0][0]).json()["verified"]
    with closing(sqlite3.connect(tmp_path / "data" / "faceverify.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_lost_postgresql_gives_503_and_recovers(postgres_url, sqlite_deployment, people):
    url = make_url(postgres_url)
    engine = create_engine(
        url.set(database="postgres"), isolation_level="AUTOCOMMIT", poolclass=NullPool
    )
    keys = {"admin_key": ADMIN_KEY, "encryption_key": ENCRYPTION_KEY}

    def drop_connections(allows_new):
        with engine.connect() as connection:
            connection.exec_driver_sql(
                f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS {allows_new}"
            )
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                f"WHERE datname = '{url.database}'"
            )

    with sqlite_deployment.start_server(database_url=postgres_url, **keys) as server:
        server.enroll_client("alice", people[0][:2])
        drop_connections(allows_new=False)
        response = server.verify_claim("alice", people[0][0])
        assert_unavailable(response)
        assert url.database not in response.text
        assert_unavailable(server.client.get("/readyz"))
        # The second round is a restart between two requests, which neither notices.
        for _ in range(2):
            drop_connections(allows_new=True)
            assert server.verify_claim("alice", people[0][0]).json()["verified"]


def test_silent_postgresql_times_out(postgres_url, monkeypatch):
    monkeypatch.setattr("faceverify.storage.postgresql._REPLY_MARGIN_SECONDS", 0)
    with closing(open_database(postgres_url.replace("+psycopg", ""), 1)) as database:
        with (
            pytest.raises(DatabaseUnavailableError, match="timeout"),
            database.connect() as connection,
        ):
            connection.exec_driver_sql("SELECT pg_sleep(30)")
        with database.connect() as connection:
            assert connection.exec_driver_sql("SELECT 1").scalar() == 1


def test_held_lock_gives_503_and_recovers(deployment, people, monkeypatch):
    other = deployment.open_service()
    monkeypatch.setattr(startup, "REQUEST_LOCK_TIMEOUT_SECONDS", 0.5)
    service = deployment.open_service()
    with other.store.begin_write(), pytest.raises(DatabaseUnavailableError):
        enroll_client(service, ADMIN, "alice", people[0][:1])
    assert enroll_client(service, ADMIN, "alice", people[0][:1]).client_id == "alice"


def test_removed_database_file_acknowledges_nothing(sqlite_deployment, people, tmp_path):
    service = sqlite_deployment.open_service()
    enroll_client(service, ADMIN, "alice", people[0][:1])
    moved_directory = (tmp_path / "data").rename(tmp_path / "moved")
    with pytest.raises(DatabaseUnavailableError):
        enroll_client(service, ADMIN, "bob", people[1][:1])
    moved_directory.rename(tmp_path / "data")
    assert enroll_client(service, ADMIN, "bob", people[1][:1]).client_id == "bob"
    assert list_clients(service, ADMIN).client_count == 2
