"""A hub that has lost part of its past: restored from a backup, or from an image of its disk."""

import os
import shutil
from pathlib import Path

import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.fleet.admin import approve_door, remove_door
from edge_runtime.fleet.membership import credential_of
from edge_runtime.fleet.messages import Receipt
from edge_runtime.fleet.recovery import lost_changes
from edge_runtime.install.backup import back_up
from edge_runtime.store import hold, lease
from scripts.processes import eventually
from scripts.scratch import add_crowd
from tests.support.cli import nightgate
from tests.support.fleet import PASSPHRASE, converge, log, people, refusal, restored, trusted


def memberships(hub):
    return {door.name: door.membership for door in hub.doors.all(removed=True)[1:]}


def approve(hub, *names):
    for name in names:
        eventually(lambda name=name: memberships(hub).get(name) == "unapproved")
        approve_door(hub.store, name)


def disable(hub):
    hub.people.set_enabled(hub.people.find("Collins").id, False)


@pytest.fixture
def backup(fleet, tmp_path, models):
    """Backs the hub up. What it returns restores that backup, as the fleet's hub."""

    def make():
        back_up(fleet.site, tmp_path / "backup", PASSPHRASE)

        def restore():
            fleet.site = restored(fleet.site, tmp_path / "backup", models)
            return fleet.site

        return restore

    return make


def test_a_restored_hub_learns_what_it_lost_from_the_doors(fleet, backup):
    hub, told, absent = fleet.site, fleet.door("Told"), fleet.door("Absent")
    add_crowd(hub, 3)
    disabled, deleted, narrowed = (hub.people.find(f"Person 3 {n}").id for n in range(3))
    with fleet.hub(), fleet.online(told):
        with fleet.online(absent):
            converge(hub, told, absent)
        restore = backup()
        hub.people.set_enabled(disabled, False)
        hub.people.delete(deleted)
        hub.people.update(narrowed, {"valid_until": "2020-01-01"})
        hub.doors.set_calendar([], ["2030-01-01"])
        hub.doors.set_hours(hub.id, {"staff": ("always",)})
        hub.set_lockdown(True)
        log(told, 2)
        eventually(lambda: hub.doors.find("Told").summary().confirmed)

    hub = restore()
    add_crowd(hub, 4)  # these take the lost changes' numbers
    with fleet.hub(), fleet.online(new := fleet.door("New"), absent):
        approve(hub, "Absent")
        with pytest.raises(NightgateError, match="has not reported"):
            approve_door(hub.store, "Told")
        eventually(lambda: lease.hub_policy(new.database) and not trusted(absent))
        assert (people(new), refusal(hub)) == ({}, "out_of_date")
        with fleet.online(told):
            approve(hub, "Told")
            converge(hub, told, absent, new)
            eventually(lambda: sum(x.decision == "deny" for x in hub.events.all()) == 2)
    assert deleted not in people(new)
    assert not any(people(new)[person][1] for person in (disabled, narrowed))
    assert refusal(hub) == refusal(told) == refusal(absent) == "lockdown"
    assert hub.doors.all()[0].settings.schedules == {"staff": ("always",)}
    assert absent.doors.calendar().closed_days == ("2030-01-01",)


def test_new_hours_on_a_restored_hub_do_not_lift_a_lockdown(fleet, backup):
    hub, door = fleet.site, fleet.door("Side")
    restore = backup()
    hub.doors.set_lockdown(True, "Side")
    with fleet.hub(), fleet.online(door):
        eventually(lambda: door.lockdown)
    hub = restore()
    hub.doors.set_hours("Side", {"ungrouped": ("daily 00:00-24:00",)})
    with fleet.hub(), fleet.online(door):
        eventually(lambda: "daily" in door.doors.all()[0].settings.hours)
        ran = nightgate("doors", "approve", "Side", "--yes", "--site", hub.folder)
        assert ran.status == 0 and "restored from a backup of" in ran.err
        converge(hub, door)
    assert (refusal(door), refusal(hub)) == ("lockdown", None)


@pytest.mark.parametrize("rejoins", [True, False])
def test_a_door_added_after_the_backup_brings_its_revocations_back(fleet, backup, rejoins):
    restore = backup()
    hub, door = fleet.site, fleet.door("Side")
    disable(hub)
    hub.doors.set_lockdown(True, "Side")
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
    hub = restore()
    if rejoins:
        hold.confirm(hub.database, "ada")
        fleet.door("Side", door)
    with fleet.hub(), fleet.online(door):
        if not rejoins:
            approve(hub, "Side")
        eventually(lambda: refusal(hub) == "disabled")
        converge(hub, door)
    assert not door.people.find("Collins").enabled
    assert door.lockdown
    assert [x.membership for x in hub.doors.all()] == ["own", "joined"]


def test_a_door_removed_after_the_backup_does_not_come_back(fleet, backup):
    hub = fleet.site
    told, stolen = fleet.door("Told"), fleet.door("Stolen")
    with fleet.hub():
        with fleet.online(told, stolen):
            converge(hub, told, stolen)
            restore = backup()
            remove_door(hub.store, "Told")
            eventually(lambda: credential_of(told.store) is None)
        remove_door(hub.store, "Stolen")  # nobody hears of this one
    hub = restore()
    hold.confirm(hub.database, "ada")
    add_crowd(hub, 1)
    with fleet.hub(), fleet.online(told, stolen):
        expected = {"Told": "removed", "Stolen": "unapproved"}
        eventually(lambda: memberships(hub) == expected and not trusted(stolen))
    assert (len(people(told)), len(people(stolen)), len(people(hub))) == (0, 1, 2)


@pytest.mark.parametrize("change", ["revocation", "lockdown", "nothing"])
def test_a_hub_whose_disk_image_is_put_back_waits_for_its_doors(fleet, tmp_path, models, change):
    hub, ahead, absent = fleet.site, fleet.door("Ahead"), fleet.door("Absent")
    with fleet.hub(), fleet.online(ahead, absent):
        converge(hub, ahead, absent)
    image = tmp_path / "image"
    shutil.copytree(hub.folder, image, symlinks=True, ignore=shutil.ignore_patterns("*.sock"))
    keys = Path(os.environ["XDG_CONFIG_HOME"])
    shutil.copytree(keys, tmp_path / "keys")
    if change == "revocation":
        disable(hub)
    elif change == "lockdown":
        hub.set_lockdown(True)
    with fleet.hub(), fleet.online(ahead):
        eventually(lambda: hub.doors.find("Ahead").summary().confirmed)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path / "keys"))
        hub = fleet.site = Site(image)
        assert refusal(hub) is None  # nothing on that disk can know
        with hub, fleet.hub(), fleet.online(ahead):
            if change == "nothing":
                eventually(lambda: hub.doors.with_status()[2].status)
                assert refusal(hub) is None
                return
            eventually(lambda: memberships(hub) == {"Absent": "awaited", "Ahead": "unapproved"})
            assert refusal(hub) == "out_of_date"
            remove_door(hub.store, "Absent")
            assert refusal(hub) == ("disabled" if change == "revocation" else "lockdown")


def test_a_door_cannot_make_the_hub_delete_anyone(enrolled):
    forged = Receipt(person_id=enrolled.people.all()[0].id, time=1e9, deleted=True, tag=bytes(16))
    assert lost_changes(enrolled.store, [forged]) == []
