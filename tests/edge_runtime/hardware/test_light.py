import random
import struct
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_runtime import NightgateError
from edge_runtime.faces.liveness.light import _WINDOW, _follows
from edge_runtime.hardware import exposure
from edge_runtime.hardware.illuminator import Illuminator
from edge_runtime.hardware.light_plan import TARGET_LEVEL, LightPlan
from edge_runtime.hardware.lines import Dimmer
from edge_runtime.settings.hardware import IlluminatorConfig
from scripts.processes import eventually


def levels(plan, frames, face=lambda level: None, challenge=False, lag=2):
    sent = [0.25] * lag
    for index in range(frames):
        sent.append(plan.next_level(index / 25, face(sent[-lag]), challenge))
    return np.array(sent[lag:])


@pytest.mark.parametrize("at_full_power", [170, 300, 600])
def test_the_face_is_brought_to_its_target_near_or_far(at_full_power):
    def face(level):
        return min(at_full_power * level ** (1 / 2.2), 255)

    sent = levels(LightPlan(True, 1), 100, face)
    assert [face(level) for level in sent[-25:]] == pytest.approx([TARGET_LEVEL] * 25, rel=0.15)


@pytest.mark.parametrize("dimmable", [True, False])
def test_it_rests_when_nobody_is_there_and_keeps_its_duty_when_someone_stays(dimmable):
    assert 0.1 < levels(LightPlan(dimmable, 0.5), 500).mean() < 0.3
    busy = levels(LightPlan(dimmable, 0.5), 25 * 300, lambda level: 50)
    assert busy[25:500].mean() > 0.95
    assert busy[-1500:].mean() <= 0.51


def test_one_pattern_does_not_answer_another():
    first, *others = (
        levels(LightPlan(False, 1, random.Random(seed)), 125, lambda _: 160, True)
        for seed in range(200)
    )

    def answers(shown):
        windows = np.lib.stride_tricks.sliding_window_view
        pairs = ((c, s) for c in windows(first, _WINDOW + 1)[::9] for s in windows(shown, _WINDOW))
        return any(_follows(commands, seen) for commands, seen in pairs)

    assert answers(first)
    assert not any(map(answers, others))


def test_a_switched_light_starts_off_and_goes_off_when_frames_stop(chip):
    config = IlluminatorConfig(mode="switched", line=5, active_low=True)
    with closing(Illuminator(config)) as light:
        light.update(0, 100, challenge=False)
        eventually(lambda: chip.changes(5) == [True, False, True])
        light.update(1, 100, challenge=False)
    assert chip.changes(5) == [True, False, True, False, True]
    chip.request.release.assert_called_once()


@pytest.mark.parametrize("left_over", [(0, 0), (10**6, 900_000)])
def test_a_dimmer_writes_sysfs_in_an_order_that_the_kernel_accepts(
    tmp_path, monkeypatch, left_over
):
    state = dict(zip(("period", "duty_cycle"), left_over, strict=True), enable=0)

    def kernel(path, text):
        if path.name == "export":
            (tmp_path / f"pwm{text}").mkdir()
            (tmp_path / f"pwm{text}/period").write_bytes(b"%d\n" % state["period"])
            return
        state[path.name] = int(text)
        if not state["period"] or state["duty_cycle"] > state["period"]:
            raise OSError(22, "Invalid argument")

    monkeypatch.setattr(Path, "write_text", kernel)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with closing(Dimmer(tmp_path, 2)) as dimmer:
        assert state == {"period": 50_000, "duty_cycle": 0, "enable": 1}
        dimmer.set(0.5)
        assert state["duty_cycle"] == 25_000
    assert state["duty_cycle"] == 0


def test_missing_hardware_is_one_line(tmp_path):
    for config in (
        {"mode": "switched", "line": 1, "chip": "/dev/null"},
        {"mode": "dimmed", "pwm_chip": str(tmp_path / "x")},
    ):
        with pytest.raises(NightgateError, match="Cannot"):
            Illuminator(IlluminatorConfig(**config))


def test_exposure_goes_manual_follows_the_face_and_is_handed_back(monkeypatch):
    controls = {}

    def camera(_, request, argument):
        assert len(argument) == request >> 16 & 0x3FFF  # the size that the kernel expects
        if request & 0xFF == 36:
            return argument[:40] + struct.pack("4i", 3, 2047, 1, 250) + argument[56:]
        control, value = struct.unpack("Ii", argument)
        assert control == 0x9A0901 or controls[0x9A0901] == 1
        controls[control] = value
        return argument

    monkeypatch.setattr(exposure.fcntl, "ioctl", camera)
    with closing(exposure.Exposure(Path("/dev/null"))) as control:
        for _ in range(80):
            control.update(min(TARGET_LEVEL * (controls.get(0x9A0902, 250) / 40) ** 0.45, 255))
        assert 30 <= controls[0x9A0902] <= 50
        for _ in range(80):
            control.update(5)
        assert controls[0x9A0902] == 330
    assert controls[0x9A0901] == 3
