"""A hub and its doors, through a real Mosquitto with the configuration that we ship."""

import ssl
import time

import pytest

from benchmarks.data import play
from calibration.simulator import head_clip
from edge_runtime import NightgateError
from edge_runtime.base.samples import HOPPER
from edge_runtime.fleet import feed, member
from edge_runtime.fleet.admin import add_door, remove_door
from edge_runtime.fleet.broker import BrokerCredentials
from edge_runtime.fleet.membership import join
from edge_runtime.fleet.sealing import topic
from edge_runtime.install.backup import back_up
from edge_runtime.store import hold, lease
from scripts.processes import eventually
from scripts.scratch import add_crowd
from tests.support.doors import SMALL
from tests.support.fleet import (
    PASSPHRASE,
    converge,
    frames,
    log,
    people,
    refusal,
    restored,
    trusted,
)
from tests.support.mqtt import listener


def test_a_door_admits_the_hubs_people_without_their_photos_until_they_are_revoked(fleet, collins):
    hub, door = fleet.site, fleet.door("Side")
    clip, person = list(head_clip(collins, 4, 2, SMALL)), hub.people.find("Collins").id
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
        assert [made.decision for made in play(door, clip)] == ["grant"]
        assert door.people.photos(person) == {} != hub.people.photos(person)
        hub.people.set_enabled(person, False)
        converge(hub, door)
        assert [made.reason for made in play(door, clip)] == ["disabled"]
        hub.people.delete(person)
        converge(hub, door)
        assert [made.reason for made in play(door, clip)] == ["unknown"]
        eventually(lambda: len(list(hub.events.all())) == 3)
    assert {x.door for x in hub.events.all()} == {door.credential.door}
    with pytest.raises(NightgateError, match="from a hub"):
        door.enroll("Hopper", HOPPER)


def test_an_offline_door_a_new_door_and_a_restarted_broker_converge(fleet, monkeypatch):
    monkeypatch.setattr(feed, "PAGE_PEOPLE", 7)
    monkeypatch.setattr(member, "BATCH_EVENTS", 4)
    hub, steady, absent = fleet.site, fleet.door("Steady"), fleet.door("Absent")
    add_crowd(hub, 30)
    with fleet.hub(), fleet.online(steady):
        with fleet.online(absent):
            converge(hub, steady, absent)
        log(absent, 11)
        log(steady, 9)
        fleet.broker.close()
        log(steady, 5)
        hub.people.delete(hub.people.find("Person 30 3").id)
        hub.people.update(hub.people.find("Collins").id, {"groups": "staff"})
        add_crowd(hub, 20)
        fleet.broker.start()
        with fleet.online(absent, new := fleet.door("New")):
            converge(hub, steady, absent, new)
            eventually(lambda: hub.events.verify() == 25)
            lag = {"online": True, "changes_behind": 0, "unsent_events": 0}.items()
            eventually(lambda: all(lag <= x.status.items() for x in hub.doors.with_status()[1:]))
    for door in (steady, absent):
        assert frames(hub, door.credential.door) == frames(door)


def test_hours_lockdown_and_unlock_go_to_the_door_that_they_are_for(fleet):
    hub, first, second = fleet.site.acting_for("ada"), fleet.door("First"), fleet.door("Second")
    with fleet.hub(), fleet.online(first, second):
        converge(hub, first, second)
        hub.doors.set_hours("first", {"staff": ("always",)})
        eventually(lambda: refusal(first) == "out_of_hours")
        assert refusal(second) is refusal(hub) is None
        hub.set_lockdown(True)
        eventually(lambda: refusal(first) == refusal(second) == refusal(hub) == "lockdown")
        with pytest.raises(NightgateError, match="Lift it there"):
            second.set_lockdown(False)
        hub.doors.set_lockdown(False, "Second")
        eventually(lambda: refusal(second) is None)
        assert refusal(first) == "lockdown"
        hub.doors.unlock("Second")
        assert fleet.commands == [{"command": "unlock", "author": "ada"}]
        remove_door(hub.store, "Second")
        eventually(lambda: not people(second))
        assert not trusted(second)
    with fleet.hub(), pytest.raises(NightgateError, match="offline"):
        hub.doors.unlock("First")


def test_a_door_decides_offline_only_up_to_the_set_age(fleet, monkeypatch):
    door = fleet.door("Side")
    assert not trusted(door)
    with fleet.hub(), fleet.online(door):
        converge(fleet.site, door)
    now, uptime = time.time(), lease.uptime_sec()
    for hours, expected in ((23.9, None), (24.1, "out_of_date")):
        monkeypatch.setattr(lease, "uptime_sec", lambda h=hours: uptime + 3600 * h)
        assert refusal(door) == expected
    monkeypatch.setattr(lease, "boot_id", lambda: "after a restart")
    clocks = (now + 60, now + 25 * 3600, now - 3600, None)
    assert [lease.up_to_date(door.database, x) for x in clocks] == [True, False, False, False]


