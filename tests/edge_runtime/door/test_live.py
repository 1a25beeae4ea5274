"""A live door, with its lock and links. Night here is simulated."""

import gc
import hmac
import json
import shutil
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from calibration.simulator import Print, head_clip, print_clip
from edge_runtime import NightgateError, Site
from edge_runtime.access.decision import Alarm
from edge_runtime.base.control import ask
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.base.samples import COLLINS
from edge_runtime.capture.frame import Frame
from edge_runtime.door import screen
from edge_runtime.gallery.person import Person
from edge_runtime.links import webhook
from scripts.processes import eventually
from scripts.relay import Relay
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
    return list(head_clip(collins, 4, 1.6, SMALL))


@pytest.fixture(scope="module")
def stranger(hopper):
    return [*head_clip(hopper, 1, 0.5, SMALL), *[np.zeros(SMALL, np.uint8)] * 20]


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


def webhook_on(site, relay, more=""):
    (site.folder / "webhook.secret").write_text("s" * 32 + "\n")
    configure(site, f'{LOCK}[webhook]\nurl = "{relay.url}/hook"\n{more}')


def test_a_webhook_is_signed_and_a_stuck_one_does_not_hold_the_relay(
    enrolled, chip, night, monkeypatch
):
    # No timer frees a stuck delivery, so a door that waited for one would never reach the relay.
    monkeypatch.setattr(webhook, "_TRY_SEC", 120)
    monkeypatch.setattr(webhook, "_EXPIRES_SEC", 120)
    with Relay() as receiver:
        webhook_on(enrolled, receiver, 'events = ["grant", "alarm"]')
        receiver.answering.clear()
        with live_door(enrolled) as live, ThreadPoolExecutor(1) as loop:
            live.announcer.record_later("alarm", Reason.FORCED)
            eventually(lambda: receiver.requests)
            feeding = loop.submit(feed, live, night[:25])
            try:
                assert feeding.result(60) == GRANT
                assert chip.levels[RELAY]
                assert len(receiver.requests) == 1
            finally:
                receiver.answering.set()
            eventually(lambda: len(receiver.requests) == 2)
    posted = receiver.requests[1]
    assert json.loads(posted.body)["decision"] == "grant"
    signature = hmac.new(b"s" * 32, posted.body, "sha256").hexdigest()
    assert posted.headers["X-Nightgate-Signature"] == f"sha256={signature}"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [("", ["unlock"]), ('events = ["deny", "alarm", "unlock"]', ["deny", "alarm", "unlock"])],
)
def test_a_webhook_hears_of_denials_and_alarms_only_if_it_asks(
    enrolled, chip, stranger, settings, expected, monkeypatch
):
    with Relay() as receiver:
        webhook_on(enrolled, receiver, settings)
        with live_door(enrolled) as live:
            assert feed(live, stranger) == [("deny", None, "unknown")]
            monkeypatch.setattr(live.door, "take_alarms", lambda: [Alarm(Reason.FORCED, None, 9)])
            live.step(None)
            ask(enrolled.folder, "unlock")
            eventually(lambda: b"operator" in b"".join(each.body for each in receiver.requests))
    assert [json.loads(each.body)["decision"] for each in receiver.requests] == expected


def test_a_door_whose_folder_is_renamed_locks_and_stops(enrolled, chip, night, tmp_path):
    configure(enrolled, LOCK)
    with pytest.raises(NightgateError, match="moved or replaced"), live_door(enrolled) as live:
        ask(enrolled.folder, "unlock")
        enrolled.folder.rename(tmp_path / "old")
        shutil.copytree(tmp_path / "old", enrolled.folder, True, shutil.ignore_patterns("run"))
        live._heartbeat.due = lambda _: False  # so that it is the grant that must notice
        feed(live, night[:25])
    assert chip.changes(RELAY) == [False, True, False]


def test_an_idle_door_notices_too(enrolled, tmp_path):
    with pytest.raises(NightgateError, match="moved or replaced"), live_door(enrolled) as live:
        enrolled.folder.rename(tmp_path / "old")
        live.step(None)


def test_an_unlock_that_a_hung_door_reads_late_is_dropped(enrolled, chip):
    configure(enrolled, LOCK)
    with live_door(enrolled) as live, pytest.raises(NightgateError, match="too late"):
        live.control.answer({"command": "unlock", "asked_sec": time.monotonic() - 5})
    assert (chip.changes(RELAY), enrolled.events.newest(1)) == ([False], [])


def test_a_reload_keeps_the_cool_down_and_frees_the_first_models(enrolled, night):
    configure(enrolled, "[policy]\ncooldown_sec = 30")
    del enrolled.recogniser.models  # the shared ones, which are never freed
    enrolled.recogniser.close()
    empty = [np.zeros(SMALL, np.uint8)] * 20

    def frames():
        yield from night[:25] + empty
        ask(enrolled.folder, "reload")
        yield from night[:25]

    with live_door(enrolled) as live:
        first_models = weakref.ref(enrolled.recogniser.models)
        assert feed(live, frames()) == GRANT + denied("cooldown")
        assert first_models() is None


def test_a_deleted_person_leaves_the_doors_memory_with_nobody_in_view(site, night, monkeypatch):
    monkeypatch.setattr(screen, "RESULT_SHOWN_SEC", 0)
    site.enroll("Ephemeral Collins", COLLINS)
    person_id = site.people.find("Ephemeral Collins").id

    def remembered():
        live.step(None)
        gc.collect()
        people = (each for each in gc.get_objects() if type(each) is Person)
        return any(each.id == person_id for each in people) or len(index) or live._screen._result

    with live_door(site) as live:
        index = site.matcher.index
        assert feed(live, night[:25])[0][0] == "grant"
        assert remembered()
        with Site(site.folder) as other:
            other.people.delete(person_id)
        eventually(lambda: not remembered())
        assert not index.vectors(False).any()


def test_each_attempt_leaves_its_snapshot_when_they_are_on(enrolled, night, stranger):
    configure(enrolled, '[storage]\nsnapshots = "everyone"')
    with live_door(enrolled) as live:
        assert len(feed(live, night[:25]) + feed(live, stranger)) == 2
    assert enrolled.database.execute("SELECT count(*) FROM snapshots") == [(2,)]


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
