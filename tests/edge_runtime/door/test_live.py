"""A live door, with its lock and links. Night here is simulated."""

import hmac
import http.server
import json
import socket
import threading
import time
import urllib.request

import numpy as np
import pytest

from calibration.simulator import Print, head_clip, print_clip
from edge_runtime import NightgateError
from edge_runtime.base.control import ask
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.door.camera_health import CameraHealth
from scripts.processes import eventually
from tests.support.bundles import owner
from tests.support.cli import nightgate
from tests.support.doors import SMALL, configure, feed, live_door

RELAY = 3
LOCK = f"[door]\nrelay_line = {RELAY}\npulse_sec = 30\n"
GRANT = [("grant", "Collins", "matched")]


def denied(reason):
    return [("deny", "Collins", reason)]


@pytest.fixture(scope="module")
def night(collins):
    return list(head_clip(collins, 4, 4.5, SMALL))


def test_a_grant_is_logged_then_unlocks_and_a_denial_does_not(
    enrolled, chip, night, collins, monkeypatch
):
    configure(enrolled, LOCK)
    logged = []
    with live_door(enrolled) as live:
        assert feed(live, print_clip(collins, 4, Print(), 1, SMALL)) == denied("not_live")
        assert chip.changes(RELAY) == [False]
        unlock = live.outputs.lock.unlock
        monkeypatch.setattr(
            live.outputs.lock,
            "unlock",
            lambda: [logged.extend(enrolled.events.newest(1)), unlock()],
        )
        assert feed(live, night[:30]) == GRANT
    assert (chip.changes(RELAY), logged[0].decision) == ([False, True, False], "grant")


@pytest.mark.parametrize("how", ["shadow", "unsigned on a pinned site", "replay"])
def test_these_decide_and_drive_nothing(enrolled, chip, night, night_video, how):
    configure(enrolled, LOCK)
    if how == "replay":
        assert [made.granted for made in enrolled.decisions(night_video)] == [True]
    else:
        if how != "shadow":
            (enrolled.folder / "owner.pub").write_text(owner())
        with live_door(enrolled, shadow=how == "shadow") as live:
            assert feed(live, night[:30]) == GRANT
    assert enrolled.events.newest(1)[0].details["replay" if how == "replay" else "shadow"]
    assert chip.history == []


def test_policy_reaches_the_door(enrolled, night, hopper):
    configure(enrolled, "[policy]\nslow_after_failures = 1\ncooldown_sec = 30\nslow_down_sec = 30")
    person, empty = enrolled.people.find("Collins").id, [np.zeros(SMALL, np.uint8)] * 20
    with live_door(enrolled) as live:
        assert feed(live, night[:25] + empty + night[:25]) == GRANT + denied("cooldown")
        after_failure = feed(live, [*head_clip(hopper, 1, 0.5, SMALL), *empty, *night[:25]])
        assert [reason for _, _, reason in after_failure] == ["unknown", "slowed"]
        enrolled.people.update(person, {"groups": "visitors"})
        assert feed(live, night[:25]) == denied("out_of_hours")
        enrolled.people.update(person, {"groups": "", "valid_until": "2001-01-01"})
        assert feed(live, night[:25]) == denied("not_valid")


def test_the_control_socket(enrolled, chip, night, tmp_path):
    configure(enrolled, LOCK)
    site = "--site", enrolled.folder, "--json"
    nightgate("unlock", *site).failed_with("No door is running")
    with live_door(enrolled) as live:
        assert (enrolled.folder / "run").stat().st_mode & 0o777 == 0o700
        nightgate("run", *site).failed_with("already running")
        nightgate("lockdown", "on", *site)
        assert feed(live, night[:25]) == denied("lockdown")
        assert chip.changes(RELAY) == [False]
        assert nightgate("unlock", *site).lines[0]["lockdown"]
        assert chip.levels[RELAY]
        ask(enrolled.folder, "lockdown", on=False, author="guard")

        (enrolled.folder / "site.toml").write_text(LOCK + "[policy]\nschedules = {}")
        nightgate("reload", *site)
        assert feed(live, night[:25]) == denied("out_of_hours")
        assert nightgate("status", "--preview", tmp_path / "p.jpg", *site).lines[0]["frames"] == 50
        assert (tmp_path / "p.jpg").read_bytes()[:2] == b"\xff\xd8"
        (enrolled.folder / "site.toml").write_text("")
        nightgate("reload", *site).failed_with("[door] in site.toml changed")
        with pytest.raises(NightgateError, match="no command"):
            ask(enrolled.folder, "open sesame")
    operators = [
        (e.decision, bool(e.details["author"]))
        for e in enrolled.events.all()
        if e.reason == "operator"
    ]
    assert operators == [("lockdown", True), ("unlock", True), ("reopen", True)]


