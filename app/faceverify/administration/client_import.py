"""Import of clients from a directory or a table. Each client's changes are committed at once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from faceverify.administration.import_enrollment import ImageFile, enroll_files
from faceverify.administration.import_results import ImportedClient, ImportOptions
from faceverify.client_fields import ClientFields, normalize_fields
from faceverify.datasets.table import ClientRecord
from faceverify.errors import (
    ClientNotFoundError,
    ErasedClientError,
    ForbiddenError,
    ImageError,
    InvalidRequestError,
)
from faceverify.service.client_updates import apply_changes, check_group_change, select_changes
from faceverify.service.clients import require_client
from faceverify.service.enrollment_plan import (
    MAX_REFERENCE_COUNT,
    EnrollmentRequest,
    check_group_access,
    prepare_image,
)
from faceverify.service.principal import Principal
from faceverify.service.state import Service
from faceverify.storage.client_records import ClientRow, ImportState, read_client
from faceverify.storage.clients import is_erased
from faceverify.storage.references import (
    NewReference,
    ReferenceRow,
    compute_image_digest,
    mark_table_references,
    read_references,
)

# What skips one client, and not the whole import.
_CLIENT_ERRORS = (ClientNotFoundError, ErasedClientError, ForbiddenError, InvalidRequestError)


@dataclass(frozen=True, eq=False)
class _Target:
    """A record, and what was stored for its client before its images were read."""

    record: ClientRecord
    row: ClientRow | None
    references: list[ReferenceRow]
    refusal: str | None


type _Job = tuple[_Target, str | None]
# A new image, a stored one, the reason why it is unusable, or None for a job without a path.
type _Image = NewReference | ReferenceRow | str | None
type _Mapper = Callable[
    [Callable[[_Job], tuple[_Job, _Image]], Iterable[_Job]], Iterable[tuple[_Job, _Image]]
]


@dataclass(frozen=True)
class ClientImport:
    service: Service
    principal: Principal
    options: ImportOptions
    read_image: Callable[[str], bytes]

    def import_records(
        self, records: Iterable[ClientRecord], map_jobs: _Mapper = map
    ) -> Iterator[ImportedClient]:
        """Yield after each client's commit. `map_jobs` may read images in parallel, in order."""
        results = map_jobs(lambda job: (job, self._prepare_image(*job)), self._create_jobs(records))
        for target, group in groupby(results, lambda result: result[0][0]):
            record = target.record
            client = ImportedClient(record.client_id, record.row_number)
            sources = [f"row {record.row_number}"] if record.row_number else record.images
            if target.refusal:
                client.skip_files(sources, target.refusal)
            else:
                try:
                    images = [(path, image) for (_, path), image in group if path]
                    self._import_client(target, images, client)
                except _CLIENT_ERRORS as error:
                    client.skip_files(sources, str(error))
            yield client

    def _create_jobs(self, records: Iterable[ClientRecord]) -> Iterator[_Job]:
        for target in map(self._read_target, records):
            if target.refusal or not target.record.images:
                yield target, None
            else:
                yield from ((target, path) for path in target.record.images)

    def _read_target(self, record: ClientRecord) -> _Target:
        client_id = record.client_id
        with self.service.store.begin_snapshot() as transaction:
            row = read_client(transaction, client_id)
            try:
                check_group_access(transaction, self.principal, client_id)
                if not (row or self.options.include_erased) and is_erased(transaction, client_id):
                    raise ErasedClientError(client_id)
            except _CLIENT_ERRORS as error:
                return _Target(record, None, [], str(error))
            references = read_references(transaction, client_id) if row else []
        return _Target(record, row, references, None)

    def _prepare_image(self, target: _Target, path: str | None) -> _Image:
        if path is None:
            return None
        client_id = target.record.client_id
        try:
            image = self.read_image(path)
            digest = compute_image_digest(self.service.store.cipher, client_id, image)
            if stored := [row for row in target.references if row.image_digest == digest]:
                return stored[0]
            reference = prepare_image(self.service, client_id, image)
        except ImageError as error:
            return f"{error.code}: {error}"
        return replace(reference, is_from_table=target.record.row_number is not None)

    def _import_client(
        self, target: _Target, images: list[tuple[str, _Image]], client: ImportedClient
    ) -> None:
        record, new_fields = target.record, ClientFields()
        listed = [image for _, image in images if isinstance(image, ReferenceRow)]
        client.unchanged_count = len(listed)
        if target.row:
            adopted_ids = [
                row.image_id for row in listed if record.row_number and not row.is_from_table
            ]
            client.changed_fields = list(self._update_fields(record, target.row, adopted_ids))
        elif not images and record.has_all_images:
            raise InvalidRequestError(
                f"client_id {record.client_id!r} is not enrolled, and has no image. Add an image, "
                "or enroll the person by camera and import again."
            )
        else:
            new_fields = _merge_fields(record.fields, {})
            check_group_change(self.principal, [], new_fields.get("groups", []))
        # A reference is replaced only by a table whose images for the client are all usable.
        is_complete = record.row_number and record.has_all_images and images
        removed_ids = (
            [row.image_id for row in target.references if row.is_from_table and row not in listed]
            if is_complete and not any(isinstance(image, str) for _, image in images)
            else []
        )
        kept_count = len(target.references) - len(removed_ids)
        request = EnrollmentRequest(
            self.principal,
            record.client_id,
            [],
            force=self.options.force,
            removed_ids=removed_ids,
            new_fields=new_fields,
            import_state=ImportState.LISTED,
            refuses_erased=target.row is not None or not self.options.include_erased,
        )
        files = _collect_files(images, MAX_REFERENCE_COUNT - kept_count, client)
        dry_run = self.options.dry_run
        enroll_files(self.service, request, files, client, kept_count=kept_count, dry_run=dry_run)
        if client.added_count or client.removed_count or client.changed_fields:
            client.outcome = "updated" if target.row else "created"
        elif target.row and (listed or not client.skipped):
            client.outcome = "unchanged"

    def _update_fields(
        self, record: ClientRecord, row: ClientRow, adopted_ids: list[str]
    ) -> ClientFields:
        """Return the changed fields. A client with nothing to change costs no write."""
        changes, state = self._select_changes(record, row)
        if not self.options.dry_run and (changes or adopted_ids or state != row.import_state):
            with self.service.store.begin_write(record.client_id) as transaction:
                row = require_client(transaction, self.principal, record.client_id)
                changes, state = self._select_changes(record, row)
                apply_changes(self.service, transaction, self.principal, row, changes, state)
                mark_table_references(transaction, adopted_ids)
        return changes

    def _select_changes(
        self, record: ClientRecord, row: ClientRow
    ) -> tuple[ClientFields, ImportState]:
        fields = _merge_fields(record.fields, row.fields["metadata"])
        state = ImportState(row.import_state or ImportState.LISTED)
        if self.options.sync and state is ImportState.UNLISTED:
            fields["enabled"], state = True, ImportState.LISTED
        return select_changes(self.principal, row, fields), state


def _merge_fields(fields: ClientFields, stored_metadata: dict[str, object]) -> ClientFields:
    """A table sets the metadata of its own columns, and an empty cell removes that key."""
    merged = fields.copy()
    if cells := merged.pop("metadata", None):
        metadata = stored_metadata | cells
        merged["metadata"] = {key: value for key, value in metadata.items() if cells.get(key) != ""}
    return normalize_fields(merged)


def _collect_files(
    images: list[tuple[str, _Image]], max_count: int, client: ImportedClient
) -> list[ImageFile]:
    """Return the distinct new images, and add the unusable ones to `client.skipped`."""
    files: dict[bytes, ImageFile] = {}
    for path, image in images:
        if isinstance(image, str):
            client.skip_files([path], image)
        elif isinstance(image, NewReference):
            if image.digest in files or len(files) < max_count:
                files.setdefault(image.digest, ([], image))[0].append(path)
            else:
                reason = f"A client has at most {MAX_REFERENCE_COUNT} references."
                client.skip_files([path], f"too_many_references: {reason}")
    return list(files.values())
