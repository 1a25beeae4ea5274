"""A live door in every light, and with a light of its own. Night here is simulated."""

import random
from itertools import islice

import numpy as np
import pytest

from calibration.simulator import head_clip
from edge_runtime.base.samples import COLLINS
from edge_runtime.capture.strobe import without_ambient
from edge_runtime.faces.photos import read_photo
from tests.support.doors import SMALL, configure, feed, live_door, relit, tinted

SWITCHED = '[illuminator]\nmode = "switched"\nline = 9\n'
GRANT = [("grant", "Collins", "matched")]


def denied(reason):
    return [("deny", "Collins", reason)]


@pytest.fixture(scope="module")
def night(collins):
    return list(head_clip(collins, 4, 4.5, SMALL))


@pytest.mark.parametrize(
    ("settings", "scene", "expected"),
    [
        ("", "day", denied("challenge_failed")),
        ("[access]\nguard_against_screens = false", "day", GRANT),
        ("[camera]\nsees_visible = true", "night", denied("challenge_failed")),
        ("", "grey video by day", denied("challenge_failed")),
        ("", "purple night", GRANT),
        ("", "dusk", GRANT),
        ("", "filter opens", denied("challenge_failed")),
        ("", "filter closes", denied("challenge_failed")),
        ("[access]\nguard_against_screens = false", "filter opens", GRANT),
        ("", "bright window", GRANT),
        ("", "clipped", [("deny", None, "exposure")]),
    ],
)
def test_all_day_long(enrolled, night, settings, scene, expected):
    window = np.full((320, 160), 255, np.uint8)
    street = read_photo(COLLINS).rgb()[192:, :100]
    show = {
        "night": lambda _, grey: grey,
        "day": lambda _, grey: tinted(grey),
        "grey video by day": lambda _, grey: np.hstack([tinted(grey, (1, 1, 1)), street]),
        "purple night": lambda _, grey: tinted(grey, (1, 0.75, 1)),
        "dusk": lambda _, grey: tinted(relit(grey, 0.15), (0.9, 0.9, 1)),
        "filter opens": lambda index, grey: tinted(grey) if index < 4 else grey,
        "filter closes": lambda index, grey: grey if index < 3 else tinted(grey),
        "bright window": lambda _, grey: np.hstack([relit(grey, 0.1), window]),
        "clipped": lambda _, grey: relit(grey, 2.6),
    }[scene]
    if settings:
        configure(enrolled, settings)
    with live_door(enrolled) as live:
        assert feed(live, map(show, range(40), night)) == expected


@pytest.mark.parametrize("every", [2, 3])
@pytest.mark.parametrize("ambient", [0, 0.4])
def test_a_camera_that_strobes_by_itself(enrolled, night, every, ambient):
    frames = (
        grey if index % every == 0 else relit(grey, ambient) for index, grey in enumerate(night)
    )
    with live_door(enrolled) as live:
        assert feed(live, islice(frames, 60)) == GRANT
        assert live.door.lit_frame.ambient is not None


def test_the_dim_frames_of_a_strobe_serve_when_its_lit_ones_clip(enrolled, night):
    frames = (relit(grey, 4) if index % 2 else grey for index, grey in enumerate(night[:60]))
    with live_door(enrolled) as live:
        assert feed(live, frames) == GRANT


def test_pairing_takes_a_hard_shadow_of_ambient_light_out(night):
    own = (night[0] / 255) ** 2.2 * 0.6
    sun = own * (np.arange(320) > 160) * 0.8
    lit, unlit, alone = (
        (x ** (1 / 2.2) * 255).round().astype(np.uint8) for x in (own + sun, sun, own)
    )
    face = np.s_[120:220, 120:200]
    cleaned = without_ambient(lit, unlit, np.array([120, 120, 80, 100])).grey
    assert np.corrcoef(lit[face].ravel(), alone[face].ravel())[0, 1] < 0.8
    assert np.corrcoef(cleaned[face].ravel(), alone[face].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("mode", ["switched", "dimmed"])
@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("dark", GRANT),
        ("dark, on a stream that lags", GRANT),
        ("dusk", GRANT),
        ("a replayed stream", denied("no_light_response")),
        ("a recording of an earlier pattern", denied("no_light_response")),
        ("a screen whose glass glows", denied("no_light_response")),
        ("sun", denied("no_light_response")),
    ],
)
def test_the_light_pattern(enrolled, chip, night, tmp_path, monkeypatch, mode, scene, expected):
    (tmp_path / "pwm0").mkdir()
    (tmp_path / "pwm0/period").write_text("0")
    configure(
        enrolled,
        SWITCHED
        if mode == "switched"
        else f'[illuminator]\nmode = "dimmed"\npwm_chip = "{tmp_path}"',
    )
    monkeypatch.setattr("random.SystemRandom", lambda: random.Random(1))
    monkeypatch.setattr("edge_runtime.hardware.illuminator._OFF_AFTER_SEC", 999)
    power, earlier = (
        (1 if mode == "switched" else 3),
        np.random.default_rng(0).integers(2, size=99).repeat(2),
    )
    sent = [1 / power] * 8
    show = {
        "dark": lambda _, grey: relit(grey, power * sent[-1]),
        "dark, on a stream that lags": lambda _, grey: relit(grey, power * sent[-8]),
        "dusk": lambda _, grey: relit(grey, 0.25 + 0.75 * power * sent[-2]),
        "a replayed stream": lambda _, grey: grey,
        "a recording of an earlier pattern": lambda index, grey: relit(
            grey, 0.3 + 0.7 * earlier[index]
        ),
        "a screen whose glass glows": lambda _, grey: np.clip(
            grey + 40.0 * sent[-1], 0, 255
        ).astype(np.uint8),
        "sun": lambda _, grey: relit(grey, 0.9 + 0.05 * sent[-1]),
    }[scene]

    def frames():
        for index, grey in enumerate(night):
            yield show(index, grey)
            sent.append(live.lighting._illuminator.level)

    with live_door(enrolled) as live:
        assert feed(live, frames()) == expected
    assert enrolled.events.newest(1)[0].details["light_response"] == (expected == GRANT)
