"""Add liveness sessions, and each key's liveness mode."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INT64 = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column(
        "api_keys", sa.Column("liveness", sa.Text, nullable=False, server_default="optional")
    )
    op.create_table(
        "sessions",
        sa.Column("session_id", sa.Text, nullable=False),
        sa.Column("token_digest", sa.LargeBinary, nullable=False),
        sa.Column("key_digest", sa.LargeBinary, nullable=False),
        sa.Column("key_name", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("client_hash", INT64),
        sa.Column("client_id", sa.Text),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("revision", INT64, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("failure_counted_at", sa.Double),
        sa.Column("outcome", sa.Text),
        sa.Column("challenge_failure", sa.Text),
        sa.Column("attempt_id", sa.Text),
        sa.Column("similarity", sa.Double),
        sa.Column("threshold", sa.Double),
        sa.Column("encrypted_state", sa.LargeBinary),
        sa.PrimaryKeyConstraint("session_id", name="pk_sessions"),
    )
    op.create_index("ix_sessions_status", "sessions", ["status", "key_digest"])