def test_a_webhook_is_signed_and_a_stuck_one_does_not_hold_the_relay(enrolled, chip, night):
    got, release = [], threading.Event()

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            got.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            release.wait(60)
            self.send_response(204)
            self.end_headers()

    (enrolled.folder / "webhook.secret").write_text("s" * 32 + "\n")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        configure(enrolled, f'{LOCK}[webhook]\nurl = "http://127.0.0.1:{server.server_port}/hook"')
        with live_door(enrolled) as live:
            live.outputs._record("alarm", Reason.FORCED)
            eventually(lambda: got)
            assert feed(live, night[:25]) == GRANT
            assert chip.levels[RELAY]
            release.set()
            eventually(lambda: json.loads(got[-1][1])["decision"] == "grant")
        server.shutdown()
    headers, body = got[-1]
    assert (
        headers["X-Nightgate-Signature"]
        == "sha256=" + hmac.new(b"s" * 32, body, "sha256").hexdigest()
    )


def test_systemd_and_prometheus_hear_from_the_loop(enrolled, night, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    configure(enrolled, f"[metrics]\nport = {port}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, live_door(enrolled) as live:
        systemd.bind(f"\0nightgate-test-{port}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@nightgate-test-{port}")
        feed(live, night[:25])
        assert systemd.recv(99, socket.MSG_DONTWAIT) == b"READY=1\nWATCHDOG=1\nSTATUS=ok"
        text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    assert 'nightgate_events_total{decision="grant",reason="matched"} 1.0' in text
    assert "nightgate_frame_seconds_count 25.0" in text
    assert "Collins" not in text


@pytest.mark.parametrize("state", ["ok", "dark", "covered", "frozen", "offline"])
def test_health_names_the_cause(night, state):
    health, rng = CameraHealth(), np.random.default_rng(0)
    glow = np.tile(np.linspace(120, 200, 320), (320, 1))
    for index in range(40):
        scene = {"dark": night[0] // 30, "covered": glow}.get(state, night[0])
        noise = rng.uniform(0, 4 * (state != "frozen"), SMALL)
        health.see(Frame(Picture((scene + noise).astype(np.uint8)), index, 0, True), index / 2)
    assert [*health.faults(25 if state == "offline" else 20), "ok"][0] == state


def test_a_full_disk_admits_nobody_and_the_door_comes_back_with_the_disk(enrolled, chip, night):
    configure(enrolled, LOCK)
    enrolled.database.execute("PRAGMA max_page_count=1")  # as many as it has: SQLite's "disk full"
    with pytest.raises(NightgateError, match="full"):
        for _ in range(9999):
            enrolled.events.append("deny", "unknown", None, {})
    start = time.monotonic() + 1000
    with live_door(enrolled) as live:
        for index, grey in enumerate(night[:30]):
            frame = Frame(Picture(grey), index, start + index / 25, replay=False)
            assert list(live.step(frame)) == []
        assert (live.health()["state"], chip.changes(RELAY)) == ("storage", [False])
        enrolled.database.execute("PRAGMA max_page_count=1000000")
        assert feed(live, night[:30])[-1:] == GRANT
        assert live.health()["state"] == "ok"
    assert enrolled.events.verify()


@pytest.mark.parametrize("fault", ["GPU error", "scores that are not finite", "corrupt database"])
def test_a_fault_in_mid_attempt_never_opens_the_door(enrolled, chip, night, monkeypatch, fault):
    def gpu_error(_):
        raise NightgateError("GPU error: launch failed.")

    def frames():
        yield from night[:4]
        if fault == "corrupt database":
            enrolled.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            with enrolled.database.path.open("r+b") as file:
                file.seek(4096)
                file.write(b"\xff" * 60_000)
            enrolled.database.execute("PRAGMA shrink_memory")
        else:
            run = gpu_error if fault == "GPU error" else lambda _: np.full((1, 128), np.nan)
            monkeypatch.setattr(enrolled.models.night_encoder.runner, "run", run)
        yield from night[4:40]

    configure(enrolled, LOCK)
    with live_door(enrolled) as live:
        if fault == "scores that are not finite":
            assert feed(live, frames()) == [("deny", None, "error")]
        else:
            with pytest.raises(NightgateError, match=r"GPU error|malformed"):
                feed(live, frames())
    assert chip.changes(RELAY) == [False]
