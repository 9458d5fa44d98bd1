import numpy as np
import pytest

from faceverify.biometrics.acceptance import accept_claims
from faceverify.decision.rule import Client, DecisionRule
from faceverify.errors import DatasetError, InvalidRequestError
from faceverify.features.registry import create_extractor
from faceverify.subspace.options import METHOD_NAMES, NmffacesOptions
from faceverify.subspace.registry import get_method
from faceverify.training.cross_fitting import cross_fit
from faceverify.training.defaults import resolve_options
from faceverify.training.fusion import create_projection, score_pairs
from faceverify.training.progress import ignore_progress
from faceverify.training.trainer import train_model
from tests.samples import read_arrays


@pytest.fixture(scope="module")
def extractor():
    return create_extractor("pixels", aligned=True)


@pytest.fixture
def faces(orl_directory):
    return read_arrays(orl_directory, 20, 6)


def decide_claims(model, features, labels, is_reference):
    """Return the (image_count, client_count) decisions, and the clients' labels."""
    templates = model.projection.create_templates(features)
    people = np.unique(labels[is_reference])
    references = {str(p): templates[is_reference & (labels == p)] for p in people}
    rule = DecisionRule(model.calibration, references)
    probes = rule.create_probe(templates)
    scores = [rule.score_claims(Client(*item), probes, 0.001) for item in references.items()]
    return np.column_stack([accept_claims(*score) for score in scores]), people


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_every_method_trains_a_model_with_unit_templates(extractor, faces, method):
    model = train_model(extractor, *faces, method=method)
    norms = np.linalg.norm(model.projection.create_templates(faces[0]), axis=1)
    np.testing.assert_allclose(norms, 1, rtol=1e-5)
    assert model.projection.template_size <= 160
    assert len(model.calibration.thresholds) == len(model.calibration.cohort) == 20
    assert model.error_rates[0]["eer"] < 0.35


def test_seed_determines_the_model(extractor, faces):
    first, again, other = (
        train_model(extractor, *faces, options={"seed": seed, "basis_count": 30}).fingerprint
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_model_without_client_ids_names_nobody(extractor, faces):
    model = train_model(extractor, *faces, method="eigenfaces", store_client_ids=False)
    assert model.calibration.client_ids == ()


def test_each_person_is_held_out_of_one_fold(faces):
    features, labels = faces
    method, options = get_method("nmffaces"), NmffacesOptions()
    fit = cross_fit(method, features, labels, options, ignore_progress)
    people = np.concatenate([np.unique(labels[fold.held_out_indices]) for fold in fit.folds])
    assert sorted(people) == list(range(20))
    for fold in fit.folds:
        others = np.setdiff1d(range(len(labels)), fold.held_out_indices)
        expected = method.fit_subspace(features[others], labels[others], options)
        np.testing.assert_array_equal(fold.subspace.phi2, expected.phi2)


def test_fused_pair_scores_are_the_served_similarities(faces):
    features, labels = faces
    subspace = get_method("nmffaces").fit_subspace(features, labels, NmffacesOptions())
    weights = np.array([0.3, 0.7])
    templates = create_projection(subspace, weights).create_templates(features[:2])
    [similarity] = score_pairs(subspace, features[:2], labels[:2]).genuine @ weights
    assert similarity == pytest.approx(templates[0] @ templates[1], abs=1e-5)


def test_far_holds_for_people_outside_the_training_set(extractor, orl_directory):
    features, labels = read_arrays(orl_directory, 26, 5)
    is_trained = labels < 13
    model = train_model(extractor, features[is_trained], labels[is_trained])
    is_reference = is_trained | (np.arange(len(labels)) % 5 < 3)
    is_accepted, people = decide_claims(model, features, labels, is_reference)
    assert is_accepted[~is_trained[:, None] & (labels[:, None] != people)].mean() <= 0.002


@pytest.mark.parametrize("first_label", [0, 100], ids=["trained ids", "untrained ids"])
def test_pixels_model_holds_the_far_on_another_camera(extractor, orl_directory, first_label):
    features, labels = read_arrays(orl_directory, 26, 5)
    is_trained = labels < 13
    model = train_model(extractor, features[is_trained], labels[is_trained])
    side_light = np.tile(np.linspace(0.2, 1.4, 16, dtype=np.float32), 16)
    features, labels = features[~is_trained] * side_light, labels[~is_trained] - 13 + first_label
    templates = model.projection.create_templates(features)
    impostor_similarities = (templates @ templates.T)[labels[:, None] != labels]
    assert np.mean(impostor_similarities > model.describe().min_threshold) > 0.05
    for client in np.unique(labels):
        is_reference = (labels == client) & (np.arange(len(labels)) % 5 < 3)
        is_accepted, _ = decide_claims(model, features, labels, is_reference)
        assert not is_accepted[labels != client].any()


def test_six_orl_images_verify_most_other_claims(extractor, faces_directory):
    features, labels = read_arrays(faces_directory / "orl", 40, 10, side=64)
    is_reference = np.arange(400) % 10 < 6
    model = train_model(extractor, features[is_reference], labels[is_reference])
    is_accepted, people = decide_claims(model, features, labels, is_reference)
    is_accepted, is_genuine = is_accepted[~is_reference], labels[~is_reference, None] == people
    assert is_accepted[is_genuine].mean() >= 0.7
    assert is_accepted[~is_genuine].mean() <= 0.002


@pytest.mark.parametrize("indices", [slice(None, None, 6), slice(30)], ids=["badges", "5 people"])
def test_too_little_data_is_refused(extractor, faces, indices):
    with pytest.raises(DatasetError, match="at least 6 people with 2 or more"):
        train_model(extractor, faces[0][indices], faces[1][indices])


def test_invalid_arguments_are_named(extractor, faces):
    with pytest.raises(InvalidRequestError, match="extractor has the type str"):
        train_model("pixels", *faces)
    with pytest.raises(DatasetError, match="labels must be"):
        train_model(extractor, faces[0], [None, *faces[1][1:]])


def test_copies_of_one_image_per_person_train_a_graph_method(extractor, faces):
    features, labels = (np.repeat(array[::6], 6, axis=0) for array in faces)
    assert np.isfinite(train_model(extractor, features, labels, method="lpp").projection.phi1).all()


def test_smallest_allowed_set_trains(extractor, orl_directory):
    model = train_model(extractor, *read_arrays(orl_directory, 6, 2))
    assert model.describe().extrapolated


@pytest.mark.parametrize("embedding_size", [32, 192])
def test_few_people_keep_every_dimension_of_an_embedding(embedding_size):
    embeddings = np.random.default_rng(0).normal(size=(30, embedding_size))
    features = np.maximum(np.hstack([embeddings, -embeddings]), 0)
    method = get_method("nmffaces")
    options = resolve_options(method, NmffacesOptions(), "compact", features)
    subspace = method.fit_subspace(features, np.repeat(range(10), 3), options)
    assert np.linalg.matrix_rank(np.vstack([subspace.phi1, subspace.phi2])) == embedding_size


def test_embeddings_cannot_be_augmented():
    with pytest.raises(InvalidRequestError, match="augmented needs pixels"):
        resolve_options(
            get_method("nmffaces"), NmffacesOptions(augmented=True), "compact", np.ones((9, 8))
        )
