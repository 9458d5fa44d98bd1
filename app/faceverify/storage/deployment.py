"""The deployment's single row, and its copy of the model."""

import secrets
import time
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from faceverify.storage.encryption import Cipher
from faceverify.storage.schema import deployment, models


class DeploymentRow(NamedTuple):
    deployment_id: str
    model_fingerprint: str | None
    template_context: str | None
    change_sequence: int
    calibration_revision: int
    client_count: int
    sends_webhooks: bool = False


DEPLOYMENT_COLUMNS = tuple(deployment.c[name] for name in DeploymentRow._fields)
_SELECT_DEPLOYMENT = select(*DEPLOYMENT_COLUMNS)


def generate_deployment_id() -> str:
    return secrets.token_hex(16)


def read_deployment(connection: Connection) -> DeploymentRow:
    return DeploymentRow(*connection.execute(_SELECT_DEPLOYMENT).one())


def read_wrapped_key(connection: Connection) -> bytes | None:
    """Return the wrapped data key, or None if there is no deployment yet."""
    wrapped_key: bytes | None = connection.scalar(select(deployment.c.wrapped_data_key))
    return wrapped_key


def insert_deployment(connection: Connection, wrapped_key: bytes) -> None:
    row, now = DeploymentRow(generate_deployment_id(), None, None, 0, 0, 0), time.time()
    connection.execute(
        deployment.insert().values(
            **row._asdict(), wrapped_data_key=wrapped_key, confirmed_time=now, unconfirmed_time=now
        )
    )


def update_deployment(connection: Connection, **values: object) -> None:
    connection.execute(deployment.update(), values)


def request_vacuum(connection: Connection) -> None:
    """Record that rows were deleted, in the transaction that deletes them."""
    requested_at = func.coalesce(deployment.c.vacuum_requested_at, time.time())
    connection.execute(deployment.update().values(vacuum_requested_at=requested_at))


def read_clock_state(connection: Connection) -> tuple[float, float]:
    """Return `confirmed_time` and `unconfirmed_time`."""
    row = connection.execute(
        select(deployment.c.confirmed_time, deployment.c.unconfirmed_time)
    ).one()
    return row.confirmed_time or 0.0, row.unconfirmed_time or 0.0


def read_model_bytes(connection: Connection, cipher: Cipher) -> bytes | None:
    row = connection.execute(select(models)).one_or_none()
    return None if row is None else cipher.decrypt(row.encrypted_model, f"model/{row.fingerprint}")


def replace_model(connection: Connection, cipher: Cipher, fingerprint: str, data: bytes) -> None:
    """Store a serialized model. It is encrypted, since a trained one holds templates and ids."""
    connection.execute(models.delete())
    connection.execute(
        models.insert(),
        {
            "fingerprint": fingerprint,
            "encrypted_model": cipher.encrypt(data, f"model/{fingerprint}"),
        },
    )
    update_deployment(connection, model_fingerprint=fingerprint)
