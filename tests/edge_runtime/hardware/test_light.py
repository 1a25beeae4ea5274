import random
import subprocess
import sys
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from edge_runtime import NightgateError
from edge_runtime.faces.liveness.light import LightCommands, LightResponse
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


def pattern(seed, times_sec):
    plan = LightPlan(False, 1, random.Random(seed))
    return [plan.next_level(time_sec, 160, True) for time_sec in times_sec]


def answers(times_sec, commanded, shown, lag_sec=0.1, every=1):
    """Whether a face that is lit as `shown` answers, at a camera that gets one frame in `every`."""
    commands = LightCommands()
    response = LightResponse(commands)
    for index, time_sec in enumerate(times_sec):
        if index % every == 0 and response.pending:
            in_force = np.searchsorted(times_sec, time_sec - lag_sec) - 1
            response.add(time_sec, shown[max(in_force, 0)])
        commands.note(time_sec, commanded[index])
    return response.answered


@pytest.mark.parametrize(("fps", "cameras"), [(30, 1), (8, 1), (5, 1), (24, 4), (45, 3)])
def test_a_pattern_is_answered_by_itself_and_no_other_however_frames_are_skipped(fps, cameras):
    times_sec = np.cumsum(np.random.default_rng(0).uniform(0.6, 1.4, 10 * fps) / fps)
    patterns = [pattern(seed, times_sec) for seed in range(25)]
    for own, other in pairwise(patterns):
        assert answers(times_sec, own, own, every=cameras)
        assert not answers(times_sec, own, other, every=cameras)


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


def test_a_dimmed_light_goes_out_when_its_process_is_killed(tmp_path):
    (tmp_path / "pwm0").mkdir()
    (tmp_path / "pwm0/period").write_text("0")
    victim = (
        "import pathlib, sys, time; from edge_runtime.hardware.lines import Dimmer\n"
        "dimmer = Dimmer(pathlib.Path(sys.argv[1]), 0)\n"
        "dimmer.set(1); print(flush=True); time.sleep(60)"
    )
    duty = tmp_path / "pwm0/duty_cycle"
    with subprocess.Popen([sys.executable, "-c", victim, tmp_path], stdout=subprocess.PIPE) as door:
        door.stdout.readline()
        assert duty.read_text() == "50000"
        door.kill()
    eventually(lambda: duty.read_text() == "0\n")