def test_recorded_messages_neither_bring_a_person_back_nor_unlock(fleet, tmp_path, models):
    hub, door, other = fleet.site, fleet.door("Side"), fleet.door("Other")
    down = topic(door.credential.door, "down")
    recorded = []  # as a broker could
    with fleet.hub() as link:
        send = link._mqtt.send
        link._mqtt.send = lambda to, payload: [recorded.append((to, payload)), send(to, payload)]
        with fleet.online(door, other):
            converge(hub, door, other)
            back_up(door, tmp_path / "backup", PASSPHRASE)
            hub.doors.unlock("Side")
            hub.people.set_enabled(hub.people.find("Collins").id, False)
            converge(hub, door)
            for _, payload in list(recorded):
                send(down, payload)
            hub.doors.ask(door.credential.door, "timings")  # comes after them all
    assert refusal(door) == "disabled"
    assert [each["command"] for each in fleet.commands] == ["unlock", "timings"]
    assert not any(b"Collins" in payload for _, payload in recorded)

    old = restored(door, tmp_path / "backup", models)
    hold.confirm(old.database, "ada")  # it still needs its hub
    assert refusal(old) == "out_of_date"
    as_hub = BrokerCredentials.issue(hub.database, hub.store.key, "hub").tls()
    with listener(fleet.port, topic("+", "up"), as_hub) as broker, fleet.online(old):
        eventually(lambda: broker.heard)
        for payload in [*(x for _, x in recorded if x), b"x" * 99, b""]:
            broker.publish(down, payload)
        eventually(lambda: len(broker.heard) > 1)  # its answer to the last
    assert (refusal(old), len(fleet.commands)) == ("out_of_date", 2)
    with fleet.hub(), fleet.online(old):
        eventually(lambda: refusal(old) == "disabled")


def test_an_unlock_that_the_broker_held_back_is_refused(fleet, monkeypatch):
    with fleet.hub(), fleet.online(door := fleet.door("Side")):
        converge(fleet.site, door)
        monkeypatch.setattr(member, "_COMMAND_SEC", 0)
        with pytest.raises(NightgateError, match="too late"):
            fleet.site.doors.unlock("Side")
    assert fleet.commands == []


def test_a_restored_door_loses_and_doubles_no_event(fleet, tmp_path, models):
    hub, door = fleet.site, fleet.door("Side")
    log(door, 3)
    back_up(door, tmp_path / "backup", PASSPHRASE)
    log(door, 3)
    with fleet.hub():
        with fleet.online(door):
            eventually(lambda: hub.events.verify() == 6)
        log(old := restored(door, tmp_path / "backup", models), 4)
        with fleet.online(old):
            eventually(lambda: hub.events.verify() >= 10)
    assert frames(hub, door.credential.door) == frames(door) + frames(old)[3:]


def test_the_broker_confines_each_door_to_its_topics(fleet):
    hub, nosy, other = fleet.site, fleet.door("Nosy").credential, fleet.door("Other").credential
    as_hub = BrokerCredentials.issue(hub.database, hub.store.key, "hub").tls()
    with (
        listener(fleet.port, "#", as_hub) as centre,
        listener(fleet.port, "#", nosy.broker.tls()) as first,
        listener(fleet.port, "#", other.broker.tls()) as second,
    ):
        for to in (topic(other.door, "down"), topic(other.door, "up"), topic(nosy.door, "up")):
            first.publish(to, b"nosy")
        eventually(lambda: centre.heard)
        for door in (other, nosy):
            centre.publish(topic(door.door, "down"), b"hub")
        eventually(lambda: first.heard and second.heard)
    assert centre.heard == [(topic(nosy.door, "up"), b"nosy")]
    assert first.heard == [(topic(nosy.door, "down"), b"hub")]
    assert second.heard == [(topic(other.door, "down"), b"hub")]
    with listener(fleet.port, "#", ssl.create_default_context(cadata=nosy.broker.authority)) as x:
        assert not x.admitted


def test_joining_refuses_a_site_with_people_and_a_file_that_is_no_credential(fleet, tmp_path):
    fleet.door("Side")
    with pytest.raises(NightgateError, match="would lose"):
        join(fleet.site, tmp_path / "Side.door")
    with pytest.raises(NightgateError, match="not a credential"):
        join(fleet.site, HOPPER)
    with pytest.raises(NightgateError, match="already"):
        add_door(fleet.site.store, " SIDE ")


def test_an_earlier_credential_does_not_replace_the_one_in_use(fleet, tmp_path):
    door = fleet.door("Side")
    fleet.door("Again", door)
    with pytest.raises(NightgateError, match="earlier credential"):
        join(door.store, tmp_path / "Side.door")
    assert join(door.store, tmp_path / "Again.door").name == "Again"
