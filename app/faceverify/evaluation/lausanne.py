"""The Lausanne protocol: the evaluation set fixes every setting, and the test set measures."""

import math
from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, split_scores
from faceverify.biometrics.fusion import fit_fusion_weights
from faceverify.biometrics.order_statistics import compute_rank_thresholds, count_cohort_exceedances
from faceverify.biometrics.similarities import correlate_rows
from faceverify.evaluation.claim_tables import ClaimsCallback, ignore_claims
from faceverify.evaluation.claims import Claims
from faceverify.evaluation.lausanne_splits import LausanneSplit
from faceverify.evaluation.results import SplitResult
from faceverify.evaluation.systems import Candidate, System
from faceverify.training.samples import Samples, group_by_label


@dataclass(frozen=True, eq=False)
class Scorer:
    """A candidate at one dimension, with its fusion weights."""

    candidate: Candidate
    dimension: int
    weights: FloatArray

    def score_claims(self, claims: Claims) -> FloatArray:
        """Return the (probe_count, client_count) fused similarities, equation 15."""
        correlations = _correlate_spaces(self.candidate, self.dimension, claims)
        return claims.reduce_similarities(correlations @ self.weights)

    def compute_global_eer(self, claims: Claims) -> float:
        return claims.split_scores(self.score_claims(claims)).compute_curve().eer


def evaluate_lausanne_split(
    system: System,
    samples: Samples,
    split: LausanneSplit,
    on_claims: ClaimsCallback = ignore_claims,
) -> SplitResult:
    # Clients also claim one another here, since a small set has few evaluation impostors.
    evaluation = Claims(samples, split.references, split.evaluation)
    candidates = system.fit_candidates(samples.select_images(split.training), samples.features)
    scorer = min(
        (
            _create_scorer(candidate, dimension, evaluation)
            for candidate in candidates
            for dimension in candidate.list_eligible_dimensions()
        ),
        key=lambda scorer: scorer.compute_global_eer(evaluation),
    )
    cohort, rank = _fit_threshold_rank(scorer, samples, split)
    thresholds = compute_rank_thresholds(cohort, rank)

    test = Claims(samples, split.references, split.test, client_impostors=False)
    similarities = scorer.score_claims(test)
    negated_counts = _negate_counts(similarities, cohort)
    table = test.create_table(similarities, thresholds, ranks=1 - negated_counts)
    on_claims(table)
    scores, rank_scores = table.scores, test.split_scores(negated_counts)
    candidate = scorer.candidate
    return SplitResult(
        rates={
            "eer": rank_scores.compute_curve().eer,
            "global_eer": scores.compute_curve().eer,
            "far": rank_scores.compute_far(-rank),
            "frr": rank_scores.compute_frr(-rank),
        },
        scores=scores,
        thresholds=thresholds,
        worst_errors=table.find_worst_errors(),
        settings={**candidate.settings, "dimension": scorer.dimension, "threshold_rank": rank},
        eer_by_dimension={
            dimension: _create_scorer(candidate, dimension, evaluation).compute_global_eer(test)
            for dimension in candidate.list_dimensions()
        },
        subspace=candidate.subspace,
    )


def _correlate_spaces(candidate: Candidate, dimension: int, claims: Claims) -> FloatArray:
    """Return the (probe_count, reference_count, 2) regular and irregular similarities."""
    halves = [half[:, :dimension] for half in candidate.halves]
    return np.dstack([correlate_rows(h[claims.probes], h[claims.references]) for h in halves])


def _create_scorer(candidate: Candidate, dimension: int, evaluation: Claims) -> Scorer:
    if candidate.fusion_weights is not None:
        return Scorer(candidate, dimension, candidate.fusion_weights)
    if not candidate.halves[1].size:
        return Scorer(candidate, dimension, np.array([1.0, 0.0]))
    labels, has_face = evaluation.labels, evaluation.samples.has_face
    is_genuine = labels[evaluation.probes, None] == labels[evaluation.references]
    has_faces = has_face[evaluation.probes, None] & has_face[evaluation.references]
    correlations = _correlate_spaces(candidate, dimension, evaluation)
    scores = split_scores(correlations[has_faces], is_genuine[has_faces])
    return Scorer(candidate, dimension, fit_fusion_weights(scores))


def _fit_threshold_rank(
    scorer: Scorer, samples: Samples, split: LausanneSplit
) -> tuple[FloatArray, int]:
    """Return the (image_count, client_count) impostor similarities, and the equal-error rank Q."""
    known = np.concatenate([split.evaluation, split.references])
    claims = Claims(samples, split.references, known, client_impostors=False)
    similarities = scorer.score_claims(claims)
    cohort = np.where(claims.is_genuine, NO_FACE_SIMILARITY, similarities)
    rank_scores = _negate_counts(similarities, cohort)
    # A test impostor's own images are not in the cohort, so an evaluation impostor's do not count.
    for rows in group_by_label(np.unique_inverse(claims.labels[known]).inverse_indices):
        if not claims.is_genuine[rows].any():
            rank_scores[rows] += count_cohort_exceedances(similarities[rows], cohort[rows])
    evaluation = Claims(samples, split.references, split.evaluation, client_impostors=False)
    curve = evaluation.split_scores(rank_scores[: len(split.evaluation)]).compute_curve()
    return cohort, max(math.ceil(min(-curve.equal_error_threshold, len(cohort))), 1)


def _negate_counts(similarities: FloatArray, cohort: FloatArray) -> FloatArray:
    """Return scores on which the one threshold −Q acts as every client's threshold of rank Q."""
    counts = count_cohort_exceedances(similarities, cohort)
    return np.where(np.isfinite(similarities), -counts, NO_FACE_SIMILARITY)
