"""The state of the deployment as a whole: its model, and its readiness."""

import time
from dataclasses import dataclass

from faceverify.model.loading import find_upgrade
from faceverify.model.model import ModelDescription
from faceverify.service.principal import Principal
from faceverify.service.state import Service
from faceverify.storage.client_records import ClientFilter, count_clients
from faceverify.storage.deployment import update_deployment
from faceverify.storage.readiness import simulate_claim


@dataclass(frozen=True)
class CalibrationState:
    """Whether the `deployment` threshold applies, which takes `min_client_count` clients."""

    active: bool
    sample_size: int | None
    min_client_count: int


@dataclass(frozen=True)
class ModelState:
    """`client_count` and `sample_size` are null for a key that may not know which ids exist."""

    model: ModelDescription
    calibration: CalibrationState
    target_far: float
    client_count: int | None
    upgrade_available: bool
    upgrade_command: str | None


def describe_model(service: Service, principal: Principal) -> ModelState:
    with service.store.begin_snapshot() as transaction:
        state = service.gallery.load_rule(transaction).describe_deployment()
        client_count = count_clients(transaction, ClientFilter(principal.groups))
    target_far, may_count = service.settings.target_far, principal.may_know_client_ids
    sample_size = state.sample_size if may_count and not principal.groups else None
    upgrade_command = find_upgrade_command(service)
    return ModelState(
        service.model.describe(target_far),
        CalibrationState(state.active, sample_size, state.min_client_count),
        target_far,
        client_count if may_count else None,
        upgrade_command is not None,
        upgrade_command,
    )


def find_upgrade_command(service: Service) -> str | None:
    """Return the command that adopts this release's model, if the database has an earlier one."""
    name = find_upgrade(service.model)
    return name and f"faceverify switch-model {name}"


def check_readiness(service: Service) -> None:
    """Raise `ServiceUnavailableError` unless a claim could be answered and recorded."""
    store = service.store
    with store.begin_snapshot() as transaction:
        service.gallery.load_rule(transaction)
    simulate_claim(store, service.model.projection.template_size)
    # A full disk still allows reads.
    if store.database.last_write_failed:
        with store.begin_write() as transaction:
            update_deployment(transaction.connection, write_checked_at=time.time())
        store.database.last_write_failed = False
