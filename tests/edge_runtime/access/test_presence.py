"""Proofs of presence at a camera that sees screens, through the real models. All is simulated."""

import random
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.data import meet
from calibration.simulator import Print, Screen, TiltedScreen, Visitor, head_clip
from edge_runtime import Site
from edge_runtime.access.challenge_limit import ODDS, ChallengeLimit
from edge_runtime.access.decider import Decider
from edge_runtime.access.prompts import Prompt
from edge_runtime.access.rules import Rules
from edge_runtime.access.screen_blind import is_screen_blind, set_screen_blind
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import HOPPER
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import FileSource
from edge_runtime.gallery.person import Template
from scripts.processes import eventually
from tests.support.doors import configure

FPS = 10
PIN = "4821"


@pytest.fixture(autouse=True)
def _same_prompts_each_run(monkeypatch):
    monkeypatch.setattr("secrets.SystemRandom", lambda: random.Random(3))


@pytest.fixture
def ordinary(enrolled):
    set_screen_blind(enrolled.database, enrolled.source(), False)
    return enrolled


@pytest.fixture
def collins_id(enrolled):
    return enrolled.people.find("Collins").id


@pytest.fixture(scope="module")
def still(collins):
    return Visitor(collins, 5).turned(0, 0)


@pytest.fixture(scope="module")
def stranger(hopper):
    return Visitor(hopper, 1).turned(0, 0)


@pytest.fixture(scope="module")
def turning(collins):
    return list(head_clip(collins, 4, 2, (320, 320)))[::2]


class Doorstep:
    """Shows live frames to a decider, on a clock so far ahead that none is stale."""

    def __init__(self, decider):
        self.decider = decider
        self.prompts = set()
        self.time_sec = time.monotonic() + 10_000

    def show(self, images, camera=0):
        """Stops at the first decision, and gives its outcome."""
        for image in images:
            self.time_sec += 1 / FPS
            frame = Frame(Picture.from_array(image), 0, self.time_sec, False, camera=camera)
            decisions = self.decider.step(frame)
            self.prompts.add(self.decider.prompt)
            if self.decider.checking_pin:
                eventually(self.decider._pin_check[1].done)
            if decisions:
                return outcome(decisions[0])
        return None

    def leave(self):
        return [outcome(made) for made in self.decider.end_attempts()]


def outcome(made):
    return made.person, str(made.proof if made.granted else made.reason)


def first(site, subject):
    return outcome(next(meet(site.decider(), subject, FPS)))


class Altered:
    """A visitor whose frames pass through `alter(frame, time_sec, prompt)`."""

    def __init__(self, visitor, alter):
        self.empty = visitor.empty
        self.frame = lambda *now: alter(visitor.frame(*now), *now)


@pytest.mark.parametrize("colour", [True, False])
def test_someone_who_follows_the_prompts_is_granted(ordinary, collins, colour):
    assert first(ordinary, Visitor(collins, 5, colour)) == ("Collins", "challenge")
    assert ordinary.events.newest(1)[0].details["proof"] == "challenge"


@pytest.mark.parametrize(("mirrored", "result"), [(True, "challenge"), (False, "challenge_failed")])
def test_left_is_the_persons_own_on_a_camera_that_mirrors(ordinary, collins, mirrored, result):
    configure(ordinary, f"[camera]\nmirrored = {str(mirrored).lower()}")
    visitor = Visitor(collins, 5, textured=False)
    assert first(ordinary, Altered(visitor, lambda image, *_: cv2.flip(image, 1)))[1] == result


def test_a_file_is_refused_whatever_the_sites_camera_is(enrolled, night_video, collins):
    set_screen_blind(enrolled.database, FileSource(night_video.parents[-1]), False)
    assert [outcome(x) for x in enrolled.decisions(night_video)] == [
        ("Collins", "challenge_failed")
    ]
    sources = [FileSource(night_video)]
    door = Decider(enrolled.recogniser, enrolled.events, Rules(enrolled.store), sources=sources)
    assert not any(made.granted for made in meet(door, Visitor(collins, 5), FPS, 9))


