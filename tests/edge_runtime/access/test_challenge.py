"""The challenge and its limit, on a head's turning alone."""

import random

import numpy as np
import pytest

from calibration.simulator import Follower
from edge_runtime.access.challenge import Challenge
from edge_runtime.access.challenge_limit import FORGET_SEC, ODDS, PAUSE_SEC, ChallengeLimit
from edge_runtime.access.prompts import Prompt

TURN_PER_DEG = 0.008
OPPOSITE = {Prompt.TURN_LEFT: Prompt.TURN_RIGHT, Prompt.TURN_RIGHT: Prompt.TURN_LEFT}


def run(yaw_at, seed, fps=15, odds=ODDS[0], same_face=lambda yaw_deg: True):
    challenge = Challenge(odds, 0, random.Random(seed))
    for index in range(90 * fps):
        yaw_deg = yaw_at(index / fps, challenge.prompt)
        checked = challenge.wants_check and same_face(yaw_deg)
        challenge.watch(index / fps, yaw_deg * TURN_PER_DEG, checked)
        if challenge.passed or challenge.failed:
            return challenge.passed
    raise AssertionError("the challenge never ended")


def person(seed):
    return Follower(np.random.default_rng(seed)).yaw_deg


@pytest.mark.parametrize("fps", [6, 10, 30])
def test_people_who_follow_it_pass(fps):
    assert all(run(person(seed), seed, fps) for seed in range(20))


def test_a_camera_that_lags_and_looks_from_one_side_changes_nothing():
    def seen_late(yaw_at):
        history = [0] * 15
        return lambda time_sec, prompt: (
            history.append(yaw_at(time_sec, prompt)) or history[-15] + 20
        )

    assert all(run(seen_late(person(seed)), seed) for seed in range(20))


def test_a_still_head_and_one_that_goes_the_other_way_fail():
    def contrary(yaw_at):
        return lambda time_sec, prompt: yaw_at(time_sec, OPPOSITE.get(prompt, prompt))

    assert not run(lambda *_: 0, 0)
    assert not any(run(contrary(person(seed)), seed) for seed in range(20))


def test_turns_that_the_recognised_face_did_not_make_count_for_nothing():
    def only_from_the_front(yaw_deg):
        return abs(yaw_deg) < 1e-6

    assert not any(run(person(seed), seed, same_face=only_from_the_front) for seed in range(20))


def test_a_recording_of_a_passed_challenge_passes_no_more_often_than_the_odds_say():
    recording = []
    follow = person(1)
    assert run(lambda *now: recording.append(follow(*now)) or recording[-1], 1, odds=1e5)

    def replay(time_sec, _):
        return recording[round(time_sec * 15) % len(recording)]

    passed = sum(run(replay, seed, odds=20) for seed in range(2, 602))
    assert 0 < passed <= 600 / 20


def test_the_prompts_come_from_the_system_and_not_from_a_seed():
    def first_prompt():
        random.seed(0)
        challenge = Challenge(ODDS[0], 0)
        for index in range(5):
            challenge.watch(index / 10, 0, False)
        return challenge.prompt

    assert {first_prompt() for _ in range(60)} == set(OPPOSITE)


def test_all_the_tries_of_a_night_add_up_to_one_percent(site):
    limit = ChallengeLimit(site.database)
    odds = [limit.begin("a", now) for now in range(0, FORGET_SEC, 600)]
    assert odds[:4] == [*ODDS, None]
    assert sum(1 / each for each in odds if each) <= 0.01


def test_the_limit_is_for_one_person_and_not_for_good():
    limit = ChallengeLimit(None)
    for _ in ODDS:
        assert limit.begin("a", 0)
    assert limit.begin("a", PAUSE_SEC - 1) is None
    assert limit.begin("b", 0) == ODDS[0]
    assert limit.begin("a", PAUSE_SEC) > ODDS[-1]
    assert limit.begin("a", PAUSE_SEC + FORGET_SEC + 1) == ODDS[0]
    limit.forget("a")
    assert limit.begin("a", PAUSE_SEC + FORGET_SEC + 2) == ODDS[0]
