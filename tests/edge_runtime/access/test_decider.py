"""Frames in, decisions out, through the real models. All night here is simulated."""

import threading
import time
from itertools import chain, islice

import cv2
import numpy as np
import pytest

from benchmarks.data import play
from calibration.simulator import FPS, Print, head_clip, print_clip
from edge_runtime import NightgateError, Site
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import HOPPER
from edge_runtime.capture.frame import Frame
from tests.support.doors import SMALL, configure


def outcomes(decisions):
    return [(made.decision, made.person, made.reason) for made in decisions]


def test_the_enrolled_person_is_granted_once_and_logged_first(enrolled, collins):
    decisions = play(enrolled, head_clip(collins, 4))
    made = next(decisions)
    (event,) = enrolled.events.newest(9)
    assert outcomes([made]) == [("grant", "Collins", "matched")]
    assert (event.sequence, event.person_id) == (made.event, made.person_id)
    assert list(decisions) == []


def test_a_face_that_has_its_decision_is_followed_in_few_frames(enrolled, collins):
    door = enrolled.decider()
    searched = {False: [], True: []}  # by whether the face had its decision
    decided = False
    for index, grey in enumerate(head_clip(collins, 4, 2, SMALL)):
        frame = Frame(Picture(grey), index, index / FPS, replay=True)
        decisions = door.step(frame)
        searched[decided].append(door.lit_frame is frame)
        decided = decided or bool(decisions)
        assert len(door.sightings) == 1
    assert all(searched[False])
    assert searched[True][:6] == [False, False, True] * 2


def test_a_heavy_translator_looks_from_its_own_thread(enrolled, collins, monkeypatch):
    monkeypatch.setattr(enrolled.models, "heavy", True)
    embed = enrolled.models.night_encoder.embed
    threads = set()

    def noting_the_thread(*arguments):
        threads.add(threading.current_thread())
        return embed(*arguments)

    monkeypatch.setattr(enrolled.models.night_encoder, "embed", noting_the_thread)
    assert next(play(enrolled, head_clip(collins, 4, 2, SMALL))).granted
    assert threads
    assert threading.current_thread() not in threads


def test_two_faces_at_once_are_judged_apart(enrolled, collins, hopper):
    pair = zip(head_clip(hopper, 5, 2, SMALL), head_clip(collins, 4, 2, SMALL), strict=True)
    expected = [("grant", "Collins", "matched"), ("deny", None, "unknown")]
    assert outcomes(play(enrolled, map(np.hstack, pair))) == expected


@pytest.mark.parametrize(
    "attack",
    [
        Print(turn_deg=0),
        Print(turn_deg=30),
        Print(turn_deg=35, bend_mm=30),
        Print(finger=True),
        Print(turn_deg=0, finger=True, wiggle=True),
        Print(light_steps=True),
        Print(dim=True),
        Print(turn_deg=25, fold="tent"),
        Print(turn_deg=25, bend_mm=25, fold="pleat"),
        Print(turn_deg=25, bend_mm=25, fold="wedge"),
        Print(turn_deg=5, bend_mm=40, eye_holes=True),
    ],
    ids=str,
)
def test_a_print_that_matches_is_denied(enrolled, collins, attack):
    found = outcomes(play(enrolled, print_clip(collins, 7, attack, 2, SMALL)))
    assert ("deny", "Collins", "not_live") in found
    assert all(decision == "deny" for decision, _, _ in found)


@pytest.mark.parametrize("order", [1, -1])
def test_a_live_stranger_lends_nothing_to_a_print_in_the_same_place(
    enrolled, collins, hopper, order
):
    clips = [head_clip(hopper, 4, 1.5, SMALL), print_clip(collins, 4, Print(), 1.5, SMALL)]
    expected = [("deny", None, "unknown"), ("deny", "Collins", "not_live")]
    assert outcomes(play(enrolled, chain(*clips[::order]))) == expected[::order]


