"""The door against the kernel's own drivers. on_board.py does the work, and these judge it."""

import json
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def result(board, light_bundle, shared):
    light_bundle.save(shared / "light")
    output = board.python(Path(__file__).with_name("on_board.py"), shared / "light", user="root")
    (shared.parent / "on_board.log").write_text(output)
    results = json.loads(output.splitlines()[-1])

    def result_of(name):
        assert "error" not in results[name], results[name]["error"]
        return results[name]["result"]

    return result_of


@pytest.mark.parametrize("pixel_format", ["GREY", "Y10", "Y12", "Y16", "Y16-BE"])
def test_a_grey_ramp_arrives_whole_and_the_camera_may_be_unplugged(result, pixel_format):
    seen = result(pixel_format)
    assert (seen["shape"][1], seen["colour"]) == (320, False)
    assert len(seen["levels"]) >= 250
    assert seen["levels"][0] <= 1 and seen["levels"][-1] >= 253


def test_a_colour_cameras_ramp_is_brought_to_full_range(result):
    seen = result("YUYV")
    assert seen["colour"] and len(seen["levels"]) >= 215
    assert seen["levels"][0] <= 1 and seen["levels"][-1] >= 253


def test_with_no_size_set_the_camera_gives_a_quick_mode_and_not_its_largest(result):
    """vivid has larger sizes, up to 4K, but none at 15 frames a second."""
    assert result("default_mode") == {"mode": "GREY 640x480 at 25", "shape": [480, 640]}


def test_a_64_bit_exposure_control_is_driven_to_its_limit(result):
    assert result("wide_control") == 33_000


def test_a_keypad_and_a_reader_reach_the_door_and_nobody_else(result):
    seen = result("keys")
    assert (seen["pins"], seen["card"]["card_number"], seen["leaked"]) == (["471109"], 12345678, 0)
