"""Opening a deployment: its keys, its tables and its model."""

from dataclasses import replace

from sqlalchemy import Connection

from faceverify.errors import ConfigurationError, ModelError
from faceverify.model.file_format import deserialize_model, serialize_model
from faceverify.model.loading import find_shipped_name, load_model
from faceverify.model.model import Model
from faceverify.service.deployment import find_upgrade_command
from faceverify.service.state import Service
from faceverify.settings import Settings, decode_webhook_secret
from faceverify.storage.api_keys import compute_key_digest
from faceverify.storage.database import WriteMode, locate_database
from faceverify.storage.deployment import (
    read_deployment,
    read_model_bytes,
    replace_model,
    update_deployment,
)
from faceverify.storage.key_files import locate_key
from faceverify.storage.store import Store, open_database, open_store

REQUEST_LOCK_TIMEOUT_SECONDS = 5.0
MIN_RECOMMENDED_KEY_LENGTH = 16


def open_service(settings: Settings) -> Service:
    """Create or upgrade the deployment. The result has no open connection, so it may be forked."""
    admin_source = locate_key(settings, "admin")
    if settings.webhook_url:
        decode_webhook_secret(settings.webhook_secret)
    # Loaded first, so that a mistyped model leaves no files behind.
    requested_model = load_requested_model(settings)
    with open_store(settings, create=True) as store:
        service = create_service(settings, store, requested_model)
        with store.database.begin_write() as connection:
            update_deployment(connection, sends_webhooks=settings.webhook_url is not None)
        if not store.database.is_remote:
            admin_source.create_missing_file()
    database = open_database(locate_database(settings), REQUEST_LOCK_TIMEOUT_SECONDS)
    database.redacts_errors = True
    return replace(
        service,
        store=replace(service.store, database=database),
        admin_key_digest=compute_key_digest(store.cipher, admin_source.read_key()),
    )


def describe_service(service: Service) -> list[str]:
    """Return the lines of the startup text."""
    model, admin_source = service.model, locate_key(service.settings, "admin")
    command = find_upgrade_command(service)
    return [
        *describe_store(service.store),
        f"Admin key: {admin_source}",
        f"Model: {model.extractor.name} features, fingerprint {model.fingerprint[:12]}",
        f"Model's terms of use: {model.extractor.terms_of_use}",
        *([f"A newer model is available. To use it, run: {command}"] if command else []),
        *(
            f"Warning: the key in {source} is short enough to guess. Use 32 random characters."
            for source in (admin_source, service.store.key_source)
            if len(source.read_key()) < MIN_RECOMMENDED_KEY_LENGTH
        ),
    ]


def describe_store(store: Store) -> list[str]:
    return [
        f"Database: {store.database.location}{' (new and empty)' if store.is_new else ''}",
        f"Encryption key: {store.key_source} (the data is unreadable without it: keep a copy, "
        "apart from the backups)",
    ]


def load_requested_model(settings: Settings) -> Model | None:
    return None if settings.model is None else load_model(settings.model, settings.model_dir)


def create_service(settings: Settings, store: Store, requested_model: Model | None) -> Service:
    """Use `requested_model`, else the database's model, else `default`, and store it."""
    if requested_model and requested_model.fingerprint == store.model_fingerprint:
        return Service(settings, store, requested_model)
    try:
        stored_model = load_stored_model(settings, store)
    except ModelError:
        if requested_model is None:
            raise
        stored_model = None
    if stored_model and requested_model is None:
        return Service(settings, store, stored_model)
    model = requested_model or load_model("default")
    keeps_templates = has_same_templates(stored_model, model)
    with store.database.begin_write(WriteMode.EXCLUSIVE) as connection:
        deployment = read_deployment(connection)
        if deployment.model_fingerprint == store.model_fingerprint:
            if keeps_templates or not deployment.client_count:
                store_model(connection, store, model, keeps_templates=keeps_templates)
                return Service(settings, replace(store, model_fingerprint=model.fingerprint), model)
            # An upgrade changes no template, and must not stop `serve --model sface` from starting.
            if stored_model and find_shipped_name(stored_model) == settings.model:
                return Service(settings, store, stored_model)
            raise ConfigurationError(
                f"The database's {deployment.client_count} clients were enrolled with another "
                f"model than {settings.model!r}. Leave out --model and FACEVERIFY_MODEL to keep "
                f"theirs, or change it with: faceverify switch-model {settings.model}"
            )
    # Another process stored a model meanwhile.
    store = replace(store, model_fingerprint=deployment.model_fingerprint)
    return create_service(settings, store, requested_model)


def has_same_templates(stored_model: Model | None, model: Model) -> bool:
    return bool(stored_model and stored_model.template_fingerprint == model.template_fingerprint)


def store_model(
    connection: Connection, store: Store, model: Model, *, keeps_templates: bool
) -> None:
    """Make `model` the database's. Unless it `keeps_templates`, the caller replaces them all."""
    replace_model(connection, store.cipher, model.fingerprint, serialize_model(model))
    if not keeps_templates:
        update_deployment(connection, template_context=model.template_fingerprint)


def load_stored_model(settings: Settings, store: Store) -> Model | None:
    """Return the model that the database had when `store` was opened, if any."""
    if store.model_fingerprint is None:
        return None
    with store.begin_snapshot() as transaction:
        data = read_model_bytes(transaction.connection, store.cipher)
    try:
        return None if data is None else deserialize_model(data, settings.model_dir)
    except ModelError as error:
        raise ModelError(f"the database's model cannot be loaded: {error}") from error