def test_the_next_person_in_the_same_place_gets_their_own_attempt(enrolled, collins, hopper):
    enrolled.enroll("Hopper", HOPPER)
    frames = chain(head_clip(collins, 4, 1.5, SMALL), head_clip(hopper, 4, 2.5, SMALL))
    assert [made.person for made in play(enrolled, frames) if made.granted] == ["Collins", "Hopper"]


@pytest.mark.parametrize(("change", "reason"), [("disable", "disabled"), ("delete", "unknown")])
def test_a_change_from_elsewhere_counts_in_mid_attempt(enrolled, collins, change, reason):
    def frames():
        clip = head_clip(collins, 4, 2, SMALL)
        yield from islice(clip, 8)
        with Site(enrolled.folder) as other:
            person = other.people.find("collins").id
            other.people.delete(person) if change == "delete" else other.people.set_enabled(
                person, 0
            )
        yield from clip

    assert [(made.decision, made.reason) for made in play(enrolled, frames())] == [("deny", reason)]


def test_stale_frames_never_grant(enrolled, collins):
    door, start = enrolled.decider(), time.monotonic() - 10
    for index, grey in enumerate(head_clip(collins, 4, 2, SMALL)):
        assert door.step(Frame(Picture(grey), index, start + index / FPS, replay=False)) == []
    assert outcomes(door.end_attempts()) == [("deny", None, "stale")]


def test_no_grant_without_its_event(enrolled, collins):
    """Only the event's own row is refused, so nothing else can be what stops the grant."""
    enrolled.database.execute(
        "CREATE TEMP TRIGGER refuse BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'full'); END"
    )
    door = enrolled.decider()
    refused = 0
    for index, grey in enumerate(head_clip(collins, 4, 2, SMALL)):
        if refused == 3:
            enrolled.database.execute("DROP TRIGGER IF EXISTS refuse")
        try:
            decisions = door.step(Frame(Picture(grey), index, index / FPS, replay=True))
        except NightgateError:
            refused += 1
            assert [sighting.verdict for sighting in door.sightings] == [None]
            continue
        if decisions:
            break
    assert refused == 3
    assert outcomes(decisions) == [("grant", "Collins", "matched")]
    assert [event.sequence for event in enrolled.events.newest(9)] == [decisions[0].event]


@pytest.mark.parametrize(
    ("tint", "encoder"),
    [((1, 0.8, 0.65), "photo"), ((1, 0.8, 1), "night"), ((1, 1, 1), "night")],
    ids=["skin", "purple", "grey"],
)
def test_only_daylight_colour_skips_the_night_encoder(
    enrolled, collins, monkeypatch, tint, encoder
):
    configure(enrolled, "[access]\nguard_against_screens = false")
    unused = "night_encoder" if encoder == "photo" else "photo_encoder"
    monkeypatch.setattr(enrolled.models, unused, None)
    door, decisions = enrolled.decider(), []
    for index, grey in enumerate(head_clip(collins, 4, 2, SMALL)):
        picture = Picture.from_array(cv2.transform(cv2.merge([grey] * 3), np.diag(tint)))
        decisions += door.step(Frame(picture, index, index / FPS, replay=True))
    assert outcomes(decisions) == [("grant", "Collins", "matched")]


def test_a_grant_that_waited_long_for_the_database_is_stale(enrolled, collins, monkeypatch):
    execute, late = enrolled.database.execute, []
    monkeypatch.setattr(Frame, "stale", lambda _: bool(late))

    def slow_to_lock(statement, values=()):
        late.extend([True] * (statement == "BEGIN IMMEDIATE"))
        return execute(statement, values)

    def frames():
        monkeypatch.setattr(enrolled.database, "execute", slow_to_lock)
        yield from head_clip(collins, 4, 1, SMALL)

    assert outcomes(play(enrolled, frames())) == [("deny", "Collins", "stale")]
