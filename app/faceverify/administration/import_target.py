"""The deployment that an import writes to: the real one, or a temporary copy for a dry run."""

from collections.abc import Iterator
from contextlib import contextmanager

from faceverify.administration.startup import create_service, load_requested_model
from faceverify.errors import DeploymentNotFoundError
from faceverify.service.state import Service
from faceverify.settings import Settings
from faceverify.storage import schema
from faceverify.storage.store import Store, open_store
from faceverify.storage.temporary import copy_store, create_empty_store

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
    if dry_run:
        settings = settings.model_copy(update={"save_face_crops": False})
    with _open_copy(settings) if dry_run else open_store(settings, create=True) as store:
        yield create_service(settings, store, requested_model)


def _open_copy(settings: Settings) -> Store:
    try:
        with open_store(settings) as original:
            return copy_store(original, _DRY_RUN_TABLES)
    except DeploymentNotFoundError:
        return create_empty_store()
