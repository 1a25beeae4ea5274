"""Health is ok only where someone can enter."""

import socket
import time
import urllib.request

import numpy as np
import pytest

from edge_runtime.base.control import ask
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.door import camera_health, health
from edge_runtime.door.camera_health import CameraHealth
from edge_runtime.door.states import STATE_TEXTS
from scripts.mosquitto import free_port
from scripts.processes import eventually
from tests.support.bundles import owner
from tests.support.cli import nightgate
from tests.support.doors import SMALL, configure, feed, live_door

SCENE = np.random.default_rng(0).integers(0, 250, (10, 10), np.uint8).repeat(32, 0).repeat(32, 1)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """However long a test takes between its frames, the camera and the loop count as there."""
    monkeypatch.setattr(camera_health, "OFFLINE_AFTER_SEC", 600)
    monkeypatch.setattr(health, "STALLED_AFTER_SEC", 600)


@pytest.mark.parametrize("state", ["ok", "dark", "covered", "frozen", "offline", "late", "slow"])
def test_a_camera_names_its_fault(state):
    camera = CameraHealth()
    rng = np.random.default_rng(0)
    glow = np.tile(np.linspace(120, 200, 320), (320, 1))
    gap_sec = 1.5 if state == "slow" else 0.5
    for index in range(40):
        scene = {"dark": SCENE // 30, "covered": glow}.get(state, SCENE)
        noise = 0 if state == "frozen" else rng.uniform(0, 4, SMALL)
        taken_sec = time.monotonic() + (-1.5 if state == "late" else 600)
        frame = Frame(Picture((scene + noise).astype(np.uint8)), 3 * index, taken_sec, False)
        camera.see(frame, index * gap_sec)
    faults = camera.faults(40 * gap_sec + (700 if state == "offline" else 0))
    assert [*faults, "ok"][0] == state
    assert (camera.stale_frames, camera.dropped_frames) == (40 if state == "late" else 0, 78)


def test_an_unsigned_bundle_is_a_fault_and_a_shadow_run_or_no_screen_guard_is_a_warning(site):
    configure(site, "[access]\nguard_against_screens = false")
    with live_door(site, shadow=True) as live:
        feed(live, [SCENE])
        report = live.health()
    assert (report["state"], report["screen_guard"]) == ("ok", False)
    assert ["screens is off" in text or "shadow" in text for text in report["warnings"]] == [1, 1]

    (site.folder / "owner.pub").write_text(owner())
    with live_door(site) as live:
        feed(live, [SCENE])
        status = nightgate("status", "--json", "--site", site.folder)
        assert not ask(site.folder, "screen")["ready"]
    assert (status.status, status.lines[0]["state"]) == (1, "unsigned")
    assert status.lines[0]["text"] == STATE_TEXTS["unsigned"]


def test_lines_that_fail_with_the_relay_on_are_a_fault_until_they_return(site, chip):
    configure(site, "[door]\nrelay_line = 3\npulse_sec = 30")
    with live_door(site) as live:
        feed(live, [SCENE])
        ask(site.folder, "unlock")
        chip.unplugged = True
        eventually(lambda: live.health()["state"] == "lock_fault")
        assert chip.levels[3]
        chip.unplugged = False
        eventually(lambda: live.health()["state"] == "ok")
        assert not chip.levels[3]


def test_a_missing_reader_is_a_fault_that_leaves_the_door_screen_ready(site, tmp_path):
    configure(site, f'[reader]\nusb_keypad = "{tmp_path}/keypad"')
    with live_door(site) as live:
        feed(live, [SCENE])
        assert live.health()["faults"] == ["reader_away"]
        assert ask(site.folder, "screen")["ready"]


def test_systemd_and_prometheus_hear_from_the_loop_and_of_its_stop(site, monkeypatch):
    def scrape():
        return (
            urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=60).read().decode()
        )

    port = free_port()
    configure(site, f"[metrics]\nport = {port}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, live_door(site) as live:
        systemd.bind(f"\0nightgate-test-{port}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@nightgate-test-{port}")
        feed(live, [SCENE])
        live.step(Frame(Picture(SCENE), 3, time.monotonic() - 1.5, False))
        live.announcer.announce({"decision": "grant", "reason": "matched", "person": "Collins"})
        assert systemd.recv(99, socket.MSG_DONTWAIT) == b"READY=1\nWATCHDOG=1\nSTATUS=ok"
        text = scrape()
        monkeypatch.setattr(health, "STALLED_AFTER_SEC", 0)
        with live.site.lock, site.database.transaction():  # all that a stuck loop might hold
            assert 'nightgate_health{nightgate_health="stalled"} 1.0' in scrape()
            assert ask(site.folder, "health")["state"] == "stalled"
            assert not ask(site.folder, "screen", image=True)["ready"]
    for line in (
        'nightgate_events_total{decision="grant",reason="matched"} 1.0',
        'nightgate_health{nightgate_health="ok"} 1.0',
        "nightgate_frame_seconds_count 2.0",
        "nightgate_stale_frames_total 1.0",
        "nightgate_dropped_frames_total 2.0",
    ):
        assert line in text
    assert "Collins" not in text
