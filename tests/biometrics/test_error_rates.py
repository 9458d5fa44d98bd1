import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_curve

from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, Scores
from faceverify.biometrics.fusion import fit_fusion_weights
from faceverify.biometrics.order_statistics import compute_rank_thresholds, count_cohort_exceedances
from faceverify.errors import DatasetError

tied_values = st.lists(st.integers(0, 6), min_size=1, max_size=20).map(lambda v: np.array(v, float))


@given(tied_values, tied_values)
def test_curve_agrees_with_scikit_learn(genuine, impostor):
    labels = [1] * len(genuine) + [0] * len(impostor)
    far, tar, _ = roc_curve(labels, np.concatenate([genuine, impostor]), drop_intermediate=False)
    scores = Scores(genuine=genuine, impostor=impostor)
    curve = scores.compute_curve()
    np.testing.assert_allclose(curve.far[::-1], far, atol=1e-12)
    np.testing.assert_allclose(curve.frr[::-1], 1 - tar, atol=1e-12)
    np.testing.assert_allclose([scores.compute_far(t) for t in curve.thresholds], curve.far)
    np.testing.assert_allclose([scores.compute_frr(t) for t in curve.thresholds], curve.frr)


def test_eer_agrees_with_scikit_learns_roc():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(2, 1, 300).round(1), rng.normal(0, 1, 3000).round(1)
    far, tar, _ = roc_curve([1] * 300 + [0] * 3000, np.concatenate([genuine, impostor]))
    expected = brentq(lambda rate: 1 - rate - np.interp(rate, far, tar), 0, 1)
    assert Scores(genuine=genuine, impostor=impostor).compute_curve().eer == pytest.approx(expected)


def test_separable_scores_put_the_threshold_in_the_middle_of_the_gap():
    curve = Scores(genuine=np.array([0.8, 0.9]), impostor=np.array([0.1, 0.2])).compute_curve()
    assert (curve.eer, curve.equal_error_threshold) == (0, 0.5)


def test_claims_without_a_face_are_rejected_at_every_threshold():
    scores = Scores(genuine=np.array([NO_FACE_SIMILARITY, 0.9]), impostor=np.array([0.1, 0.2]))
    assert scores.compute_curve().frr.min() == scores.compute_curve().eer == 0.5


def test_curve_needs_both_kinds_of_claim():
    with pytest.raises(DatasetError, match="0 genuine"):
        Scores(genuine=np.empty(0), impostor=np.ones(2)).compute_curve()


@given(tied_values, tied_values)
def test_counts_decide_as_rank_thresholds_do(similarities, cohort):
    counts = count_cohort_exceedances(similarities[:, None], cohort[:, None])[:, 0]
    for rank in range(1, len(cohort) + 1):
        [threshold] = compute_rank_thresholds(cohort[:, None], rank)
        assert threshold == sorted(cohort, reverse=True)[rank - 1]
        np.testing.assert_array_equal(counts < rank, similarities > threshold)


def test_fusion_weights_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal((2, 1), (1, 2), (500, 2)), rng.normal(0, 1, (500, 2))
    lda = LinearDiscriminantAnalysis().fit(np.vstack([impostor, genuine]), np.repeat([0, 1], 500))
    weights = fit_fusion_weights(Scores(genuine=genuine, impostor=impostor))
    np.testing.assert_allclose(weights, lda.coef_[0] / lda.coef_.sum(), atol=1e-5)


@pytest.mark.parametrize(("means", "expected"), [((2, -1), (1, 0)), ((-1, -1), (0.5, 0.5))])
def test_fusion_weights_are_clipped(means, expected):
    noise = np.random.default_rng(0).normal(size=(200, 2))
    assert tuple(fit_fusion_weights(Scores(genuine=noise + means, impostor=noise))) == expected
