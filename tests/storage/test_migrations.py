from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from faceverify.errors import ConfigurationError
from faceverify.service.deployment import check_readiness
from faceverify.storage.database import locate_database
from faceverify.storage.migrations import read_schema_revision, run_migrations, version_table
from faceverify.storage.schema import SCHEMA_REVISION, metadata
from faceverify.storage.store import open_database


def test_migrations_create_the_current_schema(deployment):
    database = open_database(locate_database(deployment.create_settings()), 5)
    with closing(database), database.begin_write() as connection:
        run_migrations(connection, SCHEMA_REVISION)
        assert read_schema_revision(connection) == SCHEMA_REVISION
        context = MigrationContext.configure(connection, opts={"version_table": version_table.name})
        assert compare_metadata(context, metadata) == []
        for table in metadata.sorted_tables:
            primary_key = inspect(connection).get_pk_constraint(table.name)
            assert primary_key["constrained_columns"] == table.primary_key.columns.keys()
    check_readiness(deployment.open_service())


def test_newer_schema_is_refused(deployment, service):
    with service.store.database.begin_write() as connection:
        connection.execute(version_table.update().values(version_num="9999"))
    with pytest.raises(ConfigurationError, match="Upgrade faceverify"):
        deployment.open_service()
