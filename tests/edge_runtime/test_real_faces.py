"""Real people. These skip without NIGHTGATE_TEST_DATA."""

import random

import numpy as np
import pytest

from benchmarks.data import (
    enrol_portraits,
    meet,
    nir_frames,
    photographed,
    pictures_of,
    play,
    portrait_folders,
    talking_clips,
)
from calibration.simulator import Print, Visitor
from edge_runtime.access.screen_blind import set_screen_blind
from edge_runtime.faces.photos import read_photo
from scripts.scratch import load_portrait
from tests.support.doors import configure


@pytest.fixture
def full(site, data):
    enrol_portraits(site, portrait_folders())
    return site


def test_real_nir_and_grey_talking_strangers_are_found_and_match_nobody(full, bundle):
    frames = [read_photo(file).rgb() for file in nir_frames()]
    frames += [picture.grey for clip in talking_clips() for picture in pictures_of(clip)]
    assert len(frames) > 400
    for frame in frames:
        found = full.identify(frame)
        assert found
        assert [face.person for face in found] == [None] * len(found)
        # The best of all 72 is under the floor, so no one of them enrolled alone would match.
        assert max(face.score or 0 for face in found) < bundle.manifest.impostors.night.floor


def test_simulated_night_attempts_are_granted_to_the_right_person(full, request):
    people = portrait_folders()[:: 1 if request.config.getoption("--soak") else 6]
    granted = []
    for seed, person in enumerate(people):
        portrait = load_portrait(person / "smiling_front.jpg", full.models.detector)
        made = next(meet(full.decider(), Visitor(portrait, seed, size_wh=(224, 256)), 15))
        assert made.person in (None, person.name)
        granted.append(made.granted)
    assert np.mean(granted) >= 0.95


def test_profiles_are_refused_for_pose(site, data):
    reasons = [
        face.reason for f in data.glob("portraits/0*/*profile.jpg") for face in site.identify(f)
    ]
    assert len(reasons) > 70
    assert set(reasons) == {"pose"}


@pytest.mark.parametrize("clip", [0, 1])
def test_a_real_speakers_blink_counts_only_with_the_guard_off(site, data, clip):
    frames = [picture.grey for picture in pictures_of(talking_clips()[clip])]
    assert site.enroll("Speaker", pictures_of(talking_clips()[clip])[0].rgb()).status == "enrolled"
    assert [made.reason for made in play(site, frames)] == ["not_live"]
    set_screen_blind(site.database, site.source(), False)
    assert [made.reason for made in play(site, frames)] == ["challenge_failed"]
    configure(site, "[access]\nguard_against_screens = false")
    assert [made.granted for made in play(site, frames)] == [True]
    assert [made.reason for made in play(site, [frames[9]] * 20)] == ["not_live"]


def test_real_three_quarter_views_are_granted_though_they_are_turned(site, data, monkeypatch):
    monkeypatch.setattr("secrets.SystemRandom", lambda: random.Random(0))
    people = portrait_folders()[:3]
    enrol_portraits(site, people)
    for seed, person in enumerate(people):
        made = next(meet(site.decider(), photographed(site, person, seed), 12))
        assert (made.person, made.reason, made.proof) == (person.name, "matched", "challenge")


def test_a_smeared_face_in_mid_swing_does_not_end_the_challenge(site, data, monkeypatch):
    monkeypatch.setattr("secrets.SystemRandom", lambda: random.Random(9))
    person = portrait_folders()[9]  # whose morph is a double image half way round
    enrol_portraits(site, [person])
    assert next(meet(site.decider(), photographed(site, person, 9), 30)).proof == "challenge"


@pytest.mark.parametrize(("number", "seed"), [(32, 5080), (43, 5139)])
def test_a_paper_wedge_that_lends_the_eyes_a_slide_shows_no_depth(site, data, number, seed):
    person = portrait_folders()[number]
    enrol_portraits(site, [person])
    portrait = load_portrait(person / "smiling_front.jpg", site.models.detector)
    wedge = Print(bend_mm=np.random.default_rng(seed).uniform(0, 40), fold="wedge")
    sheet = Visitor(portrait, seed, textured=False, attack=wedge, size_wh=(224, 256))
    assert next(meet(site.decider(), sheet, 30, 3)).reason == "not_live"
