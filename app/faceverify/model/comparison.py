"""The similarity of a probe to a client's references, and the thresholds that depend on both."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceverify.arrays import BoolArray, FloatArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.model.calibration import Calibration
from faceverify.model.probe import Probe
from faceverify.target_far import DEFAULT_TARGET_FAR

# A genuine probe must seldom fail this test: it only tells the trained camera from another.
TRAINED_TEMPLATE_FAR = 0.003


@dataclass(frozen=True, eq=False)
class Comparison:
    """A `probe` of (..., d) templates against (n, d) `references`. Results have the shape (...)."""

    calibration: Calibration
    references: FloatArray
    probe: Probe
    client_id: str | None = None

    @cached_property
    def similarity(self) -> FloatArray:
        """The highest similarity to a reference."""
        # Rounding can take the dot product of unit vectors past 1.
        return np.asarray(np.minimum(self._similarities.max(axis=-1), 1), np.float64)

    def compute_thresholds(self, target_far: float) -> dict[str, FloatArray]:
        """Return, by source, each threshold that depends on the probe."""
        calibration = self.calibration
        table_z = math.atanh(calibration.get_min_threshold(target_far, len(self.references)))
        thresholds = {}
        if calibration.pair_margins:
            default_z = math.atanh(calibration.get_min_threshold(DEFAULT_TARGET_FAR, 1))
            base_z = math.atanh(calibration.pair_margins.parameters.base_threshold)
            # A table above the base, such as one of format 1, already holds part of the margin.
            shifted_z = table_z - max(default_z - base_z, 0)
            # Degradations also widen the impostor distribution, which counts more in its tail.
            scale = math.sqrt(max(1 + (table_z - default_z) / base_z, 1))
            thresholds["cohort"] = np.tanh(shifted_z + scale * self._pair_margin)
        if calibration.untrained:
            margin = np.where(self._is_trained, 0, calibration.untrained.margin)
            thresholds["model"] = np.tanh(table_z + margin)
        return thresholds

    def raise_threshold(self, client_threshold: float, target_far: float) -> FloatArray:
        """Return the highest of `client_threshold` and those that depend on the probe."""
        threshold = np.full(self.similarity.shape, client_threshold)
        for probe_threshold in self.compute_thresholds(target_far).values():
            threshold = np.maximum(threshold, probe_threshold)
        return threshold

    @cached_property
    def _similarities(self) -> FloatArray:
        return np.asarray(self.probe.template @ self.references.T)

    @cached_property
    def _pair_margin(self) -> FloatArray:
        """The margin of the probe and the most similar reference."""
        margins, probe_traits = self.calibration.pair_margins, self.probe.traits
        if margins is None or probe_traits is None:
            raise ValueError("probe has no traits: create it with this model's create_probe.")
        best_indices = self._similarities.argmax(axis=-1)
        # One probe needs one reference's traits, each of which costs a pass over the cohort.
        if best_indices.ndim == 0:
            reference_traits = margins.measure_traits(self.references[best_indices])
        else:
            reference_traits = margins.measure_traits(self.references).select_rows(best_indices)
        return margins.compute_margins(probe_traits, reference_traits)

    @cached_property
    def _is_trained(self) -> BoolArray | bool:
        """Whether the probe resembles the training images of the claimed id."""
        calibration = self.calibration
        index = calibration.client_indices.get(self.client_id)
        if calibration.untrained is None or index is None:
            return False
        return accept_claims(
            self.probe.template @ calibration.untrained.client_templates[index],
            calibration.get_min_threshold(TRAINED_TEMPLATE_FAR, 1),
        )
