from contextlib import closing
from types import SimpleNamespace
from unittest import mock

import pytest

from edge_runtime import NightgateError
from edge_runtime.hardware import wiring
from edge_runtime.hardware.lines import Lines
from edge_runtime.hardware.wiring import NotChecked, check_input, check_pinmux

PADS = """\
Pin config settings per pin group
Format: group (name): configs
0 (soc_gpio32_pq5): \n\tpull=2\n\ttristate=1\n\tenable-input=1\n\tfunction=rsvd0
1 (soc_gpio59_pac6): \n\tpull=0\n\ttristate=0\n\tenable-input=0\n\tfunction=rsvd2
2 (drive_soc_gpio32_pq5): \n\tpull-down-strength=0
"""


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(wiring, "_SAMPLE_SEC", 0)
    monkeypatch.setattr(wiring, "_SETTLE_SEC", 0)


@pytest.mark.parametrize("low", [False, True])
def test_an_input_is_held_floats_or_is_active(chip, low):
    for chip.obeys_bias in (True, False):
        with pytest.raises(NightgateError, match="floats.*" + ("3.3 V" if low else "ground")):
            check_input("chip", 1, low)
    chip.levels[1] = low
    assert "held inactive" in check_input("chip", 1, low)
    chip.levels[1] = not low
    with pytest.raises(NightgateError, match="active now"):
        check_input("chip", 1, low)
    assert chip.history == []


def test_a_line_that_a_door_holds_is_not_called_good(chip):
    with closing(Lines("chip", {}, {1: False})), pytest.raises(NotChecked, match="in use"):
        check_input("chip", 1, False)


def test_a_jetsons_pad_that_is_cut_off_is_found(tmp_path, monkeypatch):
    names = {105: "PQ.05", 144: "PAC.06", 7: "PA.07"}
    chip = mock.MagicMock()
    chip.__enter__().get_info().label = "tegra234-gpio"
    chip.__enter__().get_line_info = lambda line: SimpleNamespace(name=names[line])
    monkeypatch.setattr("gpiod.Chip", lambda _: chip)
    monkeypatch.setattr(wiring, "PINCTRL", tmp_path)
    with pytest.raises(NotChecked, match="sudo"):
        check_pinmux("chip", [144], [105])

    (tmp_path / "2430000.pinmux").mkdir()
    (tmp_path / "2430000.pinmux/pinconf-groups").write_text(PADS)
    assert "reach their pins" in check_pinmux("chip", [144], [105])
    with pytest.raises(NightgateError, match=r"line 105 \(PQ.05\).*tristate = 0"):
        check_pinmux("chip", [105], [])
    with pytest.raises(NightgateError, match=r"line 144 \(PAC.06\).*enable-input = 1"):
        check_pinmux("chip", [], [144])
    with pytest.raises(NotChecked, match="no pad"):
        check_pinmux("chip", [7], [])