@pytest.mark.parametrize("hand_held", [True, False])
def test_a_screen_that_is_steered_to_follow_the_prompts_is_doubted(ordinary, collins, hand_held):
    screen = Screen(Visitor(collins, 5), 1, hand_held)
    if hand_held:
        door = ordinary.decider()
        door._cameras[0].empty_scene.watch = lambda *_, **__: None  # so its motion must tell
        assert outcome(next(meet(door, screen, FPS))) == ("Collins", "screen_suspected")
    else:
        assert first(ordinary, screen) == ("Collins", "screen_suspected")


@pytest.mark.parametrize(
    ("seed", "distance"),
    [(54, 5), (53, 1.3), (58, 1.3)],
    ids=["at arm's length", "near the lens", "after a turn in the video"],
)
def test_tilting_a_screen_on_a_black_night_does_not_make_the_turns(
    ordinary, collins, models, seed, distance
):
    person, reason = first(ordinary, TiltedScreen(collins, seed, models.detector, distance))
    assert person == "Collins"
    assert reason in ("challenge_failed", "screen_suspected")


def test_a_folded_print_that_is_turned_on_cue_is_refused(ordinary, collins):
    sheet = Visitor(collins, 5, textured=False, attack=Print(fold="tent"))
    assert not any(made.granted for made in meet(ordinary.decider(), sheet, FPS, 13))


def test_a_stranger_cannot_make_the_turns_for_a_photo(ordinary, hopper, still):
    def swap(image, _, prompt):
        return image if prompt in (Prompt.TURN_LEFT, Prompt.TURN_RIGHT) else still

    decisions = list(meet(ordinary.decider(), Altered(Visitor(hopper, 1), swap), FPS, 6))
    assert outcome(decisions[0]) == ("Collins", "challenge_failed")
    assert not any(made.granted for made in decisions)


def test_a_second_face_cannot_make_the_turns_for_a_photo(ordinary, hopper, still):
    beside = Altered(Visitor(hopper, 1), lambda image, *_: np.hstack([still, image]))
    beside.empty = lambda: np.zeros((320, 832), np.uint8)
    outcomes = {outcome(made) for made in meet(ordinary.decider(), beside, FPS, 6)}
    assert outcomes == {("Collins", "challenge_failed"), (None, "unknown")}


def test_tries_outlast_a_restart_then_raise_an_alarm_and_only_the_pin_helps(
    ordinary, collins_id, still, models
):
    ordinary.people.set_pin(collins_id, PIN)
    for number in range(len(ODDS) + 1):
        with Site(ordinary.folder) as restarted:
            restarted.recogniser.models = models
            step = Doorstep(restarted.decider())
            step.show([still] * 12)
            challenged = bool(step.prompts & {Prompt.TURN_LEFT, Prompt.TURN_RIGHT})
            assert challenged == (number < len(ODDS))
            if challenged:
                assert step.leave() == [("Collins", "challenge_failed")]
                alarms = [(each.reason, each.person_id) for each in step.decider.take_alarms()]
                assert alarms == [("too_many_tries", collins_id)] * (number == len(ODDS) - 1)
            else:
                assert step.decider.prompt is Prompt.ENTER_PIN
                step.decider.enter_pin(PIN)
                assert step.show([still] * 5) == ("Collins", "pin")
            del restarted.recogniser.models
    assert not ChallengeLimit(ordinary.database).spent(collins_id)


def test_a_replay_neither_spends_nor_restores_the_live_doors_tries(
    enrolled, collins_id, night_video
):
    limit = ChallengeLimit(enrolled.database)
    for _ in ODDS[1:]:
        limit.begin(collins_id, time.time())
    assert [made.granted for made in enrolled.decisions(night_video)] == [True]
    set_screen_blind(enrolled.database, FileSource(night_video.parents[-1]), False)
    assert [made.granted for made in enrolled.decisions(night_video)] == [False]
    assert limit.begin(collins_id, time.time()) == ODDS[-1]


def test_whoever_may_not_enter_is_not_challenged(ordinary, still):
    ordinary.set_lockdown(True)
    assert Doorstep(ordinary.decider()).show([still] * 9) == ("Collins", "lockdown")


# The PIN


def test_the_pin_is_the_way_in_for_someone_who_cannot_turn(ordinary, collins_id, still):
    ordinary.people.set_pin(collins_id, PIN)
    step = Doorstep(ordinary.decider())
    assert step.show([still] * 55) is None
    assert step.decider.prompt is Prompt.ENTER_PIN
    step.decider.enter_pin("1111")
    assert step.show([still] * 4) is None
    assert (step.decider.wrong_pins, step.decider.prompt) == (1, Prompt.ENTER_PIN)
    step.decider.enter_pin(PIN)
    assert step.show([still] * 4) == ("Collins", "pin")


