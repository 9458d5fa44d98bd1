"""The liveness challenge: face the camera, then turn the head as prompted, with a return between.

Lengths are those of imaging/head_pose.py. `python -m benchmarks.liveness` measures the limits.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from faceverify.decision.head_turn import (
    MIN_DISTINCT_PARALLAX,
    MIN_TURN_OFFSET,
    Evidence,
    measure_turn,
)
from faceverify.imaging.head_pose import HeadPose, PoseView
from faceverify.model.model import Model
from faceverify.model.probe import Probe

# Each has both directions and a repetition, so a video that swings from side to side fits none.
# None begins another, so one recording fits one at most.
TURN_SEQUENCES = ("LLR", "RRL", "LRR", "RLL", "LRLL", "RLRR")

MAX_FRAME_COUNT = 300
MAX_PROMPT_FRAME_COUNT = 100
MAX_MISMATCH_COUNT = 8
CONTINUITY_FAR = 0.03
"""Frames show one person if they pass the model's threshold for this FAR."""

MAX_FRONTAL_OFFSET = 0.12
MAX_FRONTAL_MOTION = 0.05
# Some noses are off center, and some cameras never give a frame without a quality issue.
RELAXATION_FRAME_COUNT = 8
MAX_RELAXED_FRONTAL_OFFSET = 0.22

MAX_RETURN_OFFSET = 0.07
MAX_INTERMEDIATE_OFFSET = 0.3


class Prompt(StrEnum):
    FACE_CAMERA = auto()
    TURN_LEFT = auto()
    TURN_RIGHT = auto()


class ChallengeFailure(StrEnum):
    WRONG_DIRECTION = auto()
    FACE_CHANGED = auto()
    TOO_MANY_FRAMES = auto()


@dataclass(frozen=True, eq=False)
class Observation:
    """A frame with a usable face. Most frames are judged without their template."""

    pose: HeadPose
    has_quality_issues: bool
    create_probe: Callable[[], Probe]


@dataclass(frozen=True, eq=False)
class Challenge:
    turns: str
    """The turns that remain, as in `TURN_SEQUENCES`."""

    return_sign: int = 0
    """The side that the head must return from before the next turn, or 0."""

    front: PoseView | None = None
    probes: tuple[Probe, ...] = ()
    """Of the frontal frame, and of the current turn's frames that counted: three at most."""

    first_view: PoseView | None = None
    evidence: int = 0
    """The `Evidence` of the current turn."""

    has_skipped_poses: bool = False
    """Whether a frame was turned far with no intermediate pose before it."""

    previous_offset: float | None = None
    frontal_frame_count: int = 0
    frame_count: int = 0
    prompt_frame_count: int = 0
    mismatch_count: int = 0
    failure: ChallengeFailure | None = None

    @property
    def has_started(self) -> bool:
        """Whether the first turn has been revealed."""
        return self.front is not None

    @property
    def has_passed(self) -> bool:
        return not self.turns

    @property
    def prompt(self) -> Prompt | None:
        if self.failure or self.has_passed:
            return None
        if not self.has_started or self.return_sign:
            return Prompt.FACE_CAMERA
        return Prompt.TURN_LEFT if self.turns[0] == "L" else Prompt.TURN_RIGHT


def create_challenge() -> Challenge:
    return Challenge(secrets.choice(TURN_SEQUENCES))


def advance_challenge(
    challenge: Challenge, observation: Observation | None, model: Model
) -> tuple[Challenge, bool]:
    """Return the state after one frame, and whether that frame may serve as a probe or reference.

    Such a frame shows the person of the frontal frame, in the pose that was prompted.
    """
    updated, is_reference = challenge, False
    if observation and challenge.front:
        updated, is_reference = _judge_motion(challenge, challenge.front, observation, model)
    elif observation:
        updated = _judge_front(challenge, observation)
        is_reference = updated.has_started
    is_waiting = updated.has_started and len(updated.turns) == len(challenge.turns)
    updated = replace(
        updated,
        frame_count=challenge.frame_count + 1,
        prompt_frame_count=challenge.prompt_frame_count + 1 if is_waiting else 0,
    )
    if updated.prompt and (
        updated.frame_count >= MAX_FRAME_COUNT
        or updated.prompt_frame_count >= MAX_PROMPT_FRAME_COUNT
    ):
        updated = replace(updated, failure=ChallengeFailure.TOO_MANY_FRAMES)
    return updated, is_reference


