import numpy as np
import pytest
import scipy.linalg
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from faceverify.errors import DatasetError, FaceVerifyError, InvalidRequestError
from faceverify.subspace.augmentation import augment_images
from faceverify.subspace.options import METHOD_NAMES
from faceverify.subspace.registry import METHODS, fit_subspace
from tests.samples import read_arrays

PAPER_OPTIONS = {"nmf_projection": "pseudo-inverse", "regularization": 0}


@pytest.fixture
def faces(orl_directory):
    return read_arrays(orl_directory, 12, 5)


def assert_same_directions(actual, expected):
    """Compare rows up to sign and length."""
    assert actual.shape == expected.shape
    norms = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(np.abs(np.sum(actual * expected, axis=1)) / norms, 1, atol=1e-4)


def test_every_method_name_has_an_implementation():
    assert tuple(METHODS) == METHOD_NAMES


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_methods_are_reproducible_and_separate_people(faces, method):
    features, labels = faces
    subspace = fit_subspace(method, features, labels, dimension=8)
    np.testing.assert_array_equal(
        subspace.phi1, fit_subspace(method, features, labels, dimension=8).phi1
    )
    assert subspace.phi1.shape == (8, 256)
    assert len(subspace.phi2) == (8 if method == "nmffaces" else 0)
    vectors = np.hstack(subspace.project_features(features))
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2) + np.diag(np.full(60, np.inf))
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.7


@pytest.mark.parametrize("side", [4, 16])
def test_eigenfaces_agree_with_scikit_learn(orl_directory, side):
    features, labels = read_arrays(orl_directory, 12, 5, side)
    expected = PCA(10, svd_solver="full").fit(features.astype(float))
    subspace = fit_subspace("eigenfaces", features, labels, dimension=10)
    assert_same_directions(subspace.phi1, expected.components_)
    np.testing.assert_allclose(subspace.eigenvalues[:10], expected.explained_variance_, rtol=1e-5)


def test_fisherfaces_agree_with_scikit_learn(faces):
    features, labels = faces
    pca = PCA(30, svd_solver="full").fit(features.astype(float))
    lda = LinearDiscriminantAnalysis().fit(pca.transform(features), labels)
    subspace = fit_subspace("fisherfaces", features, labels, basis_count=30, regularization=0)
    assert_same_directions(subspace.phi1, lda.scalings_.T @ pca.components_)


def test_nmffaces_follow_equations_7_to_13(faces):
    features, labels = faces
    subspace = fit_subspace("nmffaces", features, labels, basis_count=80, **PAPER_OPTIONS)
    z_inverse = np.linalg.pinv(subspace.basis_images.T.astype(float))
    h = features @ z_inverse.T
    means = [h[labels == label].mean(axis=0) for label in range(12)]
    sw = sum(np.outer(row - means[k], row - means[k]) for row, k in zip(h, labels, strict=True))
    sb = sum(5 * np.outer(mean - h.mean(axis=0), mean - h.mean(axis=0)) for mean in means)
    pi = scipy.linalg.orth(sw + sb, rcond=1e-12)
    regular = pi @ scipy.linalg.orth(pi.T @ sw @ pi, rcond=1e-12)
    irregular = pi @ scipy.linalg.null_space(pi.T @ sw @ pi, rcond=1e-12)
    _, theta1 = scipy.linalg.eigh(regular.T @ sb @ regular, regular.T @ sw @ regular)
    _, theta2 = scipy.linalg.eigh(irregular.T @ sb @ irregular)
    assert_same_directions(subspace.phi1, (regular @ theta1[:, ::-1][:, :11]).T @ z_inverse)
    assert_same_directions(subspace.phi2, (irregular @ theta2[:, ::-1]).T @ z_inverse)


@pytest.mark.parametrize("options", [{}, PAPER_OPTIONS, {"nmf_projection": "transpose"}])
def test_phi2_maps_within_class_differences_to_zero(faces, options):
    features, labels = faces
    _, irregular = fit_subspace("nmffaces", features, labels, **options).project_features(features)
    by_person = irregular.reshape(12, 5, 11)
    assert np.abs(by_person - by_person[:, :1]).max() < 1e-3 * np.abs(irregular).max()


def test_phi2_is_not_empty_without_a_null_space(faces):
    subspace = fit_subspace("nmffaces", *faces, basis_count=20)
    assert subspace.phi1.shape == subspace.phi2.shape == (10, 256)
    assert np.linalg.matrix_rank(np.vstack([subspace.phi1, subspace.phi2])) == 20


def test_one_space_alone_is_that_half_of_both(faces):
    both = fit_subspace("nmffaces", *faces)
    for spaces, expected in (("regular", both.phi1), ("irregular", both.phi2)):
        subspace = fit_subspace("nmffaces", *faces, spaces=spaces)
        np.testing.assert_array_equal(subspace.phi1, expected)
        assert len(subspace.phi2) == 0


