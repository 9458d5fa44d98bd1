import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from faceverify import FaceVerifyError
from faceverify.estimators import LPP, NPE, Eigenfaces, Fisherfaces, NMFfaces
from faceverify.subspace.registry import fit_subspace
from tests.samples import read_arrays

ESTIMATORS = {
    "nmffaces": NMFfaces(),
    "eigenfaces": Eigenfaces(),
    "fisherfaces": Fisherfaces(),
    "lpp": LPP(),
    "npe": NPE(),
}
WEIGHTED_ESTIMATORS = {"ewf-lpp": LPP(weighting="ewf"), "ewf-npe": NPE(weighting="ewf")}


@pytest.fixture
def faces(orl_directory):
    return read_arrays(orl_directory, 12, 6)


@parametrize_with_checks([*ESTIMATORS.values(), NMFfaces(signed=True)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("method", "estimator"), (ESTIMATORS | WEIGHTED_ESTIMATORS).items())
def test_transform_is_the_methods_projection(faces, method, estimator):
    features, labels = faces
    expected = np.hstack(fit_subspace(method, features, labels).project_features(features))
    actual = clone(estimator).fit_transform(features, labels.astype(str))
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("estimator", (ESTIMATORS | WEIGHTED_ESTIMATORS).values(), ids=repr)
def test_grid_search_selects_the_better_dimension(faces, estimator):
    pipeline = make_pipeline(estimator, KNeighborsClassifier(1))
    parameter = f"{pipeline.steps[0][0]}__n_components"
    search = GridSearchCV(pipeline, {parameter: np.array([1, 11])}, cv=3, error_score="raise")
    assert search.fit(*faces).best_params_ == {parameter: 11}
    assert search.best_score_ > 0.7


def test_nmffaces_exposes_the_papers_matrices(faces):
    estimator = NMFfaces(8, basis_count=80).fit(*faces)
    assert estimator.phi1_.shape == estimator.phi2_.shape == (8, 256)
    np.testing.assert_allclose(estimator.bases_.sum(axis=1), np.ones(80), rtol=1e-4)
    assert len(estimator.get_feature_names_out()) == 16
    irregular = NMFfaces(8, basis_count=80, spaces="irregular").fit(*faces)
    np.testing.assert_array_equal(irregular.phi2_, estimator.phi2_)
    assert len(irregular.phi1_) == 0


def test_eigenfaces_agree_with_pca(faces):
    features = faces[0].astype(float)
    expected, actual = PCA(10, svd_solver="full").fit(features), Eigenfaces(10).fit(features)
    projections = [abs(estimator.transform(features)) for estimator in (actual, expected)]
    np.testing.assert_allclose(*projections, atol=1e-4)
    np.testing.assert_allclose(actual.eigenvalues_[:10], expected.explained_variance_, rtol=1e-6)


@pytest.mark.parametrize("estimator_type", [LPP, NPE])
def test_graph_methods_need_no_labels(faces, estimator_type):
    features, labels = faces
    expected = estimator_type(n_neighbors=5).fit(features, labels[::-1] % 2).components_
    np.testing.assert_array_equal(estimator_type().fit(features).components_, expected)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Eigenfaces(0), "n_components is 0"),
        (NPE(n_neighbors=72), "n_neighbors is 72"),
        (LPP(weighting="linear"), "weighting is 'linear'"),
        (NMFfaces(random_state="1"), "random_state is '1'"),
        (NMFfaces(), "signed=True"),
    ],
)
def test_errors_name_the_estimators_parameter(faces, estimator, message):
    features, labels = faces
    with pytest.raises(FaceVerifyError, match=message):
        estimator.fit(features - 0.5, labels)


def test_example_plots_bases_and_a_det_curve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[1] / "examples" / "nmffaces.py")
    assert float(capsys.readouterr().out.removeprefix("AUC:")) > 0.95
    assert np.std(Image.open("nmffaces.png").convert("L")) > 30
