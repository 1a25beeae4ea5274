"""Real people. These skip without NIGHTGATE_TEST_DATA."""

import numpy as np
import pytest

from benchmarks.data import (
    enrol_portraits,
    nir_frames,
    pictures_of,
    play,
    portrait_folders,
    talking_clips,
)
from calibration.simulator import head_clip
from edge_runtime.faces.photos import read_photo
from scripts.scratch import load_portrait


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


def test_simulated_night_attempts_are_granted_to_the_right_person(full):
    granted = []
    for seed, person in enumerate(people := portrait_folders()):
        portrait = load_portrait(person / "smiling_front.jpg", full.models.detector)
        made = next(play(full, head_clip(portrait, seed, size_wh=(320, 320))))
        assert made.person in (None, person.name)
        granted.append(made.granted)
    assert len(people) == 72
    assert np.mean(granted) >= 0.95


def test_profiles_are_refused_for_pose(site, data):
    reasons = [
        face.reason for f in data.glob("portraits/0*/*profile.jpg") for face in site.identify(f)
    ]
    assert len(reasons) > 70
    assert set(reasons) == {"pose"}


@pytest.mark.parametrize("clip", [0, 1])
def test_a_real_speaker_is_granted_and_a_frozen_frame_of_them_is_not(site, data, clip):
    pictures = pictures_of(talking_clips()[clip])
    assert site.enroll("Speaker", pictures[0].rgb()).status == "enrolled"
    assert [made.granted for made in play(site, (each.grey for each in pictures))] == [True]
    assert [made.reason for made in play(site, [pictures[9].grey] * 50)] == ["not_live"]
