"""A whole door with a lock on the network. Night here is simulated."""

import numpy as np
import pytest

from benchmarks.data import mark_screen_blind
from calibration.simulator import head_clip
from edge_runtime import NightgateError
from edge_runtime.base.control import ask
from edge_runtime.door import health
from edge_runtime.door.checks import device_checks
from edge_runtime.door.screen import Asking
from edge_runtime.door.states import NO_LOCK
from edge_runtime.links import network_lock
from scripts.mjpeg import MjpegCamera
from scripts.processes import DoorProcess, eventually
from scripts.relay import COMMAND, STATUS_PAGE, Relay
from tests.support.console import looping
from tests.support.doors import SMALL, configure, feed, live_door

GRANT = [("grant", "Collins", "matched")]
EMPTY = [np.full(SMALL, 60, np.uint8)] * 25


@pytest.fixture(scope="module")
def night(collins):
    return list(head_clip(collins, 4, 1.6, SMALL))


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


def lock_at(relay):
    command = f'unlock_url = "{relay.url}{COMMAND}"'
    return f'[door]\n{command}\nunlock_check_url = "{relay.url}{STATUS_PAGE}"\n'


def result_of(site):
    shown = ask(site.folder, "screen")["result"]
    return shown and (shown["outcome"], shown["name"])


def alarms(site):
    return [event.reason for event in site.events.all() if event.decision == "alarm"]


def test_an_upside_down_mjpeg_camera_calls_the_relay_once_and_only_for_a_live_grant(
    enrolled, relay, night, hopper, night_video
):
    def visit(clip, outcome):
        """Comes and goes until the door has decided so."""

        def decided():
            return not door.decisions.empty() and door.decisions.get()["reason"] == outcome

        with looping(camera, [*clip, *clip[::-1], *EMPTY]):
            eventually(decided)
        camera.show(EMPTY[0])

    with MjpegCamera(upside_down=True) as camera:
        settings = f'[camera]\nsource = "{camera.url}"\nrotation = 180\n'
        # A face that a busy machine loses and finds again must not earn a second call.
        configure(enrolled, f"{lock_at(relay)}{settings}[policy]\ncooldown_sec = 600")
        mark_screen_blind(enrolled)
        with DoorProcess(enrolled.folder, "--shadow") as door:
            visit(night, "matched")
            assert result_of(enrolled) in (("not_opened", None), None)
        assert relay.requests == []
        with DoorProcess(enrolled.folder) as door:
            visit(list(head_clip(hopper, 1, 0.6, SMALL)), "unknown")
            assert relay.calls() == []
            visit(night, "matched")
            eventually(relay.calls)
    configure(enrolled, lock_at(relay))
    assert [made.granted for made in enrolled.decisions(night_video)] == [True]
    assert len(relay.calls()) == 1


def test_a_stalled_relay_gets_no_late_unlock_and_the_door_says_so(enrolled, relay, night):
    configure(enrolled, lock_at(relay))
    with live_door(enrolled) as live:
        eventually(lambda: "lock_away" not in live.health()["faults"])
        relay.awake.clear()
        assert feed(live, night) == GRANT
        eventually(lambda: result_of(enrolled) == ("not_opened", None))
        assert "lock_away" in live.health()["faults"]
        with pytest.raises(NightgateError, match="got no unlock"):
            ask(enrolled.folder, "unlock")
        relay.awake.set()
        eventually(lambda: "lock_away" not in live.health()["faults"])
    assert relay.calls() == []
    assert alarms(enrolled) == ["lock_failed"] * 2


def test_frames_go_on_while_the_relay_thinks_and_the_name_waits_for_its_answer(
    enrolled, relay, night, monkeypatch
):
    monkeypatch.setattr(network_lock, "DELIVER_WITHIN_SEC", 120)
    configure(enrolled, f'[door]\nunlock_url = "{relay.url}/open"')
    relay.answering.clear()
    with live_door(enrolled) as live:
        assert feed(live, night) == GRANT
        eventually(relay.calls)
        assert (live.health()["frames"], result_of(enrolled)) == (len(night), None)
        relay.answering.set()
        eventually(lambda: result_of(enrolled) == ("grant", "Collins"))
    assert alarms(enrolled) == []


def test_the_exit_button_calls_the_relay_in_a_lockdown_and_doctor_never_does(site, relay, chip):
    configure(site, f"{lock_at(relay)}exit_line = 2")
    checks = dict(device_checks(site.store))
    assert "answers door.unlock_check_url" in checks["network lock"]()
    with pytest.raises(NightgateError, match="floats"):
        checks["exit button"]()
    assert relay.calls() == []
    site.set_lockdown(True)
    with live_door(site):
        chip.levels[2] = True
        eventually(relay.calls)
    assert site.events.newest(1)[0].reason == "exit_button"


def test_with_no_lock_the_screen_and_health_say_that_nothing_opens(enrolled, night):
    configure(enrolled, "")
    with live_door(enrolled) as live:
        assert feed(live, night) == GRANT
        assert result_of(enrolled) == ("not_opened", None)
        assert NO_LOCK in live.health()["warnings"]


def test_a_challenge_stays_on_the_screen_while_the_lock_is_away(site, relay, monkeypatch):
    monkeypatch.setattr(health, "STALLED_AFTER_SEC", 600)
    relay.status = 500
    configure(site, lock_at(relay))
    with live_door(site) as live:
        feed(live, EMPTY[:1])
        assert "lock_away" in live.health()["faults"]
        assert not ask(site.folder, "screen")["ready"]
        live._screen.asking = Asking(prompt="turn_left")
        assert ask(site.folder, "screen")["ready"]
        monkeypatch.setattr(health, "STALLED_AFTER_SEC", 0)
        assert not ask(site.folder, "screen")["ready"]


def test_doctor_finds_that_the_webhook_has_no_secret_and_sends_it_nothing(site, relay):
    configure(site, f'[webhook]\nurl = "{relay.url}/hook?key=hunter2"')
    check = dict(device_checks(site.store))["webhook"]
    with pytest.raises(NightgateError, match="needs a secret"):
        check()
    (site.folder / "webhook.secret").write_text("s" * 32)
    assert "hunter2" not in check()
    assert relay.requests == []
