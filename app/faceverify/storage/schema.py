"""The tables, the same on SQLite and PostgreSQL. Times are Unix timestamps.

A change here needs an Alembic migration in migrations/versions/ and a new `SCHEMA_REVISION`.
Migrations run in one transaction with foreign keys on. `restore` loads a backup into the tables of
its own revision, and then migrates them. Every table has a single-column primary key, by which a
backup pages through it.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    true,
)

SCHEMA_REVISION = "0004"

# SQLite stores 64 bits in any integer, and only INTEGER makes a primary key the rowid.
_INT64 = BigInteger().with_variant(Integer, "sqlite")
# Code point order on both databases.
_SORTED_TEXT = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# One row.
deployment = Table(
    "deployment",
    metadata,
    Column("deployment_id", Text, primary_key=True),
    Column("wrapped_data_key", LargeBinary, nullable=False),
    Column("model_fingerprint", Text),
    # Grows with each change of a client.
    Column("change_sequence", _INT64, nullable=False),
    # Grows with each change of a client in the calibration sample.
    Column("calibration_revision", _INT64, nullable=False),
    Column("client_count", _INT64, nullable=False),
    Column("write_checked_at", Double),
    # What the templates' encryption is bound to. A change of calibration leaves it unchanged.
    Column("template_context", Text),
    # The time of the first deletion since the last VACUUM.
    Column("vacuum_requested_at", Double),
    # The time that retention trusts, and the clock's reading after a gap that it does not yet.
    Column("confirmed_time", Double),
    Column("unconfirmed_time", Double),
    # Whether the service last started with a webhook URL.
    Column("sends_webhooks", Boolean, nullable=False, server_default=false()),
)

models = Table(
    "models",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("encrypted_model", LargeBinary, nullable=False),
)

clients = Table(
    "clients",
    metadata,
    # A keyed hash of client_id.
    Column("client_hash", _INT64, primary_key=True, autoincrement=False),
    Column("client_id", _SORTED_TEXT, nullable=False),
    # client_id and display_name without case or accents, since the databases' rules differ.
    Column("search_text", Text, nullable=False),
    Column("change_sequence", _INT64, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("display_name", Text),
    # The groups as they were typed, and as they are matched.
    Column("group_names", Text, nullable=False, server_default=""),
    Column("group_text", Text, nullable=False, server_default=""),
    Column("encrypted_metadata", LargeBinary),
    Column("is_enabled", Boolean, nullable=False, server_default=true()),
    Column("expires_at", Double),
    Column("import_state", Text),
    Index(None, "client_id", "search_text"),
)

# Deleted clients whose attempts were kept, so that a filter by group still finds those.
former_clients = Table(
    "former_clients",
    metadata,
    Column("client_hash", _INT64, primary_key=True, autoincrement=False),
    Column("group_text", Text, nullable=False),
)

# The change feed of each worker's search index. A null template marks a deleted client.
mean_templates = Table(
    "mean_templates",
    metadata,
    Column("client_hash", _INT64, primary_key=True, autoincrement=False),
    Column("change_sequence", _INT64, nullable=False, index=True, unique=True),
    Column("encrypted_template", LargeBinary),
)

reference_images = Table(
    "reference_images",
    metadata,
    Column("image_id", _SORTED_TEXT, primary_key=True),
    Column("client_hash", _INT64, ForeignKey(clients.c.client_hash), nullable=False, index=True),
    Column("image_digest", LargeBinary, nullable=False),
    Column("quality_issues", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("encrypted_template", LargeBinary, nullable=False),
    Column("is_from_table", Boolean, nullable=False, server_default=false()),
)

# Apart from reference_images, so that a claim reads few pages.
crops = Table(
    "crops",
    metadata,
    Column("image_id", _SORTED_TEXT, ForeignKey(reference_images.c.image_id), primary_key=True),
    Column("is_aligned", Boolean, nullable=False),
    Column("encrypted_crop", LargeBinary, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("key_digest", LargeBinary, primary_key=True),
    # Unique among the keys that are not revoked.
    Column("name", _SORTED_TEXT, nullable=False),
    Column("scopes", Text, nullable=False),
    Column("max_failures_per_minute", _INT64, nullable=False),
    Column("created_at", Double, nullable=False),
    # The times of the last minute's failures, as little-endian doubles.
    Column("failure_times", LargeBinary, nullable=False),
    Column("liveness", Text, nullable=False, server_default="optional"),
    Column("group_names", Text, nullable=False, server_default=""),
    Column("expires_at", Double),
    Column("revoked_at", Double),
)

# No foreign key: an id that is not enrolled is locked like any other.
lockouts = Table(
    "lockouts",
    metadata,
    Column("client_hash", _INT64, primary_key=True, autoincrement=False),
    Column("failure_count", _INT64, nullable=False),
    Column("failed_at", Double, nullable=False),
)

attempts = Table(
    "attempts",
    metadata,
    # A version 7 UUID, which begins with the attempt's time.
    Column("attempt_id", LargeBinary, primary_key=True),
    Column("action", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("key_name", Text, nullable=False),
    Column("client_hash", _INT64),
    Column("client_id", Text),
    Column("similarity", Double),
    Column("threshold", Double),
    Column("detail", Text),
    Index(None, "client_hash", "attempt_id"),
    sqlite_with_rowid=False,
)

# No foreign key: a session may be the admin key's, and about an id that is not enrolled.
sessions = Table(
    "sessions",
    metadata,
    Column("session_id", Text, primary_key=True),
    Column("token_digest", LargeBinary, nullable=False),
    Column("key_digest", LargeBinary, nullable=False),
    Column("key_name", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("client_hash", _INT64),
    Column("client_id", Text),
    Column("expires_at", Double, nullable=False),
    # Grows with each update, so that of two concurrent frames one is judged again.
    Column("revision", _INT64, nullable=False),
    Column("status", Text, nullable=False),
    # Set while the session is counted in the lockout and in its key's failures.
    Column("failure_counted_at", Double),
    Column("outcome", Text),
    Column("challenge_failure", Text),
    Column("attempt_id", Text),
    Column("similarity", Double),
    Column("threshold", Double),
    Column("encrypted_state", LargeBinary),
    Index(None, "status", "key_digest"),
)

webhook_events = Table(
    "webhook_events",
    metadata,
    # The attempt's id.
    Column("event_id", LargeBinary, primary_key=True),
    Column("client_hash", _INT64, index=True),
    # 0 before the first delivery; then the end of its lease, or of the backoff after it.
    Column("due_at", Double, nullable=False),
    Column("delivery_count", _INT64, nullable=False),
    Column("encrypted_payload", LargeBinary, nullable=False),
    Index(None, "due_at", "event_id"),
)
