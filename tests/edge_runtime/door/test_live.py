"""A live door, with its lock, light and links. Night here is simulated."""

import hmac
import http.server
import json
import random
import socket
import threading
import time
import urllib.request
from itertools import islice

import numpy as np
import pytest

from calibration.simulator import Print, head_clip, print_clip
from edge_runtime import NightgateError
from edge_runtime.base.control import ask
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.base.samples import COLLINS
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.strobe import without_ambient
from edge_runtime.door.health import PictureHealth
from edge_runtime.faces.photos import read_photo
from scripts.processes import eventually
from tests.support.bundles import owner
from tests.support.cli import nightgate
from tests.support.doors import SMALL, configure, feed, live_door, relit, tinted

RELAY = 3
LOCK = f"[door]\nrelay_line = {RELAY}\npulse_sec = 30\n"
SWITCHED = '[illuminator]\nmode = "switched"\nline = 9\n'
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


@pytest.mark.parametrize(
    ("settings", "scene", "expected"),
    [
        ("", "day", denied("needs_second_factor")),
        ("[access]\nguard_against_screens = false", "day", GRANT),
        ("[camera]\nsees_visible = true", "night", denied("needs_second_factor")),
        ("", "grey video by day", denied("needs_second_factor")),
        ("", "purple night", GRANT),
        ("", "dusk", GRANT),
        ("", "filter opens", denied("needs_second_factor")),
        ("", "filter closes", denied("needs_second_factor")),
        ("[access]\nguard_against_screens = false", "filter opens", GRANT),
        ("", "bright window", GRANT),
        ("", "clipped", [("deny", None, "exposure")]),
    ],
)
def test_all_day_long(enrolled, night, settings, scene, expected):
    window = np.full((320, 160), 255, np.uint8)
    street = read_photo(COLLINS).rgb()[192:, :100]
    show = {
        "night": lambda _, grey: grey,
        "day": lambda _, grey: tinted(grey),
        "grey video by day": lambda _, grey: np.hstack([tinted(grey, (1, 1, 1)), street]),
        "purple night": lambda _, grey: tinted(grey, (1, 0.75, 1)),
        "dusk": lambda _, grey: tinted(relit(grey, 0.15), (0.9, 0.9, 1)),
        "filter opens": lambda index, grey: tinted(grey) if index < 3 else grey,
        "filter closes": lambda index, grey: grey if index < 3 else tinted(grey),
        "bright window": lambda _, grey: np.hstack([relit(grey, 0.1), window]),
        "clipped": lambda _, grey: relit(grey, 2.6),
    }[scene]
    configure(enrolled, settings)
    with live_door(enrolled) as live:
        assert feed(live, map(show, range(40), night)) == expected


@pytest.mark.parametrize("every", [2, 3])
@pytest.mark.parametrize("ambient", [0, 0.4])
def test_a_camera_that_strobes_by_itself(enrolled, night, every, ambient):
    frames = (
        grey if index % every == 0 else relit(grey, ambient) for index, grey in enumerate(night)
    )
    with live_door(enrolled) as live:
        assert feed(live, islice(frames, 60)) == GRANT
        assert live.door.lit_frame.ambient is not None


def test_pairing_takes_a_hard_shadow_of_ambient_light_out(night):
    own = (night[0] / 255) ** 2.2 * 0.6
    sun = own * (np.arange(320) > 160) * 0.8
    lit, unlit, alone = (
        (x ** (1 / 2.2) * 255).round().astype(np.uint8) for x in (own + sun, sun, own)
    )
    face = np.s_[120:220, 120:200]
    cleaned = without_ambient(lit, unlit, np.array([120, 120, 80, 100])).grey
    assert np.corrcoef(lit[face].ravel(), alone[face].ravel())[0, 1] < 0.8
    assert np.corrcoef(cleaned[face].ravel(), alone[face].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("mode", ["switched", "dimmed"])
@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("dark", GRANT),
        ("dark, on a stream that lags", GRANT),
        ("dusk", GRANT),
        ("a replayed stream", denied("no_light_response")),
        ("a recording of an earlier pattern", denied("no_light_response")),
        ("a screen whose glass glows", denied("no_light_response")),
        ("sun", denied("no_light_response")),
    ],
)
def test_the_light_pattern(enrolled, chip, night, tmp_path, monkeypatch, mode, scene, expected):
    (tmp_path / "pwm0").mkdir()
    (tmp_path / "pwm0/period").write_text("0")
    configure(
        enrolled,
        SWITCHED
        if mode == "switched"
        else f'[illuminator]\nmode = "dimmed"\npwm_chip = "{tmp_path}"',
    )
    monkeypatch.setattr("random.SystemRandom", lambda: random.Random(1))
    monkeypatch.setattr("edge_runtime.hardware.illuminator._OFF_AFTER_SEC", 999)
    power, earlier = (
        (1 if mode == "switched" else 3),
        np.random.default_rng(0).integers(2, size=99).repeat(2),
    )
    sent = [1 / power] * 8
    show = {
        "dark": lambda _, grey: relit(grey, power * sent[-1]),
        "dark, on a stream that lags": lambda _, grey: relit(grey, power * sent[-8]),
        "dusk": lambda _, grey: relit(grey, 0.25 + 0.75 * power * sent[-2]),
        "a replayed stream": lambda _, grey: grey,
        "a recording of an earlier pattern": lambda index, grey: relit(
            grey, 0.3 + 0.7 * earlier[index]
        ),
        "a screen whose glass glows": lambda _, grey: np.clip(
            grey + 40.0 * sent[-1], 0, 255
        ).astype(np.uint8),
        "sun": lambda _, grey: relit(grey, 0.9 + 0.05 * sent[-1]),
    }[scene]

    def frames():
        for index, grey in enumerate(night):
            yield show(index, grey)
            sent.append(live._lighting._illuminator.level)

    with live_door(enrolled) as live:
        assert feed(live, frames()) == expected
    assert enrolled.events.newest(1)[0].details["light_response"] == (expected == GRANT)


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
    health, rng = PictureHealth(), np.random.default_rng(0)
    glow = np.tile(np.linspace(120, 200, 320), (320, 1))
    for second in range(20):
        scene = {"dark": night[0] // 30, "covered": glow}.get(state, night[0])
        noise = rng.uniform(0, 4 * (state != "frozen"), SMALL)
        health.see(Picture((scene + noise).astype(np.uint8)), second)
    assert health.state(25 if state == "offline" else 19) == state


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
