"""What users stored or wrote with release 97d457d. make_fixtures.py says what the archive holds."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.capture.writer import write_video
from edge_runtime.fleet.membership import credential_of
from edge_runtime.gallery.audit_log import AuditFilter, AuditLog
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.backup import back_up, restore
from edge_runtime.store import hold
from tests.support.storage import copy_database, killed_at

HERE = Path(__file__).parent
PASSWORD = "correct horse battery"
HOURS = {"staff": ("always",), "night": ("daily 22:00-06:00",)}


@pytest.fixture
def released(tmp_path, monkeypatch):
    archive = HERE / "release-97d457d.tar.xz"
    subprocess.run(["tar", "-xpf", archive, "--no-same-owner"], cwd=tmp_path, check=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path


def assert_people(store):
    collins, hopper = store.people.all()
    assert (collins.name, collins.enabled, collins.photos) == ("Eileen Collins", True, 1)
    assert (hopper.name, hopper.enabled, hopper.photos) == ("Grace Hopper", False, 1)
    profile = collins.profile
    assert (profile.groups, str(profile.valid_until)) == (("staff",), "2099-12-31")
    assert store.people.by_card(7, 3) == store.people.find("E1") == collins


def assert_whole(store, events):
    assert_people(store)
    assert store.verify() == events
    assert store.events.newest(99)[0].person_id == store.people.find("E1").id
    assert all(store.people.photos(person.id) for person in store.people.all())
    assert (store.doors.all()[0].summary().schedules, store.doors.time_zone) == (HOURS, "UTC")
    kinds = {entry.kind for entry in AuditLog(store).every(AuditFilter())}
    assert kinds >= {"added", "disabled", "deleted", "hours_set", "token_issued"}


def test_a_site_opens_whole_and_recognises_its_people(released, bundle_folder, models):
    shutil.copytree(bundle_folder, (released / "single/bundle").resolve(), dirs_exist_ok=True)
    for _ in range(2):
        with SiteStore(released / "single") as store:
            assert_whole(store, events=3)
            assert store.lockdown and not hold.current(store.database)
            assert store.accounts.holder((store.folder / "token").read_text())
    with Site(released / "single") as site:
        site.recogniser.models = models
        assert site.store.accounts.verify("admin", PASSWORD)
        found = [site.identify(photo)[0] for photo in (COLLINS, HOPPER)]
        assert [each.reason for each in found] == ["matched", "disabled"]


def test_a_backup_restores_whole_and_so_does_a_new_backup_of_that(released):
    shutil.rmtree(released / "config")
    restore(released / "single.backup", released / "first", PASSWORD)
    with SiteStore(released / "first") as store:
        assert_whole(store, events=3)
        held = hold.current(store.database)
        # The archive's times are local, with no zone.
        assert held.since == pytest.approx(store.events.own_last().time, abs=86400)
        assert not store.accounts.holder((released / "single/token").read_text())
        back_up(store, released / "again.backup", PASSWORD)
    restore(released / "again.backup", released / "second", PASSWORD)
    with SiteStore(released / "second") as store:
        assert_whole(store, events=3)
        assert store.lockdown


def test_a_hub_and_its_door_open_whole(released):
    with SiteStore(released / "hub") as hub, SiteStore(released / "member") as member:
        assert_whole(hub, events=3)
        assert [door.name for door in hub.doors.all(removed=True)[1:]] == ["Hall", "Old"]
        [_, hall] = hub.doors.all()
        assert hall.summary().schedules == {"staff": ("mon-fri 07:00-19:00",)}
        assert hall.summary().lockdown and not hub.lockdown
        assert_people(member)
        assert member.verify() == 1 and member.lockdown
        assert credential_of(member).door == hall.id
        assert not hold.current(hub.database) and not hold.current(member.database)


def test_an_upgrade_that_is_killed_is_made_again_with_no_alarm(released):
    killed_at("edge_runtime.store.seals:State", "people", "--site", released / "single")
    with SiteStore(released / "single") as store:
        assert_whole(store, events=3)
        assert not hold.current(store.database)


def test_the_database_from_before_the_upgrade_is_an_older_copy(released):
    copy_database(released / "single/site.db", released / "old.db")
    with SiteStore(released / "single") as store:
        store.people.set_enabled(store.people.find("E1").id, False)
    copy_database(released / "old.db", released / "single/site.db")
    with SiteStore(released / "single") as store:
        assert hold.current(store.database).cause == "older_copy"


def test_the_reference_pages_python_example_runs_unchanged(new_site, hopper, tmp_path):
    new_site("door")
    shutil.copy(HOPPER, tmp_path / "hopper.jpg")
    write_video(tmp_path / "night.webm", head_clip(hopper, 7, 2), FPS)
    command = [sys.executable, HERE / "reference_example.txt"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    enrolled, identified, *welcomes = done.stdout.splitlines()
    assert enrolled.startswith("enrolled")
    assert identified.startswith("Grace Hopper") and identified.endswith("matched")
    assert welcomes == ["Welcome, Grace Hopper"]


def test_the_upgrade_keeps_hours_that_site_toml_then_loses(released):
    settings = released / "single/site.toml"
    settings.write_text('[policy.schedules]\nstaff = ["always"]')
    SiteStore(released / "single").close()
    settings.write_text("format = 1")
    with SiteStore(released / "single") as store:
        assert store.doors.all()[0].settings.schedules == {}
