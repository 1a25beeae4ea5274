"""The screen test, on a simulated owner, and the finding that it stores."""

import numpy as np
import pytest

from calibration.simulator import Visitor
from edge_runtime.access.screen_blind import is_screen_blind, set_screen_blind
from edge_runtime.access.screen_test import ScreenTest
from edge_runtime.base.picture import Picture
from tests.support.doors import configure, tinted

FPS = 4


@pytest.fixture(scope="module")
def views(collins):
    visitor = Visitor(collins, 1, textured=False)
    face = visitor.turned(0, 0)

    def covered(screen):
        image = face.copy()
        image[70:230, 148:268] = screen
        return image

    video = np.random.default_rng(0).integers(30, 255, (8, 6)).repeat(20, 0).repeat(20, 1)
    return {
        "face": face,
        "colour": tinted(face),
        "dark": covered(12),
        "video": covered(video),
        "white": covered(240),
        "empty": visitor.empty(),
        "black": np.full_like(face, 5),
    }


def result_of(script, views, models):
    test = ScreenTest(models.detector)
    shown = [views[name] for name in script.split() for _ in range(3 * FPS)]
    for index, image in enumerate(shown):
        if result := test.watch(Picture.from_array(image), index / FPS):
            return result
    return test.end()


@pytest.mark.parametrize(
    ("script", "blind"),
    [
        ("face dark face black", True),
        ("face video face black", False),
        ("face white face black", False),
        ("face black face black", False),
        ("face empty face empty", False),
        ("black black", False),
        ("face dark black", False),
        ("colour dark face black", False),
    ],
)
def test_only_a_dark_screen_over_a_face_passes(views, models, script, blind):
    assert result_of(script, views, models).blind == blind


def test_a_finding_belongs_to_one_source(site):
    tested, *others = (
        site.source(f"rtsp://admin:secret@camera{end}")
        for end in ("/live?channel=1", "/live?channel=2", "2/live?channel=1")
    )
    assert not is_screen_blind(site.database, tested)
    set_screen_blind(site.database, tested, True)
    assert is_screen_blind(site.database, tested)
    assert not any(is_screen_blind(site.database, source) for source in others)


def test_the_old_default_of_sees_visible_is_no_finding(site):
    configure(site, '[camera]\nsource = "/dev/video7"\nsees_visible = false')
    assert not is_screen_blind(site.database, site.source())
