from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from faceverify.datasets.pairs import Pair
from faceverify.decision.rule import Client, DecisionRule
from faceverify.errors import DatasetError
from faceverify.evaluation.four_fold import evaluate_fold, split_fold
from faceverify.evaluation.lausanne import evaluate_lausanne_split
from faceverify.evaluation.lausanne_splits import draw_split
from faceverify.evaluation.pairs import assign_folds, measure_folds
from faceverify.evaluation.protocols import Experiment
from faceverify.evaluation.systems import MethodSystem, ModelSystem
from faceverify.training.samples import group_by_label
from tests.samples import read_samples

ORL_LABELS = np.repeat(range(40), 10)


@pytest.fixture
def samples(orl_directory):
    return read_samples(orl_directory)


@pytest.fixture
def nmffaces(aligned_model):
    return MethodSystem("nmffaces", aligned_model.extractor, {"basis_count": 40})


@pytest.fixture
def experiment(aligned_model, orl_directory):
    return Experiment(ModelSystem("model", aligned_model), read_samples(orl_directory, 64))


def replace_with_noise(samples, indices):
    features = samples.features.copy()
    features[indices] = np.random.default_rng(0).random(features[indices].shape)
    return replace(samples, features=features)


@pytest.mark.parametrize(("configuration", "counts"), [("I", (3, 3, 4)), ("II", (5, 2, 3))])
def test_lausanne_scales_to_orl(configuration, counts):
    split = draw_split(ORL_LABELS, configuration, np.random.default_rng(0))
    parts = (split.references, split.evaluation, split.test)
    assert sorted(np.concatenate(parts)) == list(range(400))
    people = zip(*(np.bincount(ORL_LABELS[part], minlength=40) for part in parts), strict=True)
    assert sorted(people) == [(0, 0, 10)] * 8 + [(0, 10, 0)] * 4 + [counts] * 28


def test_unseen_clients_are_not_in_the_training_set():
    split = draw_split(ORL_LABELS, "I", np.random.default_rng(0), unseen_clients=True)
    others = np.concatenate([split.references, split.evaluation, split.test])
    assert set(ORL_LABELS[split.training]).isdisjoint(ORL_LABELS[others])
    assert len(set(ORL_LABELS[split.training])) == len(set(ORL_LABELS[split.references])) == 14


def test_four_folds_are_odd_even_first_and_last():
    training = [split_fold(np.repeat([0, 1], 4), fold)[0][0].tolist() for fold in range(4)]
    assert training == [[0, 2], [1, 3], [0, 1], [2, 3]]


@pytest.mark.parametrize("protocol", ["lausanne", "four-fold"])
def test_no_test_image_influences_a_setting(samples, nmffaces, protocol):
    if protocol == "lausanne":
        split = draw_split(samples.get_labels(), "I", np.random.default_rng(0))
        evaluate, test_indices = evaluate_lausanne_split, split.test
    else:
        split, evaluate, test_indices = 0, evaluate_fold, split_fold(samples.get_labels(), 0)[1]
    clean = evaluate(nmffaces, samples, split)
    noisy = evaluate(nmffaces, replace_with_noise(samples, test_indices), split)
    assert noisy.settings == clean.settings
    np.testing.assert_array_equal(noisy.thresholds, clean.thresholds)
    assert clean.rates["eer"] < 0.15 < 0.35 < noisy.rates["eer"]


def test_lausanne_rates_are_those_of_the_client_thresholds(experiment):
    samples, labels = experiment.samples, experiment.samples.get_labels()
    split = draw_split(labels, "I", np.random.default_rng(0))
    result = evaluate_lausanne_split(experiment.system, samples, split)
    templates = experiment.system.model.projection.create_templates(samples.features)
    clients, genuine, impostor = np.unique(labels[split.references]), [], []
    for client, threshold in zip(clients, result.thresholds, strict=True):
        references = templates[split.references[labels[split.references] == client]]
        is_accepted = (templates[split.test] @ references.T).max(axis=1) > threshold
        genuine.extend(is_accepted[labels[split.test] == client])
        impostor.extend(is_accepted[~np.isin(labels[split.test], clients)])
    assert result.rates["far"] == pytest.approx(np.mean(impostor))
    assert result.rates["frr"] == pytest.approx(1 - np.mean(genuine))