def _judge_front(challenge: Challenge, observation: Observation) -> Challenge:
    offset, previous_offset = observation.pose.nose_offset, challenge.previous_offset
    if challenge.frontal_frame_count < RELAXATION_FRAME_COUNT:
        is_suitable = abs(offset) <= MAX_FRONTAL_OFFSET and not observation.has_quality_issues
    else:
        is_suitable = abs(offset) <= MAX_RELAXED_FRONTAL_OFFSET
    is_still = previous_offset is not None and abs(offset - previous_offset) <= MAX_FRONTAL_MOTION
    if is_suitable and is_still:
        front = observation.pose.create_view()
        return replace(challenge, front=front, probes=(observation.create_probe(),))
    frame_count = challenge.frontal_frame_count + 1
    return replace(challenge, previous_offset=offset, frontal_frame_count=frame_count)


def _judge_motion(
    challenge: Challenge, front: PoseView, observation: Observation, model: Model
) -> tuple[Challenge, bool]:
    pose = observation.pose
    sign = challenge.return_sign or (1 if challenge.turns[0] == "L" else -1)
    offset = sign * (pose.nose_offset - front.nose_offset)
    if offset <= -MIN_TURN_OFFSET:
        return replace(challenge, failure=ChallengeFailure.WRONG_DIRECTION), False

    if challenge.return_sign:
        updated = replace(challenge, return_sign=0) if offset <= MAX_RETURN_OFFSET else None
    elif offset > MAX_INTERMEDIATE_OFFSET and challenge.first_view is None:
        # One such frame may be an error of the landmarks. After two, the turn is prompted again.
        if challenge.has_skipped_poses:
            return replace(challenge, return_sign=sign, has_skipped_poses=False), False
        return replace(challenge, has_skipped_poses=True), False
    else:
        updated = _advance_turn(challenge, front, observation, sign)
    if updated is None:
        return challenge, False

    probe = observation.create_probe()
    if any(
        model.compare_probes(other, probe, CONTINUITY_FAR).verified for other in challenge.probes
    ):
        return updated, updated.turns == challenge.turns and challenge.first_view is None
    mismatch_count = challenge.mismatch_count + 1
    failure = ChallengeFailure.FACE_CHANGED if mismatch_count >= MAX_MISMATCH_COUNT else None
    return replace(challenge, mismatch_count=mismatch_count, failure=failure), False


def _advance_turn(
    challenge: Challenge, front: PoseView, observation: Observation, sign: int
) -> Challenge | None:
    """Return the next state if the frame adds to the evidence of a turn."""
    pose = observation.pose
    measures = measure_turn(front, pose, sign)
    if measures is None:
        return None
    first_view, evidence = challenge.first_view, challenge.evidence | measures.evidence
    if first_view is None:
        first_view = pose.create_view()
    elif abs(pose.measure_parallax(first_view).shift) >= MIN_DISTINCT_PARALLAX:
        evidence |= Evidence.SECOND_POSE
    if evidence == ~Evidence(0):
        turns, probes = challenge.turns[1:], challenge.probes[:1]
        return replace(
            challenge, turns=turns, return_sign=sign, probes=probes, first_view=None, evidence=0
        )
    if challenge.first_view and evidence == challenge.evidence:
        return None
    probes = (*challenge.probes, observation.create_probe())
    return replace(
        challenge, probes=probes, first_view=first_view, evidence=evidence, has_skipped_poses=False
    )
