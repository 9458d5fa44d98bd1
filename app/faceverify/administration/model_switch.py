"""A change of model: new templates from the stored crops, committed in one transaction."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np

from faceverify.administration.startup import has_same_templates, load_stored_model, store_model
from faceverify.arrays import FloatArray
from faceverify.errors import ImageError, ModelError
from faceverify.features.batch import map_in_threads
from faceverify.service.clients import remove_client
from faceverify.service.principal import COMMAND_LINE
from faceverify.service.state import Service
from faceverify.storage.clients import publish_means
from faceverify.storage.database import WriteMode
from faceverify.storage.deployment import read_deployment
from faceverify.storage.references import (
    CropRow,
    delete_references,
    read_crops,
    read_image_ids,
    replace_templates,
)
from faceverify.storage.store import Transaction

_BATCH_SIZE = 200

type _ImageIds = Mapping[str, list[str]]


@dataclass(frozen=True)
class ClientProblem:
    """A client with references that do not carry over. With none left, it is deleted."""

    client_id: str
    reasons: tuple[str, ...]
    usable_count: int
    reference_count: int


@dataclass(frozen=True)
class SwitchResult:
    """The counts are of what was switched, or would have been."""

    is_switched: bool
    client_count: int
    reference_count: int
    problems: tuple[ClientProblem, ...]


class ModelSwitch:
    """Moves the store of `service` to its model."""

    def __init__(self, service: Service, on_progress: Callable[[int, int], object]) -> None:
        self._service = service
        self._on_progress = on_progress
        self._templates: dict[str, FloatArray] = {}
        self._problems: dict[str, str] = {}

    def is_needed(self) -> bool:
        return self._service.store.model_fingerprint != self._service.model.fingerprint

    def switch_model(self, *, force: bool) -> SwitchResult:
        """Change nothing if a reference has a problem, unless `force`."""
        store = self._service.store
        if self._keeps_templates():
            with store.begin_write(mode=WriteMode.EXCLUSIVE) as transaction:
                store_model(
                    transaction.connection, store, self._service.model, keeps_templates=True
                )
                image_ids: _ImageIds = read_image_ids(transaction)
            store.database.erase_deleted_bytes()
            return SwitchResult(True, len(image_ids), sum(map(len, image_ids.values())), ())
        # The service runs on meanwhile. Each pass takes up what was enrolled during the last, so
        # that little is left to compute under the lock.
        for _ in range(2):
            # Not a snapshot, which would hold back erasures for as long as the pass takes.
            with store.database.connect() as connection:
                transaction = store.create_transaction(connection, read_deployment(connection))
                self._compute_missing_templates(transaction)
        with store.begin_write(mode=WriteMode.EXCLUSIVE) as transaction:
            image_ids = self._compute_missing_templates(transaction)
            problems = tuple(self._list_problems(image_ids))
            usable = {
                client_id: usable_ids
                for client_id, ids in image_ids.items()
                if (usable_ids := [image_id for image_id in ids if image_id in self._templates])
            }
            if is_switched := force or not problems:
                self._delete_unusable(transaction, problems, image_ids)
                self._store_templates(transaction, usable)
        if is_switched:
            store.database.erase_deleted_bytes()
        return SwitchResult(is_switched, len(usable), sum(map(len, usable.values())), problems)

    def _keeps_templates(self) -> bool:
        service = self._service
        # The stored model's weights may be gone, which the crops do not need.
        with suppress(ModelError):
            return has_same_templates(
                load_stored_model(service.settings, service.store), service.model
            )
        return False

    def _compute_missing_templates(self, transaction: Transaction) -> _ImageIds:
        image_ids = read_image_ids(transaction)
        all_ids = sorted(image_id for ids in image_ids.values() for image_id in ids)
        missing = [
            id_ for id_ in all_ids if id_ not in self._templates and id_ not in self._problems
        ]
        rows = (
            row
            for batch in batched(missing, _BATCH_SIZE, strict=False)
            for row in read_crops(transaction, batch)
        )
        done_count = len(all_ids) - len(missing)
        for index, _ in enumerate(map_in_threads(self._compute_template, rows), done_count + 1):
            self._on_progress(index, len(all_ids))
        return image_ids

    def _compute_template(self, row: CropRow) -> None:
        model = self._service.model
        if row.is_aligned is None:
            self._problems[row.image_id] = "no crop is stored (FACEVERIFY_SAVE_FACE_CROPS=false)"
            return
        if not row.crop:
            self._problems[row.image_id] = "the crop is damaged"
            return
        try:
            face = model.extractor.reader.read_crop(row.crop)
        except ImageError as error:
            self._problems[row.image_id] = f"the new model finds no usable face ({error.code})"
        else:
            self._templates[row.image_id] = model.create_face_template(face)
            if model.extractor.aligned and not row.is_aligned:
                self._problems[row.image_id] = (
                    "the crop is twice the face box, and an --aligned model would take all of it "
                    "as the face"
                )

    def _list_problems(self, image_ids: _ImageIds) -> Iterator[ClientProblem]:
        for client_id, ids in sorted(image_ids.items()):
            if reasons := sorted({self._problems[id_] for id_ in ids if id_ in self._problems}):
                usable_count = sum(image_id in self._templates for image_id in ids)
                yield ClientProblem(client_id, tuple(reasons), usable_count, len(ids))

    def _delete_unusable(
        self, transaction: Transaction, problems: tuple[ClientProblem, ...], image_ids: _ImageIds
    ) -> None:
        for problem in problems:
            if problem.usable_count:
                ids = image_ids[problem.client_id]
                delete_references(transaction, [id_ for id_ in ids if id_ not in self._templates])
            else:
                remove_client(self._service, transaction, COMMAND_LINE, problem.client_id)

    def _store_templates(self, transaction: Transaction, image_ids: _ImageIds) -> None:
        model, templates, connection = self._service.model, self._templates, transaction.connection
        store_model(connection, self._service.store, model, keeps_templates=False)
        transaction = replace(transaction, deployment=read_deployment(connection))
        for batch in batched(image_ids.items(), _BATCH_SIZE, strict=False):
            replace_templates(
                transaction, [(owner, id_, templates[id_]) for owner, ids in batch for id_ in ids]
            )
            publish_means(
                transaction,
                {owner: np.array([templates[id_] for id_ in ids]) for owner, ids in batch},
            )
