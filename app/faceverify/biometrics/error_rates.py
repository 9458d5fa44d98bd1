"""Error rates of similarities. A claim is accepted above the threshold, and a tie is rejected."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from faceverify.arrays import BoolArray, FloatArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.errors import DatasetError

NO_FACE_SIMILARITY = -np.inf
"""The similarity of a claim without a template, which every threshold rejects."""


@dataclass(frozen=True)
class ErrorCurve:
    """FAR and FRR at every threshold that changes them, by rising threshold."""

    thresholds: FloatArray
    far: FloatArray
    frr: FloatArray

    @property
    def eer(self) -> float:
        """The rate at which FAR and FRR cross, interpolated between the two nearest thresholds."""
        gaps = self.frr - self.far
        index = int(np.argmax(gaps >= 0))
        # At index 0, claims without a template keep FRR above FAR at every threshold.
        crossing = slice(max(index - 1, 0), index + 1)
        return float(np.interp(0, gaps[crossing], self.frr[crossing]))

    @property
    def equal_error_threshold(self) -> float:
        return self.select_threshold(np.abs(self.frr - self.far))

    def select_threshold(self, costs: FloatArray) -> float:
        """Return the middle of the range of thresholds with the lowest of `costs`."""
        index = int(np.argmin(costs))
        bounds = self.thresholds[index : index + 2]
        return float(bounds.mean())


@dataclass(frozen=True, kw_only=True)
class Scores:
    """The similarities of genuine claims and of impostor claims, one claim per row."""

    genuine: FloatArray
    impostor: FloatArray

    @property
    def has_both_kinds(self) -> bool:
        return len(self.genuine) > 0 and len(self.impostor) > 0

    def compute_far(self, threshold: float) -> float:
        return float(np.mean(accept_claims(self.impostor, threshold)))

    def compute_frr(self, threshold: float) -> float:
        return float(np.mean(~accept_claims(self.genuine, threshold)))

    def compute_curve(self) -> ErrorCurve:
        if not self.has_both_kinds:
            raise DatasetError(
                f"the data gives {len(self.genuine)} genuine and {len(self.impostor)} impostor "
                "claims, but error rates need both kinds. Add people, or images of each person."
            )
        values = np.concatenate([[NO_FACE_SIMILARITY], self.genuine, self.impostor])
        thresholds = np.unique(values)
        return ErrorCurve(
            thresholds,
            far=1 - _compute_rejected_fractions(self.impostor, thresholds),
            frr=_compute_rejected_fractions(self.genuine, thresholds),
        )


def _compute_rejected_fractions(similarities: FloatArray, thresholds: FloatArray) -> FloatArray:
    return np.searchsorted(np.sort(similarities), thresholds, side="right") / len(similarities)


def compute_batched_eer(genuine: FloatArray, impostor_batches: Iterable[FloatArray]) -> float:
    """Return the exact EER, in memory that does not grow with the number of impostor claims."""
    # FRR changes only at a genuine similarity, so FAR is needed only on either side of each.
    values = np.concatenate([[NO_FACE_SIMILARITY, np.inf], genuine])
    thresholds = np.union1d(values, np.nextafter(values, -np.inf))
    counts = np.zeros(len(thresholds))
    for batch in impostor_batches:
        np.add.at(counts, np.searchsorted(thresholds, batch), 1)
    far = 1 - counts.cumsum() / counts.sum()
    return ErrorCurve(thresholds, far, _compute_rejected_fractions(genuine, thresholds)).eer


def split_scores(similarities: FloatArray, is_genuine: BoolArray) -> Scores:
    """Return `similarities` by kind, given a mask of the same shape."""
    return Scores(genuine=similarities[is_genuine], impostor=similarities[~is_genuine])


def pool_scores(scores: Sequence[Scores]) -> Scores:
    return Scores(
        genuine=np.concatenate([item.genuine for item in scores]),
        impostor=np.concatenate([item.impostor for item in scores]),
    )
