"""Fitting of the pair margin's weights, the `low_quality` limit and the mismatch threshold."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from faceverify.arrays import FloatArray
from faceverify.model.pair_margins import TERM_NAMES
from faceverify.target_far import DEFAULT_TARGET_FAR
from recipe.calibration.pairs import Pairs, ScoredGroup, pool_pairs

# The limit is twice the target. What remains is for cameras and conditions that are not here.
CLEAN_FAR = 0.4 * DEFAULT_TARGET_FAR
DEGRADED_FAR = 0.4 * DEFAULT_TARGET_FAR
RARE_DEGRADATIONS = ("cap", "flare", "scarf", "hand", "visor")
CLUSTER_FAR = 1.5 * DEFAULT_TARGET_FAR
# Costs, against the FRR of one clean set.
FAR_PENALTY = 0.5
DEGRADED_FRR_WEIGHT = 0.05
# One set stands for every reference that comes from another camera.
MIXED_FRR_WEIGHT = 3
# Widths, in Fisher's z, of the smooth steps that make the rates differentiable.
IMPOSTOR_STEP_WIDTH = 0.012
GENUINE_STEP_WIDTH = 0.08
CLEAN_REFUSAL_RATE = 0.005
# Below this threshold, enough genuine claims pass that a refusal would not help.
MIN_REFUSED_THRESHOLD = 0.85
# Of pairs. An enrollment of three images fails about one and a half times as often.
CAMERA_MISMATCH_FRR = 0.005
MIXED_MISMATCH_FRR = 0.02
MISMATCH_FAR = 0.015
MAX_MISMATCH_OVERLAP = 0.2
CROWDING_INDEX = TERM_NAMES.index("cohort_crowding")


def fit_weights(
    scored: Sequence[ScoredGroup], base_z: float, rare_far: float, term_names: Collection[str]
) -> FloatArray:
    """Return the weights with the lowest FRR that hold the FAR in each set and degradation.

    `rare_far` is the FAR for `RARE_DEGRADATIONS`.
    """
    pools = defaultdict(list)
    for item in scored:
        group = item.group
        pools[group.degradation or (group.set_name, group.cluster)].append(item)
    tails, genuine = [], []
    for items in pools.values():
        group = items[0].group
        far = CLEAN_FAR if group.is_clean else DEGRADED_FAR if group.degradation else CLUSTER_FAR
        far = rare_far if group.degradation in RARE_DEGRADATIONS else far
        tails.append((pool_pairs([item.impostor_tail for item in items]), far))
        if group.cluster is None:
            weight = MIXED_FRR_WEIGHT if group.set_name == "lfw-held-out" else 1.0
            weight = DEGRADED_FRR_WEIGHT if group.degradation else weight
            genuine.append((pool_pairs([item.genuine for item in items]), weight))

    def compute_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = 0.0, np.zeros_like(weights)
        for pairs, target_far in tails:
            far, slope = _compute_accepted_rate(pairs, base_z, weights, IMPOSTOR_STEP_WIDTH)
            if far > target_far:
                excess = np.log(far / target_far)
                loss += FAR_PENALTY * excess**2
                gradient += 2 * FAR_PENALTY * excess * slope / far
        for pairs, weight in genuine:
            rate, slope = _compute_accepted_rate(pairs, base_z, weights, GENUINE_STEP_WIDTH)
            loss, gradient = loss - weight * rate, gradient - weight * slope
        return loss, gradient

    # No defect may lower a threshold.
    bounds = [(-5.0, 5), *((0.0, 10 * (name in term_names)) for name in TERM_NAMES[1:])]
    start = np.array([0.5 * (name in term_names) for name in TERM_NAMES])
    if "cohort_crowding" in term_names:
        bounds[CROWDING_INDEX] = (fit_crowding_gain(scored), 10)
    return np.asarray(minimize(compute_loss, start, jac=True, bounds=bounds).x)


def fit_crowding_gain(scored: Sequence[ScoredGroup]) -> float:
    """Return how fast the threshold of a look-alike cluster rises with its `cohort_crowding`.

    A camera adds to the similarity of any group. So a crowded group needs this gain even where,
    photographed by many cameras, it stays under the threshold of one.
    """
    clusters = [item for item in scored if item.group.cluster is not None]
    if not clusters:
        return 0
    crowdings = [item.self_pairs.terms[:, CROWDING_INDEX].mean() for item in clusters]
    thresholds = [
        np.sort(tail.z_values)[-math.ceil(DEFAULT_TARGET_FAR * tail.represented_count)]
        for tail in (item.impostor_tail for item in clusters)
    ]
    return max(float(np.polyfit(crowdings, thresholds, 1)[0]), 0)


def fit_max_margin(scored: Sequence[ScoredGroup], base_z: float, weights: FloatArray) -> float:
    """Return the lowest limit that few clean images of any camera exceed."""
    limits = [
        np.quantile(item.self_pairs.compute_margins(weights), 1 - CLEAN_REFUSAL_RATE)
        for item in scored
        if item.group.is_camera
    ]
    return float(max(np.arctanh(MIN_REFUSED_THRESHOLD) - base_z, *limits))


def fit_mismatch_rule(scored: Sequence[ScoredGroup], weights: FloatArray) -> tuple[float, float]:
    """Return the threshold and the gain that refuse most impostors and few genuine images."""
    clean = [item for item in scored if item.group.is_clean]
    rules = []
    for gain in (0, 0.25, 0.5, 0.75, 1):
        impostors = [_subtract_margins(item.impostors, gain * weights) for item in clean]
        limits = [
            np.quantile(
                _subtract_margins(item.genuine, gain * weights),
                CAMERA_MISMATCH_FRR if item.group.is_camera else MIXED_MISMATCH_FRR,
            )
            for item in clean
            # Too many of the labels of the training people are wrong.
            if item.group.set_name != "people-held-out"
        ]
        sufficient_z = max(np.quantile(z_values, 1 - MISMATCH_FAR) for z_values in impostors)
        threshold = float(np.tanh(min(sufficient_z, *limits)))
        rules.append((min(limits) - sufficient_z, threshold, gain))
    gap, threshold, gain = max(rules)
    if gap > -MAX_MISMATCH_OVERLAP:
        return threshold, gain
    # No threshold comes close to both aims. Such a network suits one camera only, so refuse as
    # many impostors as most cameras allow.
    cameras = (item.genuine.z_values for item in clean if item.group.is_camera)
    limits = [np.quantile(z_values, CAMERA_MISMATCH_FRR) for z_values in cameras]
    return float(np.tanh(np.quantile(limits, 0.25))), 0


def _subtract_margins(pairs: Pairs, weights: FloatArray) -> FloatArray:
    return pairs.z_values - pairs.compute_margins(weights)


def _compute_accepted_rate(
    pairs: Pairs, base_z: float, weights: FloatArray, step_width: float
) -> tuple[float, FloatArray]:
    """Return the smoothed rate of accepted `pairs`, and its gradient by `weights`."""
    margins = pairs.compute_margins(weights)
    accepted = expit((pairs.z_values - base_z - margins) / step_width)
    slopes = -accepted * (1 - accepted) * (margins > 0) / step_width
    count = max(pairs.represented_count, 1)
    return float(accepted.sum() / count), slopes @ pairs.terms / count
