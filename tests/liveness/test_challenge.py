from collections import Counter
from functools import cache

import pytest

from benchmarks.liveness.attacks import Planner, loop_video
from faceverify.decision import liveness
from faceverify.decision.liveness import Challenge, ChallengeFailure, Observation
from faceverify.errors import ImageError
from faceverify.features.pose_reader import PoseReader
from tests.heads import follow_prompts, interpolate_stills, read_stills

PEOPLE = range(1, 16)


@pytest.fixture(scope="module")
def run_challenge(default_model):
    pose_reader = PoseReader()

    @cache
    def observe_frame(frame):
        try:
            face = default_model.extractor.reader.read_face(frame)
        except ImageError:
            return None
        pose, issues = pose_reader.read_pose(face)
        create_probe = cache(lambda: default_model.create_face_probe(face))
        return pose and Observation(pose, bool(issues), create_probe)

    def run(actor, turns="LRR"):
        challenge = Challenge(turns)
        while challenge.prompt and (frame := actor(challenge.prompt)):
            challenge, _ = liveness.advance_challenge(
                challenge, observe_frame(frame), default_model
            )
        return challenge

    return run


@pytest.fixture(scope="module")
def heads(faces_directory):
    return [read_stills(faces_directory, person, series=2) for person in PEOPLE]


def test_sequences_are_uniform_and_no_recording_fits_two():
    counts = Counter(liveness.create_challenge().turns for _ in range(6000))
    assert len(counts) == 6
    assert min(counts.values()) > 800
    for turns in counts:
        assert set(turns) == {"L", "R"}
        assert [other for other in counts if other.startswith(turns)] == [turns]


@pytest.mark.parametrize("turns", liveness.TURN_SEQUENCES)
def test_real_people_pass(run_challenge, heads, turns):
    assert sum(run_challenge(follow_prompts(head), turns).has_passed for head in heads) >= 13


def test_real_people_pass_with_turns_of_25_degrees(run_challenge, faces_directory, heads):
    heads = [*heads, *(read_stills(faces_directory, person, series=1) for person in PEOPLE)]
    actors = (follow_prompts(interpolate_stills(head)) for head in heads)
    assert sum(run_challenge(actor).has_passed for actor in actors) >= len(heads) - 2


@pytest.mark.parametrize(
    ("pans", "expected_prompt"), [([30], "turn_right"), ([30, 30], "face_camera")]
)
def test_turn_is_prompted_again_after_two_far_frames(
    run_challenge, faces_directory, pans, expected_prompt
):
    frames = (read_stills(faces_directory, 9)[pan] for pan in (0, 0, *pans))
    challenge = run_challenge(lambda _: next(frames, None), "RL")
    assert challenge.has_started
    assert challenge.prompt == expected_prompt


def test_wrong_direction_fails(run_challenge, heads):
    for head in heads:
        challenge = run_challenge(
            follow_prompts({-pan: frame for pan, frame in head.items()}), "RL"
        )
        assert challenge.failure is ChallengeFailure.WRONG_DIRECTION


@pytest.mark.parametrize("pan", [15, 30])
def test_three_stills_complete_no_turn(run_challenge, heads, pan):
    for head in heads:
        stills = {key: head[key] for key in (-pan, 0, pan)}
        assert run_challenge(follow_prompts(stills)).turns == "LRR"


def test_print_with_the_impostors_own_head_fails(run_challenge, heads):
    for victim in heads:
        for impostor in (head for head in heads if head is not victim):
            assert not run_challenge(follow_prompts({**impostor, 0: victim[0]})).has_passed


@pytest.mark.parametrize("turns", liveness.TURN_SEQUENCES)
def test_video_that_swings_from_side_to_side_fails(run_challenge, heads, turns):
    for head in heads:
        frames = [head[pan] for pan in (0, 0, 15, 30, 15, 0, 0, -15, -30, -15)]
        for first_index in (0, 5):
            assert run_challenge(loop_video(frames, first_index), turns).failure


@pytest.mark.parametrize("medium", ["flat print", "screen", "bent print"])
def test_prints_fail(run_challenge, heads, medium):
    planner = Planner()
    for seed, head in enumerate(heads[:3]):
        replay = planner.plan_replay(planner.simulate_print(head[0], medium, seed))
        challenge = run_challenge(replay.create_actor())
        assert challenge.has_started
        assert not challenge.has_passed


@pytest.mark.parametrize("seed", [47, 81])
def test_bent_print_with_the_parallax_of_a_real_turn_fails(run_challenge, heads, seed):
    planner, image = Planner(), heads[seed % len(heads)][0]
    replay = planner.plan_replay(planner.simulate_print(image, "bent print", seed))
    challenge = run_challenge(replay.create_actor())
    assert challenge.has_started
    assert not challenge.has_passed


def test_frame_limits(run_challenge, heads):
    for frame, expected_count in (
        (b"no image", liveness.MAX_FRAME_COUNT),
        (heads[1][0], liveness.MAX_PROMPT_FRAME_COUNT + 1),
    ):
        challenge = run_challenge(loop_video([frame], 0))
        assert challenge.failure is ChallengeFailure.TOO_MANY_FRAMES
        assert challenge.frame_count == expected_count
