from unittest import mock

import numpy as np
import pytest

from calibration.simulator import FPS, head_clip
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.scheduler import DetectionScheduler
from tests.support.doors import SMALL


@pytest.fixture
def watch(models):
    """The faces in each frame, and how many frames were searched whole."""

    def run(images, settled=True):
        scheduler = DetectionScheduler(detector := mock.Mock(wraps=models.detector))
        frames = (Frame(Picture(grey), i, i / FPS, True) for i, grey in enumerate(images))
        return [
            len(scheduler.faces(frame, settled)) for frame in frames
        ], detector.detect.call_count

    return run


def noise(count):
    return list(np.random.default_rng(0).normal(60, 2, (count, *SMALL)).astype(np.uint8))


def test_an_empty_scene_is_searched_once_a_second_and_a_face_as_it_comes(watch, collins):
    assert watch(noise(100)) == ([0] * 100, 4)
    counts, searches = watch([*noise(500), next(head_clip(collins, 4, 1, SMALL))])
    assert (counts[-1], searches) == (1, 9)
    counts, searches = watch([*noise(40), *head_clip(collins, 4, 1, SMALL), *noise(3)])
    assert counts == [0] * 40 + [1] * 25 + [0] * 3
    assert searches < 15
    assert watch(head_clip(collins, 4, 1, SMALL), settled=False)[0] == [1] * 25


def test_in_an_open_attempt_a_window_gives_the_landmarks_of_a_whole_search(models, collins):
    scheduler = DetectionScheduler(detector := mock.Mock(wraps=models.detector))
    errors = []
    for index, grey in enumerate(head_clip(collins, 4, 1)):
        (face,) = scheduler.faces(Frame(Picture(grey), index, index / FPS, True), settled=False)
        (searched,) = models.detector.detect(Picture(grey))
        errors.append(np.abs(face.landmarks_xy - searched.landmarks_xy).mean() / face.width_px)
    assert np.mean(errors) < 0.015
    assert detector.detect.call_count <= 5


def test_a_face_that_jumps_or_blinks_out_is_found_in_that_frame(watch, collins):
    face, (empty,) = next(head_clip(collins, 4, 1, SMALL)), noise(1)
    left, right, none = (np.hstack(x) for x in ((face, empty), (empty, face), (empty, empty)))
    assert watch([left, right, none, right], settled=False)[0] == [1, 1, 0, 1]


def test_a_second_face_is_found_while_the_first_is_followed(watch, collins, hopper):
    first, second = (list(head_clip(each, 4, 1, SMALL)) for each in (collins, hopper))
    counts, _ = watch(map(np.hstack, zip(first, noise(7) + second[7:], strict=True)))
    assert counts[:7] == [1] * 7 and counts[12:] == [2] * 13


def test_a_face_that_fades_in_too_slowly_to_count_as_motion_is_found(watch, collins, monkeypatch):
    monkeypatch.setattr("edge_runtime.faces.scheduler._MOTION_LEVELS", 999)
    assert watch([*noise(5), *head_clip(collins, 4, 1, SMALL)])[0][-1] == 1