def test_pseudo_inverse_recovers_the_coefficients_of_a_basis(faces):
    subspace = fit_subspace("nmf", *faces, basis_count=10, centered=False)
    coefficients, _ = subspace.project_features(subspace.basis_images)
    np.testing.assert_allclose(coefficients @ coefficients.T, np.eye(10), atol=1e-4)


def test_strong_regularization_keeps_the_metric_of_a_signed_embedding(faces):
    features, labels = faces
    embeddings = PCA(24, svd_solver="full").fit_transform(features)
    split = np.maximum(np.hstack([embeddings, -embeddings]), 0)
    options = {"split_signs": True, "all_directions": True, "regularization": 1e6}
    halves = fit_subspace("nmffaces", split, labels, **options).project_features(split)
    vectors = 1e3 * np.hstack(halves)
    np.testing.assert_allclose(vectors @ vectors.T, embeddings @ embeddings.T, atol=1e-3)


def test_balancing_scales_each_direction_by_its_fisher_ratio(faces):
    plain, balanced = (fit_subspace("nmffaces", *faces, balanced=flag) for flag in (False, True))
    ratios = plain.eigenvalues[:, None]
    gains = np.sqrt((ratios + 0.3) / ((ratios + 1) * (1 + ratios / 2)))
    np.testing.assert_allclose(balanced.phi1, gains * plain.phi1, atol=1e-6)


def test_augmentation_mirrors_and_shifts():
    image = np.arange(9.0).reshape(3, 3)
    copies = augment_images(image.reshape(1, 9)).reshape(6, 3, 3)
    expected = [image, image[:, ::-1], image[[0, 0, 1]], image[[1, 2, 2]]]
    np.testing.assert_array_equal(copies, [*expected, image[:, [0, 0, 1]], image[:, [1, 2, 2]]])


@pytest.mark.parametrize(
    "options",
    [
        {"dimension": 0},
        {"kept_variance": 98},
        {"sigma": np.nan},
        {"seed": -1},
        {"basis_count": 10**6},
        {"spaces": "all"},
        {"spaces": None},
        {"dimension": 2.5},
        {"dimension": "3"},
        {"regularization": np.inf},
        {"centered": "no"},
        {"n_components": 3},
    ],
)
def test_invalid_options_are_named(faces, options):
    with pytest.raises(InvalidRequestError, match=next(iter(options))):
        fit_subspace("nmffaces", *faces, **options)


def test_each_method_selects_its_own_options():
    values = {"regularization": np.float32(2), "sigma": 3, "centered": np.False_}
    fisherfaces, lpp = (vars(METHODS[n].create_options(values)) for n in ("fisherfaces", "lpp"))
    assert (fisherfaces["regularization"], fisherfaces["centered"], lpp["sigma"]) == (2, False, 3)
    assert "sigma" not in fisherfaces
    assert "regularization" not in lpp


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (np.ones((4, 3, 3)), range(4), r"features has the shape \(4, 3, 3\).*reshape"),
        (np.ones(4), range(4), "features has the shape"),
        (np.ones((0, 3)), [], "features has the shape"),
        (None, range(4), "features must be"),
        ([[1, 2], [3]], range(2), "features must be"),
        ([["a"], ["b"]], range(2), "features must be"),
        ([[1], [np.nan]], range(2), "row 1 of features"),
        (np.eye(4), None, "labels"),
        (np.eye(4), np.eye(4), "labels has the shape"),
        (np.eye(4), [1, 2, None, 2], "labels must be"),
        (np.eye(4), [1, 2, np.nan, 2], "labels is NaN in row 2"),
    ],
)
def test_invalid_arrays_are_named(features, labels, message):
    with pytest.raises(FaceVerifyError, match=message):
        fit_subspace("eigenfaces", features, labels)


def test_projection_checks_the_feature_count(faces):
    with pytest.raises(FaceVerifyError, match="rows of 256 features"):
        fit_subspace("eigenfaces", *faces).project_features(np.ones((2, 1)))


def test_signed_features_give_the_projection_of_their_split_form(faces):
    features, labels = faces
    signed = features - features.mean(axis=0)
    with pytest.raises(DatasetError, match="signed=True"):
        fit_subspace("nmffaces", signed, labels)
    split = np.maximum(np.hstack([signed, -signed]), 0)
    expected = fit_subspace("nmffaces", split, labels, basis_count=30, split_signs=True)
    actual = fit_subspace("nmffaces", signed, labels, basis_count=30, signed=True)
    assert_same_directions(actual.phi1, expected.phi1[:, :256])


def test_unusable_arrays_are_refused(faces):
    features, labels = faces
    with pytest.raises(DatasetError, match="two different images"):
        fit_subspace("nmffaces", features[::5], labels[::5])
    with pytest.raises(DatasetError, match="one label per row"):
        fit_subspace("nmffaces", features, labels[1:])
    with pytest.raises(DatasetError, match="all equal"):
        fit_subspace("eigenfaces", np.ones_like(features), labels)
