"""What one frame shows of a head turn. `python -m benchmarks.liveness` measures the limits.

Lengths are those of imaging/head_pose.py, relative to the frontal frame.
"""

from dataclasses import dataclass
from enum import IntFlag, auto

from faceverify.imaging.head_pose import HeadPose, PoseView

MIN_OFFSET = 0.05
MAX_OFFSET = 0.6
MIN_TURN_OFFSET = 0.15
MIN_TURN_PARALLAX = 0.068
# A real turn moves the nose's landmark too. Without that, a parallax is a false match.
MIN_PARALLAX_OFFSET = 0.12
# A real nose changes its shape as it turns. One that stays more alike needs more parallax.
MAX_NOSE_CORRELATION = 0.92
NOSE_CORRELATION_PENALTY = 0.5
# Under this, two frames show one pose. Moving a still gives a third of it.
MIN_DISTINCT_PARALLAX = 0.015
# To show a turn's parallax, a bent print must be held so obliquely that it narrows or shears.
MIN_ASPECT_RATIO_FACTOR = 0.8
MIN_SHEAR = -0.12


class Evidence(IntFlag):
    """A turn needs all three, from any of its frames."""

    OFFSET = auto()
    PARALLAX = auto()
    SECOND_POSE = auto()


@dataclass(frozen=True)
class TurnMeasures:
    offset: float
    trusted_parallax: float
    evidence: Evidence


def measure_turn(front: PoseView, pose: HeadPose, sign: int) -> TurnMeasures | None:
    """Return None unless `pose` is turned to the side of `sign`, which is 1 for the left."""
    offset = sign * (pose.nose_offset - front.nose_offset)
    if not MIN_OFFSET <= offset <= MAX_OFFSET:
        return None
    parallax = pose.measure_parallax(front)
    if abs(parallax.shift) < MIN_DISTINCT_PARALLAX:
        return None
    is_wide = pose.aspect_ratio >= MIN_ASPECT_RATIO_FACTOR * front.aspect_ratio
    is_upright = sign * (pose.shear - front.shear) >= MIN_SHEAR
    trusted_parallax = 0.0
    if parallax.is_matched and is_wide and is_upright and offset >= MIN_PARALLAX_OFFSET:
        excess_correlation = max(parallax.nose_correlation - MAX_NOSE_CORRELATION, 0)
        trusted_parallax = sign * parallax.shift - NOSE_CORRELATION_PENALTY * excess_correlation
    evidence = Evidence(0)
    if is_wide and offset >= MIN_TURN_OFFSET:
        evidence |= Evidence.OFFSET
    if trusted_parallax >= MIN_TURN_PARALLAX:
        evidence |= Evidence.PARALLAX
    return TurnMeasures(offset, trusted_parallax, evidence)
