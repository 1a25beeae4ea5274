"""The choice of a mode. tests/board asks the kernel's own driver for its modes."""

from fractions import Fraction

import pytest

from edge_runtime import NightgateError
from edge_runtime.capture.v4l2 import Mode, choose_mode
from edge_runtime.settings.camera import CameraConfig


def modes(*rows):
    return [Mode(name, width, height, Fraction(fps)) for name, width, height, fps in rows]


WEBCAM = modes(
    ("YUYV", 1920, 1080, 5),
    ("YUYV", 1280, 720, 10),
    ("MJPG", 1920, 1080, 30),
    ("MJPG", 1280, 720, 60),
    ("MJPG", 1280, 720, Fraction(30000, 1001)),
    ("MJPG", 320, 240, 30),
)


@pytest.mark.parametrize(
    ("offered", "settings", "chosen"),
    [
        (WEBCAM, {}, "MJPG 1280x720 at 30"),
        (WEBCAM, {"width": 1920}, "MJPG 1920x1080 at 30"),
        (WEBCAM, {"pixel_format": "YUYV"}, "YUYV 1280x720 at 10"),
        (WEBCAM, {"fps": 10}, "YUYV 1280x720 at 10"),
        (WEBCAM, {"height": 720, "fps": 30}, "MJPG 1280x720 at 30"),
        (WEBCAM + modes(("YUYV", 640, 480, 30)), {}, "YUYV 640x480 at 30"),
        (WEBCAM + modes(("GREY", 340, 340, 30)), {}, "GREY 340x340 at 30"),
        (modes(("Y10 ", 1280, 800, 60), ("RG10", 1280, 720, 30)), {}, "Y10 1280x800 at 60"),
        (modes(("GREY", 0, 0, 0)), {"width": 640, "height": 480}, "GREY 640x480 at 0"),
    ],
)
def test_the_best_mode_is_chosen(offered, settings, chosen):
    assert str(choose_mode(offered, CameraConfig(**settings))) == chosen


@pytest.mark.parametrize(
    ("offered", "cause"),
    [([], "no video"), (modes(("RG10", 640, 480, 30)), "only RG10"), (WEBCAM, "MJPG 1280x720")],
)
def test_a_refusal_says_what_the_camera_has(offered, cause):
    with pytest.raises(NightgateError, match=cause):
        choose_mode(offered, CameraConfig(width=800))
