"""The deployment that an import writes to: the real one, or a temporary copy for a dry run."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from faceverify.administration.startup import create_service, load_requested_model
from faceverify.errors import DeploymentNotFoundError
from faceverify.service.state import Service
from faceverify.settings import Settings
from faceverify.storage import schema
from faceverify.storage.backup import insert_page, read_table_pages
from faceverify.storage.key_files import generate_key
from faceverify.storage.migrations import upgrade_schema
from faceverify.storage.store import COMMAND_LOCK_TIMEOUT_SECONDS, Store, open_database, open_store

_DRY_RUN_TABLES = (
    schema.deployment,
    schema.models,
    schema.clients,
    schema.mean_templates,
    schema.reference_images,
)


@contextmanager
def open_import_target(settings: Settings, *, dry_run: bool) -> Iterator[Service]:
    """A dry run is a real import into a copy, so it also finds duplicates within the directory."""
    requested_model = load_requested_model(settings)
    with ExitStack() as stack:
        if dry_run:
            directory = Path(stack.enter_context(TemporaryDirectory(prefix="faceverify-")))
            store = stack.enter_context(_open_copy(settings, directory))
            settings = settings.model_copy(update={"save_face_crops": False})
        else:
            store = stack.enter_context(open_store(settings, create=True))
        yield create_service(settings, store, requested_model)


@contextmanager
def _open_copy(settings: Settings, directory: Path) -> Iterator[Store]:
    """Yield an encrypted copy in `directory`, which never holds the key."""
    try:
        original = open_store(settings)
    except DeploymentNotFoundError:
        original = None
    if original is None:
        changes = {"data_dir": directory, "database_url": None, "encryption_key_file": None}
        empty = settings.model_copy(update={**changes, "encryption_key": SecretStr(generate_key())})
        with open_store(empty, create=True) as store:
            yield store
        return
    with closing(open_database(directory / "copy.db", COMMAND_LOCK_TIMEOUT_SECONDS)) as database:
        with original, original.database.begin_snapshot() as source, database.begin_write() as copy:
            upgrade_schema(copy)
            for table in _DRY_RUN_TABLES:
                for page in read_table_pages(source, table):
                    insert_page(copy, table, table.columns.keys(), page)
        yield replace(original, database=database)
