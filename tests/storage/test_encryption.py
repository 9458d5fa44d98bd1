import subprocess
import sys

import pytest
from sqlalchemy import select

from faceverify.errors import DamagedRecordError
from faceverify.service.api_keys import KeyOptions, create_api_key
from faceverify.service.clients import delete_client, delete_image
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN, Scope
from faceverify.service.verification import verify_claim
from faceverify.storage.schema import crops, mean_templates, reference_images
from tests.server import wait_until

CLIENT_ID = "alice-7f3a9c"
COLUMNS = (
    crops.c.encrypted_crop,
    reference_images.c.encrypted_template,
    mean_templates.c.encrypted_template,
)


def read_database_files(deployment):
    """Use another process: closing a file here would drop this process's SQLite locks."""
    # The WAL first, so that a concurrent checkpoint cannot move bytes past the reads.
    paths = sorted((deployment.directory / "data").glob("faceverify.db*"), reverse=True)
    script = "import sys; [sys.stdout.buffer.write(open(p, 'rb').read()) for p in sys.argv[1:]]"
    return subprocess.check_output([sys.executable, "-c", script, *paths])


def read_ciphertext_fragments(service):
    with service.store.database.connect() as connection:
        values = [value for column in COLUMNS for value in connection.scalars(select(column))]
    return {fragment for value in values for fragment in (value[:16], value[-16:])}


def test_files_hold_no_plaintext(sqlite_deployment, people, aligned_model):
    service = sqlite_deployment.open_service()
    image = people[0][0]
    enroll_client(service, ADMIN, CLIENT_ID, [image])
    key = create_api_key(
        service.settings, service.store, ADMIN, KeyOptions("door", [Scope.VERIFY], 0)
    ).key
    content = read_database_files(sqlite_deployment)
    assert CLIENT_ID.encode() in content
    for secret in (
        aligned_model.create_template(image).tobytes()[:16],
        aligned_model.extractor.reader.read_face(image).encode_crop()[1000:1016],
        aligned_model.calibration.cohort.tobytes()[:16],
        key.encode(),
    ):
        assert secret not in content


@pytest.mark.parametrize("removal", ["delete", "replace", "delete_image"])
def test_removed_bytes_leave_the_files(sqlite_deployment, people, removal):
    service = sqlite_deployment.open_service()
    enrollment = enroll_client(service, ADMIN, CLIENT_ID, people[0][:2])
    enroll_client(service, ADMIN, "bob", people[1][:2])
    verify_claim(service, ADMIN, CLIENT_ID, people[1][0])
    fragments, before = read_ciphertext_fragments(service), read_database_files(sqlite_deployment)
    if removal == "delete":
        delete_client(service, ADMIN, CLIENT_ID)
    elif removal == "replace":
        enroll_client(service, ADMIN, CLIENT_ID, people[2][:1], replace=True)
    else:
        delete_image(service, ADMIN, CLIENT_ID, enrollment.images[0].image_id)
    after = read_database_files(sqlite_deployment)
    with service.store.database.connect() as connection:
        kept = [value for column in COLUMNS for value in connection.scalars(select(column))]
    removed = [item for item in fragments if not any(item in (value or b"") for value in kept)]
    assert sum(fragment in before for fragment in removed) >= 4
    assert not any(fragment in after for fragment in removed)
    assert (CLIENT_ID.encode() in after) == (removal != "delete")


def test_erasure_completes_after_a_reader_finishes(sqlite_deployment, people):
    service = sqlite_deployment.open_service()
    enroll_client(service, ADMIN, CLIENT_ID, people[0][:2])
    with service.store.begin_snapshot():
        delete_client(service, ADMIN, CLIENT_ID)
        enroll_client(service, ADMIN, "bob", people[1][:1])
        assert CLIENT_ID.encode() in read_database_files(sqlite_deployment)
    wait_until(lambda: CLIENT_ID.encode() not in read_database_files(sqlite_deployment))


def test_moved_reference_does_not_verify(deployment, service, people):
    for index, client_id in enumerate(("alice", "bob", "mallory")):
        enroll_client(service, ADMIN, client_id, people[index][:1], force=True)
    hash_client_id = service.store.cipher.hash_client_id
    with service.store.database.begin_write() as connection:
        connection.execute(
            reference_images.update()
            .where(reference_images.c.client_hash == hash_client_id("mallory"))
            .values(client_hash=hash_client_id("alice"))
        )
    worker = deployment.open_service()
    with pytest.raises(DamagedRecordError):
        verify_claim(worker, ADMIN, "alice", people[2][0])
    assert identify_face(worker, ADMIN, people[2][0]).matched_client_id is None
    assert verify_claim(worker, ADMIN, "bob", people[1][0]).verified
    delete_client(worker, ADMIN, "alice")