def test_enroll_agrees_with_the_services_decisions(experiment):
    model, samples = experiment.system.model, experiment.samples
    labels, client_ids = samples.get_labels(), samples.get_client_ids()
    templates = model.projection.create_templates(samples.features)
    people = group_by_label(labels)
    references = {client_ids[k]: templates[v[:3]] for k, v in enumerate(people) if len(v) >= 3}
    probes = np.concatenate([images[3:] if len(images) >= 3 else images for images in people])
    rule, decisions = DecisionRule(model.calibration, references), {True: [], False: []}
    for client_id, client_references in references.items():
        for probe in probes:
            decision = rule.decide_claim(
                Client(client_id, client_references), rule.create_probe(templates[probe]), 0.05
            )
            decisions[client_ids[labels[probe]] == client_id].append(decision.verified)
    summary = experiment.run_enroll(target_far=0.05).summarize()
    assert summary["far"] == pytest.approx(np.mean(decisions[False]))
    assert summary["frr"] == pytest.approx(1 - np.mean(decisions[True]))
    assert 0 < summary["far_lower"] < summary["far"] < summary["far_upper"]


def test_probes_without_a_face_count_as_rejections(experiment):
    samples = experiment.samples
    probes = replace(samples, features=np.zeros_like(samples.features), has_face=~samples.has_face)
    summary = experiment.run_enroll(probes=probes).summarize()
    assert (summary["far"], summary["frr"], summary["no_face_count"]) == (0, 1, len(samples.images))


@pytest.mark.parametrize("protocol", ["run_lausanne", "run_four_fold"])
def test_missing_faces_raise_the_frr(experiment, protocol):
    has_face = np.arange(len(experiment.samples.images)) % 3 > 0
    damaged = replace(experiment, samples=replace(experiment.samples, has_face=has_face))
    assert getattr(damaged, protocol)().compute_mean("frr") >= 0.3


def test_references_are_not_probes_of_themselves(experiment):
    expected = experiment.run_enroll(reference_count=1).summarize()
    actual = experiment.run_enroll(reference_count=1, probes=experiment.samples).summarize()
    assert actual["frr"] == expected["frr"]


def test_reference_count_is_that_of_the_enrolled_clients(experiment):
    samples = experiment.samples
    first_images = np.unique(samples.get_labels(), return_index=True)[1]

    def summarize_enrollment(indices):
        enrolled = replace(experiment, samples=samples.select_images(indices))
        summary = enrolled.run_enroll(probes=samples).summarize()
        return [summary.get(f"{prefix}reference_count") for prefix in ("", "min_", "max_")]

    assert summarize_enrollment(first_images) == [1, None, None]
    assert summarize_enrollment([0, 1, first_images[1]]) == [1.5, 1, 2]


def test_impostors_alone_give_a_far_and_no_frr(experiment):
    is_client = experiment.samples.get_labels() < 20
    clients, impostors = (
        experiment.samples.select_images(np.flatnonzero(mask)) for mask in (is_client, ~is_client)
    )
    evaluation = replace(experiment, samples=clients).run_enroll(probes=impostors)
    assert evaluation.list_rate_names() == list(evaluation.intervals) == ["far"]


def test_each_pairs_fold_takes_its_threshold_from_the_others():
    pairs = [Pair("1.png", "2.png", "a", true_id, fold) for fold in (0, 1) for true_id in "ab"]
    similarities = np.array([0.9, 0.7, 0.4, 0.2])
    first, second = measure_folds(pairs, assign_folds(pairs), similarities)
    assert (*first.thresholds, *second.thresholds) == pytest.approx((0.3, 0.8))
    assert first.rates == {"accuracy": 0.5, "eer": 0, "far": 1, "frr": 0}


def test_pairs_method_trains_on_people_outside_the_pairs(samples, nmffaces):
    pairs = [
        Pair(first.path, second.path, first.client_id, second.client_id, 0)
        for first, second in combinations(samples.images[:30], 2)
    ]
    assert Experiment(nmffaces, samples).run_pairs(pairs).compute_mean("accuracy") > 0.85
    with pytest.raises(DatasetError, match="without the people of one fold's pairs"):
        Experiment(nmffaces, samples.select_images(range(30))).run_pairs(pairs)


@pytest.mark.parametrize("protocol", ["run_lausanne", "run_four_fold", "run_enroll"])
def test_one_image_per_person_is_refused(experiment, protocol):
    badges = np.unique(experiment.samples.get_labels(), return_index=True)[1]
    with pytest.raises(DatasetError, match="images"):
        getattr(replace(experiment, samples=experiment.samples.select_images(badges)), protocol)()
