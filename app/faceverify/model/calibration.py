"""The thresholds that a model file carries."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.biometrics.acceptance import add_margin
from faceverify.biometrics.order_statistics import compute_rank_thresholds
from faceverify.model.pair_margins import PairMargins
from faceverify.target_far import DEFAULT_TARGET_FAR


@dataclass(frozen=True)
class Evidence:
    """The impostor comparisons behind a model's tables."""

    source: str
    person_count: int
    impostor_claim_count: int
    min_measured_far: float
    """Thresholds for a smaller target are extrapolated from the tail."""


@dataclass(frozen=True, eq=False)
class UntrainedThresholds:
    """A `pixels` projection separates only the people and the camera that it was trained on."""

    margin: float  # in Fisher's z, above `min_threshold`
    client_templates: FloatArray  # (client_count, template_size): each trained id's unit mean


@dataclass(frozen=True, eq=False)
class Calibration:
    """Tables by target FAR and reference count, the impostor cohort, and trained thresholds."""

    target_fars: FloatArray  # (T,), ascending
    reference_counts: FloatArray  # (R,), ascending
    min_threshold: FloatArray  # (T, R)
    impostor_margin: FloatArray  # (T, R), from the median impostor to the threshold, in Fisher's z
    impostor_spread: float  # the standard deviation of impostor similarities, in Fisher's z
    mismatch_threshold: float
    evidence: Evidence
    cohort: FloatArray  # (C, template_size), one template per person
    client_ids: tuple[str, ...] = ()
    thresholds: FloatArray = field(default_factory=lambda: np.empty(0))  # one per client id
    threshold_rank: int = 0
    pair_margins: PairMargins | None = None
    untrained: UntrainedThresholds | None = None

    def get_mismatch_threshold(self) -> float:
        """Return the higher of the model's own threshold and that of its network."""
        margins = self.pair_margins
        return max(
            self.mismatch_threshold, margins.parameters.mismatch_threshold if margins else -1
        )

    def get_min_threshold(self, target_far: float, reference_count: int) -> float:
        """Return the `model` threshold."""
        return self._interpolate(self.min_threshold, target_far, reference_count)

    def get_impostor_margin(self, target_far: float, reference_count: int) -> float:
        return self._interpolate(self.impostor_margin, target_far, reference_count)

    def compute_model_thresholds(
        self, references: FloatArray, target_far: float, client_id: str | None = None
    ) -> dict[str, float]:
        """Return, by source, each threshold that the model sets for (n, d) `references`."""
        min_threshold = self.get_min_threshold(target_far, len(references))
        thresholds = {"model": min_threshold}
        # An order statistic cannot resolve a FAR below 1 / sample size. So each is taken at the
        # default target, and follows the table to any other.
        default_threshold = self.get_min_threshold(DEFAULT_TARGET_FAR, len(references))
        shift = math.atanh(min_threshold) - math.atanh(default_threshold)
        # The client may be in the cohort, so its highest similarity never counts.
        rank = max(2, round(DEFAULT_TARGET_FAR * len(self.cohort)))
        if len(self.cohort) >= rank:
            similarities = np.matvec(self.cohort, references).max(axis=0)
            thresholds["cohort"] = add_margin(
                float(compute_rank_thresholds(similarities, rank)), shift
            )
        if (index := self.client_indices.get(client_id)) is not None:
            thresholds["trained"] = add_margin(float(self.thresholds[index]), shift)
        return thresholds

    @cached_property
    def client_indices(self) -> dict[str | None, int]:
        return {client_id: index for index, client_id in enumerate(self.client_ids)}

    @cached_property
    def _log_axes(self) -> tuple[FloatArray, FloatArray]:
        return np.log(self.target_fars), np.log(self.reference_counts)

    def _interpolate(self, table: FloatArray, target_far: float, reference_count: int) -> float:
        log_fars, log_counts = self._log_axes
        position = float(np.interp(math.log(reference_count), log_counts, range(len(log_counts))))
        lower, upper = table[:, math.floor(position)], table[:, math.ceil(position)]
        column = lower + (position % 1) * (upper - lower)
        return float(np.interp(math.log(target_far), log_fars, column))
