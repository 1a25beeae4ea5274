"""`nightgate run` with default settings, on a camera on loopback that shows a simulated person."""

import sys
import time

import pytest

from calibration.simulator import FPS, Visitor
from edge_runtime.access.challenge_limit import ChallengeLimit
from edge_runtime.access.prompts import Prompt
from scripts.mjpeg import MjpegCamera
from scripts.processes import DoorProcess
from tests.support.doors import configure

VISITS = 8  # a busy machine can lose a track or deliver frames late
# One stream for all of the door's challenges, so that no two of them are alike.
SEEDED = """
import random, secrets
draws = random.Random(3)
secrets.SystemRandom = lambda: draws
from nightgate.app import main
main()
"""


class SeededDoor(DoorProcess):
    @staticmethod
    def command(folder):
        return [sys.executable, "-c", SEEDED, "run", "--json", "--site", str(folder)]


def visit(camera, door, frame_at):
    """Shows frames in real time until the door decides. Gives the decision and the prompts."""
    prompts = [None]
    started_sec = time.monotonic()
    while (time_sec := time.monotonic() - started_sec) < 120:
        while not door.decisions.empty():
            line = door.decisions.get()
            if "decision" in line:
                return line, prompts
            prompts.append(line["prompt"] and Prompt(line["prompt"]))
        camera.show(frame_at(time_sec, prompts[-1]))
        time.sleep(1 / FPS)
    raise AssertionError(f"the door decided nothing, and asked for {prompts}")


@pytest.mark.parametrize("colour", [True, False], ids=["colour", "grey"])
def test_prompts_that_are_followed_open_the_door_and_their_replay_does_not(
    enrolled, collins, colour
):
    configure(enrolled, "[policy]\ncooldown_sec = 0\nslow_down_sec = 0")
    person_id = enrolled.people.find("Collins").id
    limit = ChallengeLimit(enrolled.database)
    empty = Visitor(collins, 5, colour).empty()

    def step_away():
        camera.show(empty)
        time.sleep(1.5)
        while not door.decisions.empty():
            door.decisions.get()

    with (
        MjpegCamera(empty) as camera,
        SeededDoor(enrolled.folder, "--source", camera.url, "--prompts") as door,
    ):
        for _ in range(VISITS):
            limit.forget(person_id)
            visitor = Visitor(collins, 5, colour)
            made, prompts = visit(camera, door, visitor.frame)
            step_away()
            if made["decision"] == "grant":
                break
        assert (made["decision"], made["person"], made["proof"]) == (
            "grant",
            "Collins",
            "challenge",
        )
        assert {Prompt.TURN_LEFT, Prompt.TURN_RIGHT} & set(prompts)

        def replay(time_sec, _):
            return visitor.turned(time_sec, visitor.follower.yaw_deg(time_sec, prompts[-1]))

        # With its first tries spent, a replay's chance is too small to fail this test.
        limit.forget(person_id)
        for _ in range(3):
            limit.begin(person_id, time.time() - 3600)
        made, _ = visit(camera, door, replay)
        assert made["decision"] == "deny"
