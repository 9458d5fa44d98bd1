"""Enrollment of a directory: images on all cores, and one transaction per client."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from faceverify.datasets.directory import DatasetImage, SkippedFile
from faceverify.errors import ImageError, TooManyReferencesError
from faceverify.features.batch import map_in_threads
from faceverify.imaging.files import read_image_file
from faceverify.service.enrollment import DuplicateClientError, store_enrollment
from faceverify.service.enrollment_plan import (
    MAX_REFERENCE_COUNT,
    EnrollmentRequest,
    MismatchedImageError,
    prepare_image,
)
from faceverify.service.principal import COMMAND_LINE
from faceverify.service.state import Service
from faceverify.storage.references import NewReference, compute_image_digest, read_references


@dataclass
class ImportedClient:
    """What became of one client's files. A file that was stored before is `unchanged`."""

    added_count: int = 0
    unchanged_count: int = 0
    skipped: list[SkippedFile] = field(default_factory=list)

    def skip_files(self, paths: Sequence[Path], reason: str) -> None:
        self.skipped += [SkippedFile(path, reason) for path in paths]


@dataclass(frozen=True)
class _Job:
    client_id: str
    path: Path
    stored_digests: frozenset[bytes]


def import_images(
    service: Service, images: Sequence[DatasetImage], *, force: bool
) -> Iterator[ImportedClient]:
    """Enroll `images`, which are grouped by client, and yield after each client's commit."""

    def prepare_job(job: _Job) -> tuple[_Job, NewReference | str | None]:
        """Return the image, the reason why it is unusable, or None if it is already stored."""
        try:
            image = read_image_file(job.path)
            digest = compute_image_digest(service.store.cipher, job.client_id, image)
            if digest in job.stored_digests:
                return job, None
            return job, prepare_image(service, job.client_id, image)
        except ImageError as error:
            return job, f"{error.code}: {error}"

    results = map_in_threads(prepare_job, _create_jobs(service, images))
    for client_id, group in groupby(results, lambda result: result[0].client_id):
        client = ImportedClient()
        accepted: dict[bytes, tuple[list[Path], NewReference]] = {}
        for job, image in group:
            if image is None:
                client.unchanged_count += 1
            elif isinstance(image, str):
                client.skip_files([job.path], image)
            elif image.digest in accepted:
                accepted[image.digest][0].append(job.path)
            elif len(accepted) + len(job.stored_digests) < MAX_REFERENCE_COUNT:
                accepted[image.digest] = ([job.path], image)
            else:
                reason = f"A client has at most {MAX_REFERENCE_COUNT} references."
                client.skip_files([job.path], f"too_many_references: {reason}")
        is_new = not job.stored_digests
        _enroll_files(service, client_id, [*accepted.values()], client, is_new=is_new, force=force)
        yield client


def _create_jobs(service: Service, images: Sequence[DatasetImage]) -> Iterator[_Job]:
    for client_id, group in groupby(images, lambda image: image.client_id):
        with service.store.begin_snapshot() as transaction:
            rows = read_references(transaction, client_id)
        digests = frozenset(row.image_digest for row in rows)
        yield from (_Job(client_id, image.path, digests) for image in group)


def _enroll_files(
    service: Service,
    client_id: str,
    files: list[tuple[list[Path], NewReference]],
    client: ImportedClient,
    *,
    is_new: bool,
    force: bool,
) -> None:
    """Enroll `files`, each an image with the paths of its copies, without those that mismatch."""
    mismatch_reason = (
        f"face_mismatch: The images of {client_id!r} show different people. Remove the wrong "
        "ones, or use --force if they are one person."
    )
    # Without a majority, or stored references, nothing says which of the people is the client.
    min_count = len(files) // 2 + 1 if is_new else 1
    reason = mismatch_reason
    while len(files) >= min_count:
        images = [image for _, image in files]
        try:
            request = EnrollmentRequest(COMMAND_LINE, client_id, images, force=force)
            plan, *_ = store_enrollment(service, request)
        except MismatchedImageError as error:
            client.skip_files(files.pop(error.image_index)[0], mismatch_reason)
        except DuplicateClientError as error:
            reason = (
                f"duplicate_face: The face of {client_id!r} is already enrolled as "
                f"{error.other_client_id!r}. Use --force if they are different people."
            )
            break
        except TooManyReferencesError as error:
            reason = f"{error.code}: {error}"
            break
        else:
            client.added_count = len(plan.added)
            client.unchanged_count += sum(len(paths) for paths, _ in files) - len(plan.added)
            return
    client.skip_files([path for paths, _ in files for path in paths], reason)