def test_a_pin_opens_nothing_alone_or_for_another_face_and_does_not_keep(
    ordinary, collins_id, still, stranger
):
    ordinary.people.set_pin(collins_id, PIN)
    step = Doorstep(ordinary.decider())
    step.decider.enter_pin(PIN)
    assert step.show([np.zeros_like(still)] * 9) is None
    assert step.show([stranger] * 60) == (None, "unknown")
    assert step.show([np.zeros_like(still)] * 50 + [still] * 12) is None


def test_a_pin_does_not_open_for_a_face_that_took_the_place_meanwhile(
    ordinary, collins_id, still, stranger
):
    ordinary.people.set_pin(collins_id, PIN)
    step = Doorstep(ordinary.decider())
    step.show([still] * 9)
    step.decider.enter_pin(PIN)
    assert step.show([stranger] * 9) == ("Collins", "challenge_failed")


def test_wrong_pins_end_the_attempt_and_then_raise_an_alarm(ordinary, collins_id, still):
    configure(ordinary, '[access]\nmode = "face_and_pin"')
    ordinary.people.set_pin(collins_id, PIN)
    step = Doorstep(ordinary.decider())
    outcomes = []
    for pin in ["0000"] * 5 + [PIN]:
        step.decider.enter_pin(pin)
        outcomes.append(step.show([still] * 10))
    assert outcomes == [None, None, ("Collins", "wrong_pin")] * 2
    assert {alarm.reason for alarm in step.decider.take_alarms()} == {"too_many_tries"}


# Modes and cards


@pytest.mark.parametrize(
    ("access", "card", "pin", "result"),
    [
        ('mode = "face_and_pin"', False, False, "needs_second_factor"),
        ('mode = "face_and_pin"', True, False, "needs_second_factor"),
        ('mode = "face_and_pin"', False, True, "pin"),
        ('mode = "card_and_face"', False, True, "needs_second_factor"),
        ('mode = "card_and_face"', True, False, "card"),
        ('mode = "card_pin_and_face"', True, False, "needs_second_factor"),
        ('mode = "card_pin_and_face"', False, True, "needs_second_factor"),
        ('mode = "card_pin_and_face"', True, True, "pin"),
        ('mode_hours = { card_and_face = ["always"] }', False, False, "needs_second_factor"),
        ("mode_hours = { card_and_face = [] }", False, False, "screen_blind"),
    ],
)
def test_a_mode_demands_each_of_its_factors(
    enrolled, collins_id, turning, access, card, pin, result
):
    configure(enrolled, f"[access]\n{access}")
    enrolled.people.set_pin(collins_id, PIN)
    step = Doorstep(enrolled.decider())
    if card:
        step.decider.present_card(collins_id)
    if pin:
        step.decider.enter_pin(PIN)
    assert (step.show(turning) or step.leave()[0])[1] == result


def test_a_clock_in_doubt_demands_the_strictest_mode(enrolled, turning, monkeypatch):
    configure(enrolled, '[access]\nmode_hours = { card_and_face = ["mon 03:00-03:01"] }')
    monkeypatch.setattr(enrolled.store.clock, "now", lambda: None)
    step = Doorstep(enrolled.decider())
    assert step.show(turning) is None
    assert step.decider.prompt is Prompt.PRESENT_CARD


def test_a_card_opens_once_and_only_for_its_owners_own_head(
    ordinary, collins_id, turning, still, hopper
):
    configure(ordinary, '[access]\nmode = "card_and_face"\n[policy]\ncooldown_sec = 0')
    ordinary.enroll("Hopper", HOPPER)
    step = Doorstep(ordinary.decider())
    step.decider.present_card(collins_id)
    step.show(list(head_clip(hopper, 4, 1, (320, 320))))
    assert step.leave() == [(None, "unknown")]
    step.show([still] * 10)
    assert step.leave() == [("Collins", "not_live")]
    step.decider.present_card(collins_id)
    assert step.show(turning) == ("Collins", "card")
    step.leave()
    assert step.show(turning) is None


# Look-alikes


