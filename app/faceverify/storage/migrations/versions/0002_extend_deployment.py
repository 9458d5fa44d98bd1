"""Separate the templates' context from the model's fingerprint, and add the maintenance state."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("deployment", sa.Column("template_context", sa.Text))
    for name in ("vacuum_requested_at", "confirmed_time", "unconfirmed_time"):
        op.add_column("deployment", sa.Column(name, sa.Double))
    # Revision 0001 did not record whether a deletion still needs a VACUUM.
    op.execute(
        sa.text(
            "UPDATE deployment SET template_context = model_fingerprint, vacuum_requested_at = :now"
        ).bindparams(now=time.time())
    )
