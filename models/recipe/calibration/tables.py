"""A shipped model's calibration, fitted on all sets or without one."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.decision.fitting import LabeledTemplates, fit_calibration
from faceverify.model.calibration import Calibration, Evidence
from faceverify.model.pair_margins import TERM_NAMES, PairMargins, PairParameters
from faceverify.model.projection import Projection
from faceverify.target_far import DEFAULT_TARGET_FAR
from recipe.calibration.degradations import COHORT_DEGRADATIONS, ISSUES_BY_DEGRADATION
from recipe.calibration.face_sets import FaceSet
from recipe.calibration.groups import Group
from recipe.calibration.margins import fit_max_margin, fit_mismatch_rule, fit_weights
from recipe.calibration.pairs import score_group


class Calibrator:
    def __init__(
        self,
        projection: Projection,
        network_digest: str,
        groups: Sequence[Group],
        embeddings: FloatArray,
        conditions: IndexArray,
        rare_far: float,
        safety_margin: float,
    ) -> None:
        self._rare_far, self._safety_margin = rare_far, safety_margin
        # A degradation in which the detector finds no face has no condition.
        present, conditions = np.unique_inverse(conditions)
        issues = ["", *(ISSUES_BY_DEGRADATION[name] for name in COHORT_DEGRADATIONS)]
        # The median clean image has no deficit. This set shares no camera with another.
        faces = next(group.faces for group in groups if group.set_name == "lfw-held-out")
        self._parameters = PairParameters(
            network_digest,
            embeddings,
            conditions,
            tuple(issues[index] for index in present),
            weights=np.zeros(len(TERM_NAMES)),
            good_quality=float(np.median(faces.qualities[faces.has_face, 0])),
            base_threshold=0,
            max_margin=0,
            mismatch_threshold=-1,
            mismatch_gain=0,
        )
        self._projection = projection
        margins = PairMargins(self._parameters, projection)
        fitted = [group for group in groups if group.is_fitted and group.faces.has_face.sum() > 1]
        self._scored = [score_group(group, margins) for group in fitted]
        self._tables = {
            group.set_name: self._fit_tables(group.faces.select_rows(group.faces.has_face))
            for group in fitted
            if group.is_camera and group.set_name == group.source
        }

    def fit_calibration(
        self, left_out_source: str = "", term_names: Collection[str] = TERM_NAMES
    ) -> Calibration:
        """Fit everything without the images, clean or degraded, of `left_out_source`."""
        scored = [item for item in self._scored if item.group.source != left_out_source]
        tables = {name: item for name, item in self._tables.items() if name != left_out_source}
        evidence = [item.evidence for item in tables.values()]
        # The typical camera sets the tables. Each pair then pays for its own defects.
        calibration = replace(
            next(iter(tables.values())),
            min_threshold=np.median([item.min_threshold for item in tables.values()], axis=0),
            impostor_margin=np.mean([item.impostor_margin for item in tables.values()], axis=0),
            impostor_spread=float(np.mean([item.impostor_spread for item in tables.values()])),
            evidence=Evidence(
                f"same-camera impostors of {', '.join(tables)}, and simulated degradations",
                sum(item.person_count for item in evidence),
                sum(item.impostor_claim_count for item in evidence),
                min(item.min_measured_far for item in evidence),
            ),
        )
        base_threshold = calibration.get_min_threshold(DEFAULT_TARGET_FAR, 1)
        base_z = math.atanh(base_threshold)
        weights = fit_weights(scored, base_z, self._rare_far, term_names)
        weights[TERM_NAMES.index("intercept")] += self._safety_margin
        mismatch_threshold, mismatch_gain = fit_mismatch_rule(scored, weights)
        parameters = replace(
            self._parameters,
            weights=weights,
            base_threshold=base_threshold,
            max_margin=fit_max_margin(scored, base_z, weights),
            mismatch_threshold=mismatch_threshold,
            mismatch_gain=mismatch_gain,
        )
        return replace(
            calibration,
            mismatch_threshold=mismatch_threshold,
            pair_margins=PairMargins(parameters, self._projection),
        )

    def _fit_tables(self, faces: FaceSet) -> Calibration:
        templates = self._projection.create_templates(faces.features)
        return fit_calibration([LabeledTemplates(templates, faces.labels)], templates[:0], "")
