from concurrent.futures import ThreadPoolExecutor

import pytest

from faceverify import errors
from faceverify.service.attempts import list_attempts
from faceverify.service.client_lists import list_clients
from faceverify.service.clients import get_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from tests.deployments import create_principal


def get_image_ids(result):
    return [image.image_id for image in result.images]


def test_enrolled_client_is_verified_by_another_worker(deployment, service, people):
    enrollment = enroll_client(service, ADMIN, "alice", people[0][:3])
    worker = deployment.open_service()
    genuine = verify_claim(worker, ADMIN, "alice", people[0][1])
    impostor = verify_claim(worker, ADMIN, "alice", people[1][0])
    assert (genuine.verified, impostor.verified) == (True, False)
    assert genuine.similarity == pytest.approx(1, abs=1e-5)
    assert genuine.threshold == pytest.approx(enrollment.threshold)


def test_resending_stores_nothing_and_changes_need_manage(service, people):
    kiosk = create_principal(service, "enroll")
    images = people[0]
    first = enroll_client(service, kiosk, "alice", [images[0], images[1], images[0]])
    ids = get_image_ids(first)
    assert ids[0] == ids[2] != ids[1]
    assert first.threshold is None
    for replace in (False, True):
        again = enroll_client(service, kiosk, "alice", images[1::-1], replace=replace)
        assert get_image_ids(again) == ids[1::-1]
    for options in ({"images": images[2:3]}, {"images": images[:1], "replace": True}):
        with pytest.raises(errors.ForbiddenError):
            enroll_client(service, kiosk, "alice", **options)
    with pytest.raises(errors.ForbiddenError, match="force"):
        enroll_client(service, kiosk, "bob", people[1][:1], force=True)
    assert get_image_ids(get_client(service, ADMIN, "alice")) == ids[:2]
    assert len(list_attempts(service, ADMIN).attempts) == 1


def test_replace_keeps_only_the_given_images(service, people):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    replaced = enroll_client(service, ADMIN, "alice", people[1][:1], replace=True)
    assert get_image_ids(get_client(service, ADMIN, "alice")) == get_image_ids(replaced)
    assert not verify_claim(service, ADMIN, "alice", people[0][0]).verified
    assert identify_face(service, ADMIN, people[1][0]).matched_client_id == "alice"


def test_one_bad_image_stores_nothing(service, people):
    with pytest.raises(errors.InvalidImageError, match=r"images\[1\]"):
        enroll_client(service, ADMIN, "alice", [people[0][0], b"text"])
    for images in ([], people[0][:1] * 11):
        with pytest.raises(errors.InvalidRequestError, match="1 to 10"):
            enroll_client(service, ADMIN, "alice", images)
    assert list_clients(service, ADMIN).client_count == 0


def test_reference_limit(service, people):
    images = [image for person in people for image in person]
    for start in range(0, 50, 10):
        enroll_client(service, ADMIN, "alice", images[start : start + 10], force=True)
    with pytest.raises(errors.TooManyReferencesError):
        enroll_client(service, ADMIN, "alice", images[50:51], force=True)
    enroll_client(service, ADMIN, "alice", images[:1])
    assert get_client(service, ADMIN, "alice").reference_count == 50


def test_mismatch_names_the_image(deployment, strict_model_path, people, impostor_image):
    service = deployment.open_service(model=str(strict_model_path))
    images = [people[0][0], people[0][0], people[0][1], impostor_image]
    with pytest.raises(errors.FaceMismatchError, match=r"images\[3\]"):
        enroll_client(service, ADMIN, "alice", images)
    enroll_client(service, ADMIN, "alice", people[0][:2])
    with pytest.raises(errors.FaceMismatchError, match=r"images\[0\]"):
        enroll_client(service, ADMIN, "alice", [impostor_image])
    enroll_client(service, ADMIN, "alice", [impostor_image], force=True)
    assert list_attempts(service, ADMIN).attempts[0].outcome == "forced"


def test_duplicate_names_the_other_client_only_to_those_who_may_know(deployment, service, people):
    enroll_client(service, ADMIN, "alice", people[0][:2])
    with pytest.raises(errors.DuplicateFaceError, match="'alice'"):
        enroll_client(service, ADMIN, "bob", people[0][:1])
    with pytest.raises(errors.DuplicateFaceError) as caught:
        enroll_client(service, create_principal(service, "enroll"), "bob", people[0][:1])
    assert "alice" not in str(caught.value)
    enroll_client(service, ADMIN, "bob", people[0][:1], force=True)
    lenient = deployment.open_service(reject_duplicate_faces=False)
    enroll_client(lenient, ADMIN, "carol", people[0][:1])
    assert list_clients(service, ADMIN).client_count == 3


def test_concurrent_enrollments_of_one_face_admit_one(deployment, service, people):
    workers = [service, deployment.open_service()]

    def enroll(index):
        try:
            return enroll_client(workers[index % 2], ADMIN, f"id{index}", people[0][:1]).client_id
        except errors.DuplicateFaceError:
            return None

    with ThreadPoolExecutor(8) as executor:
        enrolled = [client_id for client_id in executor.map(enroll, range(8)) if client_id]
    assert [client.client_id for client in list_clients(service, ADMIN).clients] == enrolled
    assert len(enrolled) == 1


def test_concurrent_retries_store_each_image_once(deployment, service, people):
    workers = [service, deployment.open_service()] * 4
    with ThreadPoolExecutor(8) as executor:
        results = list(
            executor.map(
                lambda worker: enroll_client(worker, ADMIN, "alice", people[0][:2]), workers
            )
        )
    stored_ids = get_image_ids(get_client(service, ADMIN, "alice"))
    assert [get_image_ids(result) for result in results] == [stored_ids] * 8


def test_ids_are_compared_in_nfc_and_by_case(service, people):
    enroll_client(service, ADMIN, "Zoe\u0308", people[0][:1])
    assert verify_claim(service, ADMIN, "Zoë", people[0][0]).verified
    with pytest.raises(errors.ClientNotFoundError):
        verify_claim(service, ADMIN, "zoë", people[0][0])
