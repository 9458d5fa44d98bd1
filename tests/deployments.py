"""Fixtures for a deployment on each database, and the means to run commands on it."""

import io
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from faceverify.administration.maintenance import run_maintenance
from faceverify.administration.startup import open_service
from faceverify.cli.main import run_cli
from faceverify.model.file_format import save_model
from faceverify.service.api_keys import KeyOptions, authenticate_key, create_api_key
from faceverify.service.principal import ADMIN, Scope
from faceverify.settings import Settings
from tests.server import create_environment, start_server

ADMIN_KEY = "admin-key-of-the-tests"
ENCRYPTION_KEY = "encryption-key-of-the-tests"
KILL_SCRIPT = """
import importlib, itertools, os, signal, sys
from faceverify.cli.main import run_cli

module_name, _, name = sys.argv.pop(1).rpartition(".")
module, call_count = importlib.import_module(module_name), int(sys.argv.pop(1))
function, counter = getattr(module, name), itertools.count(1)

def call_then_kill(*arguments, **options):
    result = function(*arguments, **options)
    if next(counter) == call_count:
        os.kill(os.getpid(), signal.SIGKILL)
    return result

setattr(module, name, call_then_kill)
run_cli()
"""


@dataclass
class Deployment:
    """Settings that several services, servers and commands share. Each call may override them."""

    directory: Path
    variables: dict
    stack: ExitStack

    def create_settings(self, **changes):
        variables = {"data_dir": self.directory / "data", **self.variables, **changes}
        return Settings(**variables)

    def open_service(self, **changes):
        """Return one more worker, which is closed after the test."""
        service = open_service(self.create_settings(**changes))
        self.stack.enter_context(service.store)
        self.stack.enter_context(run_maintenance(service))
        return service

    def start_server(self, *, workers=1, **changes):
        return start_server(self.directory, workers=workers, **self.variables | changes)

    def run_command(self, *arguments, expected_status=0, **changes):
        """Run a command in this process, which is many times faster than starting one."""
        stdout, stderr = io.StringIO(), io.StringIO()
        with (
            patch.dict(os.environ, self.create_environment(**changes), clear=True),
            patch.object(sys, "argv", ["faceverify", *map(str, arguments)]),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            pytest.raises(SystemExit) as caught,
        ):
            run_cli()
        assert caught.value.code == expected_status, stderr.getvalue()
        return SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())

    def kill_command(self, function_path, call_count, *arguments):
        """Run a command in a process that gets SIGKILL after `call_count` calls of a function."""
        if sys.platform == "win32":
            pytest.skip("needs SIGKILL")
        script_arguments = map(str, (function_path, call_count, *arguments))
        command = [sys.executable, "-c", KILL_SCRIPT, *script_arguments]
        result = subprocess.run(command, env=self.create_environment(), capture_output=True)
        assert result.returncode == -signal.SIGKILL, result.stderr

    def create_environment(self, **changes):
        return create_environment(self.directory, **self.variables | changes)


@pytest.fixture
def sqlite_deployment(tmp_path, aligned_model_path):
    """SQLite and generated key files, as by default."""
    with ExitStack() as stack:
        yield Deployment(tmp_path, {"model": str(aligned_model_path)}, stack)


@pytest.fixture
def deployment(database_url, sqlite_deployment):
    keys = {"admin_key": ADMIN_KEY, "encryption_key": ENCRYPTION_KEY}
    sqlite_deployment.variables |= {"database_url": database_url, **keys}
    return sqlite_deployment


@pytest.fixture
def service(deployment):
    return deployment.open_service()


@pytest.fixture(scope="session")
def people(orl_faces):
    """The images of each ORL person, those with the most images first."""
    return list(orl_faces.values())


@pytest.fixture(scope="session")
def impostor_image(people, aligned_model):
    """The image that is least like the first two of `people[0]`."""
    references = np.array([aligned_model.create_template(image) for image in people[0][:2]])
    return min(
        (images[0] for images in people),
        key=lambda image: (references @ aligned_model.create_template(image)).max(),
    )


@pytest.fixture(scope="session")
def strict_model_path(aligned_model, people, impostor_image, tmp_path_factory):
    """`aligned_model`, for which `impostor_image` is a mismatch in `people[0][:2]`."""
    first, second, impostor = map(aligned_model.create_template, [*people[0][:2], impostor_image])
    threshold = float(first @ second + max(first @ impostor, second @ impostor)) / 2
    calibration = replace(aligned_model.calibration, mismatch_threshold=threshold)
    path = tmp_path_factory.mktemp("model") / "strict.npz"
    save_model(replace(aligned_model, calibration=calibration), path)
    return path


@pytest.fixture(scope="session")
def other_model(aligned_model):
    """`aligned_model` with its axes reversed: as accurate, with incompatible templates."""
    projection, calibration = aligned_model.projection, aligned_model.calibration
    return replace(
        aligned_model,
        projection=replace(projection, phi1=projection.phi1[::-1]),
        calibration=replace(calibration, cohort=calibration.cohort[:, ::-1].copy()),
    )


@pytest.fixture(scope="session")
def other_model_path(other_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "other.npz"
    save_model(other_model, path)
    return path


def create_principal(service, scopes, max_failures_per_minute=0, name=None, **options):
    """Create a key without an entry in the attempt log."""
    scope_list = [Scope(scope) for scope in scopes.split(",")]
    key_options = KeyOptions(name or scopes, scope_list, max_failures_per_minute, **options)
    settings = service.settings.model_copy(update={"attempt_retention_days": 0})
    key = create_api_key(settings, service.store, ADMIN, key_options).key
    return authenticate_key(service, key)
