"""Add the clients' fields, the keys' groups and revocation, and the outbox of webhook events."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from faceverify.client_fields import create_search_text

revision = "0004"
down_revision = "0003"

_INT64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _add_columns(
        "deployment",
        sa.Column("sends_webhooks", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    _add_columns(
        "clients",
        sa.Column("display_name", sa.Text),
        sa.Column("group_names", sa.Text, nullable=False, server_default=""),
        sa.Column("group_text", sa.Text, nullable=False, server_default=""),
        sa.Column("encrypted_metadata", sa.LargeBinary),
        sa.Column("is_enabled", sa.Boolean, nullable=False, server_default=sa.true()),
        sa.Column("expires_at", sa.Double),
        sa.Column("import_state", sa.Text),
    )
    _add_columns(
        "reference_images",
        sa.Column("is_from_table", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    _add_columns(
        "api_keys",
        sa.Column("group_names", sa.Text, nullable=False, server_default=""),
        sa.Column("expires_at", sa.Double),
        sa.Column("revoked_at", sa.Double),
    )
    _add_columns("attempts", sa.Column("detail", sa.Text))
    op.drop_index("ix_api_keys_name", "api_keys")
    op.create_table(
        "former_clients",
        sa.Column("client_hash", _INT64, autoincrement=False),
        sa.Column("group_text", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("client_hash", name="pk_former_clients"),
    )
    op.create_table(
        "webhook_events",
        sa.Column("event_id", sa.LargeBinary),
        sa.Column("client_hash", _INT64),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("delivery_count", _INT64, nullable=False),
        sa.Column("encrypted_payload", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("event_id", name="pk_webhook_events"),
    )
    op.create_index("ix_webhook_events_client_hash", "webhook_events", ["client_hash"])
    op.create_index("ix_webhook_events_due_at", "webhook_events", ["due_at", "event_id"])
    _remove_accents()


def _add_columns(table_name: str, *columns: sa.Column[Any]) -> None:
    for column in columns:
        op.add_column(table_name, column)


def _remove_accents() -> None:
    connection = op.get_bind()
    rows = connection.execute(sa.text("SELECT client_hash, client_id, search_text FROM clients"))
    if changes := [
        {"hash": client_hash, "text": text}
        for client_hash, client_id, old_text in rows
        if (text := create_search_text(client_id)) != old_text
    ]:
        statement = sa.text("UPDATE clients SET search_text = :text WHERE client_hash = :hash")
        connection.execute(statement, changes)
