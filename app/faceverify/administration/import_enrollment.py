"""Enrollment of one client's files in an import, without those that show someone else."""

from dataclasses import replace
from pathlib import PurePath

from faceverify.administration.import_results import ImportedClient
from faceverify.datasets.numbered_files import remove_number_suffix
from faceverify.errors import TooManyReferencesError
from faceverify.service.enrollment import DuplicateClientError, store_enrollment
from faceverify.service.enrollment_plan import (
    EnrollmentPlan,
    EnrollmentRequest,
    MismatchedImageError,
    may_name_client,
    plan_enrollment,
)
from faceverify.service.state import Service
from faceverify.storage.references import NewReference

# An image, and the paths of its copies.
type ImageFile = tuple[list[str], NewReference]


def enroll_files(
    service: Service,
    request: EnrollmentRequest,
    files: list[ImageFile],
    client: ImportedClient,
    *,
    kept_count: int,
    dry_run: bool,
) -> None:
    """Apply `request` with `files` as its images. It keeps `kept_count` stored references."""
    client_id = request.client_id
    mismatch_reason = (
        f"face_mismatch: The images of {client_id!r} show different people. Remove the wrong "
        "ones, or use --force if they are one person."
    )
    # Without a majority, or stored references, nothing says which of the people is the client.
    min_count = 1 if kept_count else len(files) // 2 + 1
    reason = mismatch_reason
    if len(files) > 2 and client.row_number is None:
        directory = str(PurePath(files[0][0][0]).parent)
        reason = (
            f"face_mismatch: The images of {client_id!r} show several people, and none has the "
            f"majority. If each file is one person, import {directory!r}."
        )
    while len(files) >= min_count or request.removed_ids:
        request = replace(request, images=[image for _, image in files])
        try:
            plan = (
                _preview_plan(service, request)
                if dry_run
                else store_enrollment(service, request)[0]
            )
        except MismatchedImageError as error:
            client.skip_files(files.pop(error.image_index)[0], mismatch_reason)
            # The skipped file may be the replacement of a stored one.
            request = replace(request, removed_ids=())
        except DuplicateClientError as error:
            other = repr(error.other_client_id) if error.other_client_id else "another client"
            reason = (
                f"duplicate_face: The face of {client_id!r} is already enrolled as {other}. Use "
                "--force if they are different people."
            )
            stem = remove_number_suffix(client_id)
            if stem == remove_number_suffix(error.other_client_id or ""):
                reason += f" If not, put their files in one subdirectory named {stem!r}."
            break
        except TooManyReferencesError as error:
            reason = f"{error.code}: {error}"
            break
        else:
            client.added_count, client.removed_count = len(plan.added), len(plan.removed)
            client.unchanged_count += sum(len(paths) for paths, _ in files) - len(plan.added)
            return
    client.skip_files([path for paths, _ in files for path in paths], reason)


def _preview_plan(service: Service, request: EnrollmentRequest) -> EnrollmentPlan:
    with service.store.begin_snapshot() as transaction:
        plan = plan_enrollment(service, transaction, request)
        if (other_id := plan.duplicate_client_id) is not None:
            is_named = may_name_client(transaction, request.principal, other_id)
            raise DuplicateClientError(request.client_id, other_id if is_named else None)
    return plan
