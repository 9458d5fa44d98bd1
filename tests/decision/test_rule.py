"""The decision rule on synthetic templates, whose camera bias is known."""

from dataclasses import replace

import numpy as np
import pytest

from faceverify.decision.fitting import LabeledTemplates, add_trained_thresholds, fit_calibration
from faceverify.decision.rule import Client, DecisionRule
from faceverify.model.probe import Probe

TEMPLATE_SIZE = 128
TARGET_FAR = 0.001


def normalize_rows(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def create_people(seed, person_count, image_count=1, camera_bias=0.0):
    """Return (person_count, image_count, d) templates whose impostors average `camera_bias`."""
    generator = np.random.default_rng(seed)
    identities = generator.normal(size=(person_count, 1, TEMPLATE_SIZE))
    noise = generator.normal(size=(person_count, image_count, TEMPLATE_SIZE))
    camera = np.eye(TEMPLATE_SIZE)[0] * np.sqrt(camera_bias / (1 - camera_bias))
    return normalize_rows(normalize_rows(identities + 0.5 * noise) + camera)


def label_people(people):
    labels = np.repeat(np.arange(len(people)), people.shape[1])
    return LabeledTemplates(people.reshape(-1, TEMPLATE_SIZE), labels)


def create_clients(people, prefix="client"):
    return [Client(f"{prefix}{index}", references) for index, references in enumerate(people)]


def create_rule(calibration, clients):
    return DecisionRule(calibration, {client.client_id: client.references for client in clients})


def measure_far(rule, clients, impostors, target_far=TARGET_FAR):
    return np.mean(
        [
            (client.references @ impostors.T).max(axis=0)
            > rule.compute_threshold(client, target_far).value
            for client in clients
        ]
    )


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration([label_people(create_people(0, 200, 5))], np.empty((0, 128)), "test")


@pytest.mark.parametrize("target_far", [0.01, 0.001, 0.0001])
@pytest.mark.parametrize("reference_count", [1, 4, 50])
def test_model_threshold_meets_the_target(calibration, target_far, reference_count):
    clients = create_clients(create_people(1, 100, reference_count))
    impostors = create_people(2, 5000)[:, 0]
    far = measure_far(DecisionRule(calibration, {}), clients, impostors, target_far)
    assert target_far / 10 < far < 1.5 * target_far


@pytest.mark.parametrize(("camera_count", "other_count"), [(5, 0), (30, 0), (150, 0), (10, 140)])
def test_deployment_threshold_corrects_a_biased_camera(calibration, camera_count, other_count):
    impostors = create_people(2, 2000, camera_bias=0.3)[:, 0]
    others = create_clients(create_people(3, other_count), "other")
    fars = []
    for seed in range(10, 10 + 150 // camera_count):
        clients = create_clients(create_people(seed, camera_count, camera_bias=0.3))
        fars.append(measure_far(create_rule(calibration, clients + others), clients, impostors))
    assert measure_far(DecisionRule(calibration, {}), clients, impostors) > 0.1
    assert np.mean(fars) < 2 * TARGET_FAR


def test_deployment_threshold_needs_five_clients(calibration):
    clients = create_clients(create_people(1, 5, camera_bias=0.3))
    for count, source in [(4, "model"), (5, "deployment")]:
        rule = create_rule(calibration, clients[:count])
        assert rule.compute_threshold(clients[0], TARGET_FAR).source == source
        assert rule.describe_deployment().active == (source == "deployment")


def test_threshold_ignores_the_enrollment_order(calibration):
    clients = create_clients(create_people(1, 30, 2, camera_bias=0.3))
    forward, backward = create_rule(calibration, clients), create_rule(calibration, clients[::-1])
    for client in clients:
        assert forward.compute_threshold(client, 0.01) == backward.compute_threshold(client, 0.01)


def test_one_person_under_several_ids_is_still_verified(calibration):
    (person,) = create_people(1, 1, 5)
    clients = create_clients([*person[:4, None], *create_people(2, 1)])
    assert (
        create_rule(calibration, clients).decide_claim(clients[0], Probe(person[4]), 0.001).verified
    )


@pytest.mark.parametrize("source", ["model", "cohort", "trained", "deployment"])
def test_stricter_target_raises_every_source(calibration, source):
    people = create_people(1, 20, 2, camera_bias=0.3)
    clients = create_clients(people)
    if source == "cohort":
        calibration = replace(calibration, cohort=people[:, 0])
    if source == "trained":
        client_ids, labeled = [client.client_id for client in clients], label_people(people)
        calibration = add_trained_thresholds(calibration, client_ids, labeled, labeled)
    rule = create_rule(calibration, clients if source == "deployment" else [])
    thresholds = [rule.compute_threshold(clients[0], far) for far in np.logspace(-1, -14, 20)]
    assert {threshold.source for threshold in thresholds} == {source}
    assert np.all(np.diff([threshold.value for threshold in thresholds] + [1]) > 0)


def test_client_in_the_cohort_is_still_verified(calibration):
    people = create_people(1, 50, 3)
    rule = DecisionRule(replace(calibration, cohort=people[:, 0]), {})
    assert rule.decide_claim(Client("a", people[0, :2]), Probe(people[0, 2]), TARGET_FAR).verified


def test_identify_meets_the_target_over_all_clients(calibration):
    people = create_people(1, 200, 2)
    clients = create_clients(people[:, :1])
    rule = create_rule(calibration, clients)
    results = [
        rule.identify_probe(clients, Probe(probe), 0.01, len(clients), limit=1)
        for probe in create_people(2, 300)[:, 0]
    ]
    assert sum(result.matched_client_id is not None for result in results) <= 6
    genuine = rule.identify_probe(clients, Probe(people[7, 1]), 0.01, len(clients), limit=3)
    assert genuine.matched_client_id == "client7"
    similarities = [candidate.similarity for candidate in genuine.candidates]
    assert similarities == sorted(similarities, reverse=True)
    assert [item.threshold > item.verification_threshold for item in genuine.candidates] == [
        True
    ] * 3


def test_duplicate_is_found_in_any_image(calibration):
    people = create_people(1, 21, 2)
    clients = create_clients(people[:20, :1])
    rule = create_rule(calibration, clients)
    assert rule.find_duplicate(clients, people[20], 20) is None
    assert rule.find_duplicate(clients, people[[20, 3], 1], 20) == "client3"


def test_mismatch_names_the_other_person(calibration):
    first, second = create_people(1, 2, 3)
    rule, empty = DecisionRule(calibration, {}), first[:0]
    assert rule.find_mismatch(first, empty) is None
    assert rule.find_mismatch(first[1:], first[:1]) is None
    assert rule.find_mismatch(np.vstack([second[:1], first]), empty) == 0
    assert rule.find_mismatch(second, first) is not None
    assert rule.find_mismatch(np.vstack([second, first[:1]]), first[1:2]) in range(3)
    assert rule.find_mismatch(np.vstack([first[:2], second[:2]]), empty) is not None


def test_chain_of_similar_images_is_not_one_person(calibration):
    people = create_people(1, 12)[:, 0]
    chain = normalize_rows(people[:-1] + people[1:])
    assert (np.vecdot(chain[:-1], chain[1:]) > calibration.mismatch_threshold).all()
    assert DecisionRule(calibration, {}).find_mismatch(chain, chain[:0]) is not None


def test_few_people_give_extrapolated_and_cautious_thresholds():
    impostors = create_people(2, 2000)[:, 0]
    clients = create_clients(create_people(1, 20))
    fars = []
    for seed in range(10, 30):
        small = fit_calibration([label_people(create_people(seed, 6, 4))], impostors[:0], "test")
        assert small.evidence.min_measured_far > TARGET_FAR
        fars.append(measure_far(DecisionRule(small, {}), clients, impostors))
    assert np.mean(fars) < 2 * TARGET_FAR
