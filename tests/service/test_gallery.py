import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceverify.decision.rule import Client, DecisionRule
from faceverify.service import gallery, identification
from faceverify.service.clients import delete_client, get_client
from faceverify.service.deployment import describe_model
from faceverify.service.enrollment import enroll_client
from faceverify.service.identification import identify_face
from faceverify.service.mean_index import MeanTemplateIndex
from faceverify.service.principal import ADMIN
from faceverify.service.verification import verify_claim
from faceverify.storage import clients
from faceverify.storage.clients import MeanChange
from tests.deployments import create_principal


@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), max_size=60))
def test_index_agrees_with_a_dictionary(operations):
    generator = np.random.default_rng(0)
    index, expected = MeanTemplateIndex(8), {}
    for client_hash, is_removal in operations:
        if is_removal:
            expected.pop(client_hash, None)
        else:
            expected[client_hash] = generator.normal(size=8)
        group_text, active_until = f",{client_hash % 2},", math.inf if client_hash % 3 else 0
        index.apply_change(
            MeanChange(client_hash, 0, expected.get(client_hash), group_text, active_until)
        )
    probes = generator.normal(size=(2, 8))
    rankings = [sorted(expected, key=lambda key: -expected[key] @ probe) for probe in probes]
    assert sorted(index.find_nearest(probes, 3)) == sorted({*rankings[0][:3], *rankings[1][:3]})
    rows = index.select_active_rows(lambda group_text: group_text == ",1,")
    active = [key for key in rankings[0] if key % 2 and key % 3]
    assert len(rows) == len(active)
    assert sorted(index.find_nearest(probes[:1], 2, rows)) == sorted(active[:2])


def test_workers_follow_each_change(deployment, people, aligned_model, monkeypatch):
    """Small sizes put clients outside the sample and the shortlist, and page the change feed."""
    monkeypatch.setattr(gallery, "CALIBRATION_SAMPLE_SIZE", 6)
    monkeypatch.setattr(identification, "MIN_SHORTLIST_SIZE", 3)
    monkeypatch.setattr(clients, "PAGE_SIZE", 2)
    service, worker = deployment.open_service(), deployment.open_service()
    enrolled = {}

    def check_worker():
        hash_client_id = service.store.cipher.hash_client_id
        sample = {key: enrolled[key] for key in sorted(enrolled, key=hash_client_id)[:6]}
        rule = DecisionRule(aligned_model.calibration, sample)
        assert vars(describe_model(worker, ADMIN).calibration) == vars(rule.describe_deployment())
        for client_id, references in enrolled.items():
            expected = rule.compute_threshold(Client(client_id, references), 0.001)
            details = get_client(worker, ADMIN, client_id)
            assert details.threshold == pytest.approx(expected.value, abs=1e-5)
            assert details.threshold_source == expected.source

    def identify_person(index):
        return identify_face(worker, ADMIN, people[index][0], limit=1).matched_client_id

    for index, images in enumerate(people[:12]):
        enroll_client(service, ADMIN, str(index), images[:2], force=True)
        enrolled[str(index)] = np.array([aligned_model.create_template(i) for i in images[:2]])
        check_worker()
    assert [identify_person(index) for index in range(12)] == list(enrolled)
    for index in range(12):
        delete_client(service, ADMIN, str(index))
        del enrolled[str(index)]
        assert identify_person(index) != str(index)
        assert index == 11 or identify_person(11) == "11"
        check_worker()


def test_identify_ranks_all_clients_and_hides_them_without_scores(service, people):
    assert identify_face(service, ADMIN, people[0][0]).candidates == ()
    for index, images in enumerate(people[:4]):
        enroll_client(service, ADMIN, str(index), images[:2], force=True)
    candidates = identify_face(service, ADMIN, people[2][0], limit=1000).candidates
    claims = [verify_claim(service, ADMIN, item.client_id, people[2][0]) for item in candidates]
    similarities = [candidate.similarity for candidate in candidates]
    assert len(candidates) == 4
    assert similarities == pytest.approx(sorted((c.similarity for c in claims), reverse=True))
    assert [c.verification_threshold for c in candidates] == [c.threshold for c in claims]
    hidden = identify_face(service, create_principal(service, "identify"), people[2][0])
    assert (hidden.matched_client_id, hidden.candidates) == ("2", None)
