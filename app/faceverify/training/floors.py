"""Thresholds for what the training images cannot show: other cameras, people and conditions."""

import math
from dataclasses import replace

import numpy as np

from faceverify.decision.fitting import LabeledTemplates
from faceverify.features.extractor import FeatureExtractor
from faceverify.model.calibration import Calibration, UntrainedThresholds
from faceverify.model.loading import read_shipped_min_threshold
from faceverify.model.pair_format import find_shipped_pair_parameters
from faceverify.model.pair_margins import PairMargins
from faceverify.model.projection import Projection
from faceverify.target_far import DEFAULT_TARGET_FAR

# `pixels` models of four cameras needed up to 0.96 on the others.
OTHER_CAMERA_PIXELS_THRESHOLD = 0.98
# In Fisher's z. On their own camera, they needed up to this much more for untrained people.
SAME_CAMERA_PIXELS_MARGIN = 0.35


def add_shipped_thresholds(
    calibration: Calibration,
    extractor: FeatureExtractor,
    projection: Projection,
    *,
    same_camera: bool,
) -> Calibration:
    """Add the pair margins of the network and, unless `same_camera`, its shipped model's floor."""
    if parameters := find_shipped_pair_parameters(extractor):
        calibration = replace(calibration, pair_margins=PairMargins(parameters, projection))
    if same_camera or (floor := read_shipped_min_threshold(extractor.name)) is None:
        return calibration
    return replace(calibration, min_threshold=np.maximum(calibration.min_threshold, floor))


def add_untrained_thresholds(
    calibration: Calibration, trained: LabeledTemplates, *, same_camera: bool
) -> Calibration:
    """Add the margin for a probe that is unlike the `trained` templates of the claimed id."""
    margin = SAME_CAMERA_PIXELS_MARGIN
    if not same_camera:
        table_z = math.atanh(calibration.get_min_threshold(DEFAULT_TARGET_FAR, 1))
        margin = max(margin, math.atanh(OTHER_CAMERA_PIXELS_THRESHOLD) - table_z)
    sums = np.array([rows.sum(axis=0) for rows in trained.split_by_person().values()])
    means = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
    untrained = UntrainedThresholds(margin, means[: len(calibration.client_ids)])
    return replace(calibration, untrained=untrained)
