"""Large deployments, filled through the storage layer."""

import os
import secrets
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sqlalchemy import NullPool, Table, create_engine, make_url

from faceverify.administration.startup import open_service
from faceverify.arrays import FloatArray
from faceverify.settings import Settings
from faceverify.storage import schema
from faceverify.storage.deployment import update_deployment
from faceverify.storage.encryption import TemplateCodec

BATCH_SIZE = 5000


@contextmanager
def create_postgres_database(server_url: str) -> Iterator[str]:
    """Yield the URL of a new database on that server, and drop it afterwards."""
    url, name = make_url(server_url), f"faceverify_benchmark_{secrets.token_hex(8)}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def add_synthetic_clients(settings: Settings, client_count: int) -> None:
    """Add clients, each with one random template and no crop, until there are `client_count`."""
    generator = np.random.default_rng(0)
    service = open_service(settings)
    with service.store as store:
        template_size = service.model.projection.template_size
        is_full = False
        # A transaction per batch, so that the server's maintenance does not time out on the lock.
        while not is_full:
            with store.begin_write() as transaction:
                connection, deployment = transaction.connection, transaction.deployment
                count = min(BATCH_SIZE, client_count - deployment.client_count)
                templates = generator.standard_normal((count, template_size), np.float32)
                templates /= np.linalg.norm(templates, axis=1, keepdims=True)
                clients = [
                    _create_rows(transaction.codec, sequence, template)
                    for sequence, template in enumerate(templates, deployment.change_sequence + 1)
                ]
                for table in clients[0] if clients else ():
                    connection.execute(table.insert(), [rows[table] for rows in clients])
                update_deployment(
                    connection,
                    change_sequence=deployment.change_sequence + count,
                    calibration_revision=deployment.calibration_revision + 1,
                    client_count=deployment.client_count + count,
                )
            is_full = count < BATCH_SIZE
        if store.database.is_remote:
            # Autovacuum would otherwise do this during the measurement.
            with store.database.connect() as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")
        store.database.erase_deleted_bytes()


def _create_rows(
    codec: TemplateCodec, sequence: int, template: FloatArray
) -> dict[Table, dict[str, Any]]:
    client_id, image_id, now = f"synthetic-{sequence}", str(uuid.uuid7()), time.time()
    client_hash = codec.cipher.hash_client_id(client_id)
    return {
        schema.clients: {
            "client_hash": client_hash,
            "client_id": client_id,
            "search_text": client_id,
            "change_sequence": sequence,
            "created_at": now,
            "updated_at": now,
        },
        schema.mean_templates: {
            "client_hash": client_hash,
            "change_sequence": sequence,
            "encrypted_template": codec.encrypt_mean(client_hash, template[None]),
        },
        schema.reference_images: {
            "image_id": image_id,
            "client_hash": client_hash,
            "image_digest": os.urandom(32),
            "quality_issues": "",
            "created_at": now,
            "encrypted_template": codec.encrypt_reference(client_id, image_id, template),
        },
    }