def add_look_alike(site, person_id, likeness):
    """Someone whose template has this cosine with the person's."""
    index = site.index
    own = index.vectors()[index.rows_of(person_id)[0]]
    other = np.random.default_rng(0).normal(size=len(own))
    other -= (other @ own) * own
    vector = likeness * own + np.sqrt(1 - likeness**2) * other / np.linalg.norm(other)
    site.people.add_photo(site.people.add("Twin"), b"-", index.space, Template(vector, colour=True))
    twin_id = site.people.find("Twin").id
    site.people.add_look_alikes(person_id, twin_id)
    return twin_id


@pytest.mark.parametrize(
    ("likeness", "deleted", "expected"),
    [
        (0.3, False, ("Collins", "screen_blind")),
        (0.8, False, (None, "ambiguous")),
        (0.3, True, (None, "ambiguous")),
    ],
)
def test_look_alikes_are_told_apart_only_by_a_wide_margin(
    enrolled, collins_id, turning, likeness, deleted, expected
):
    twin_id = add_look_alike(enrolled, collins_id, likeness)
    if deleted:
        enrolled.people.delete(twin_id)
    assert Doorstep(enrolled.decider()).show(turning) == expected


@pytest.mark.parametrize(
    ("twin_pin", "entered", "expected"),
    [("9999", PIN, ("Collins", "pin")), ("9999", "9999", ("Twin", "pin")), (PIN, PIN, None)],
)
def test_twins_are_known_by_their_pins(enrolled, collins_id, still, twin_pin, entered, expected):
    twin_id = add_look_alike(enrolled, collins_id, 0.999)
    enrolled.people.set_pin(collins_id, PIN)
    enrolled.people.set_pin(twin_id, twin_pin)
    step = Doorstep(enrolled.decider())
    assert step.show([still] * 12) is None
    assert step.decider.prompt is Prompt.ENTER_PIN
    step.decider.enter_pin(entered)
    assert step.show([still] * 4) == expected


# Intent


def placed(image, left, top=0, size_hw=(720, 1280)):
    view = np.full(size_hw, 30, np.uint8)
    view[top : top + image.shape[0], left : left + image.shape[1]] = image
    return view


def test_a_far_face_is_asked_closer_and_starts_no_attempt(enrolled, turning, models):
    scale = 50 / models.detector.detect(Picture(turning[0]))[0].width_px
    small = [cv2.resize(each, None, fx=scale, fy=scale, interpolation=3) for each in turning]
    step = Doorstep(enrolled.decider())
    assert step.show(placed(each, 1000) for each in small) is None
    assert Prompt.COME_CLOSER in step.prompts
    assert step.leave() == enrolled.events.newest(1) == []


@pytest.mark.parametrize(("left", "expected"), [(0, None), (320, ("Collins", "screen_blind"))])
def test_only_a_face_in_the_zone_counts(enrolled, turning, left, expected):
    configure(enrolled, "[camera]\nzone = [0.5, 0, 1, 1]")
    step = Doorstep(enrolled.decider())
    assert step.show(placed(each, left, 0, (320, 640)) for each in turning) == expected
    assert step.leave() == []


def test_a_passer_by_starts_no_attempt(enrolled, stranger):
    step = Doorstep(enrolled.decider())
    assert step.show(placed(stranger, left, 0, (320, 960)) for left in range(0, 540, 45)) is None
    assert step.decider.sightings
    assert step.leave() == []


# Cameras


def test_one_cameras_screen_test_and_evidence_do_not_serve_another(enrolled, turning, still):
    configure(enrolled, '[camera]\nsource = ["/dev/video0", "/dev/video9"]')
    step = Doorstep(enrolled.decider())
    outcomes = []
    for image in turning:
        outcomes += [step.show([still], camera=0), step.show([image], camera=1)]
    outcomes = [*filter(None, outcomes), *step.leave()]
    assert sorted(outcomes) == [("Collins", "challenge_failed"), ("Collins", "not_live")]


@pytest.mark.parametrize("replay", [False, True])
def test_a_screen_test_lapses_when_the_live_camera_gives_colour(enrolled, collins, replay):
    door = enrolled.decider()
    frame = Frame(Picture.from_array(Visitor(collins, 5, colour=True).empty()), 0, 0, replay)
    for second in range(4):
        door.step(replace(frame, time_sec=second))
    assert is_screen_blind(enrolled.database, enrolled.source()) == replay
