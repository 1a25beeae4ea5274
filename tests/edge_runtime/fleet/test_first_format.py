"""A door that has not been upgraded, and what a hub or a door stored before its upgrade."""

import base64
import json

from edge_runtime.fleet.replica import Replica
from edge_runtime.fleet.sealing import topic
from edge_runtime.store import door_table, lease
from edge_runtime.store.keys import Cipher
from scripts.processes import eventually
from tests.support.fleet import converge
from tests.support.mqtt import listener

SETTINGS = {"schedules": {"ungrouped": ["always"]}, "lockdown": False, "changed": 1.8e9}


def store_as_released(hub, door, settings):
    query = "UPDATE doors SET settings = ? WHERE id = ?"
    hub.database.execute(query, (json.dumps(settings), door.credential.door))
    hub.database.set_fact("hours", None)


def test_an_old_door_gets_no_people_and_is_stopped_by_the_first_change(fleet):
    hub, door = fleet.site, fleet.door("Side")
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
    store_as_released(hub, door, SETTINGS)
    cipher = Cipher(door.credential.secret)
    up, down = (topic(door.credential.door, way) for way in ("up", "down"))
    message = {
        "format": 1,
        "nonce": base64.b64encode(bytes(16)).decode(),
        "session": "",
        "version": Replica(door.store).version.model_dump(),
        "settings": SETTINGS,
        "health": {"state": "ok"},
        "unsent_events": 0,
    }

    def speak():
        old.publish(up, cipher.seal(json.dumps(message).encode(), up))
        return hub.doors.with_status(30)[1].status

    def answers():
        return [cipher.open(payload[64:], down) for _, payload in old.heard if payload]

    with fleet.hub(), listener(fleet.port, down, door.credential.broker.tls()) as old:
        assert eventually(speak)["state"] == "old_release"
        assert answers() == []
        hub.people.update(hub.people.all()[0].id, {"valid_until": "2099-01-01 17:00"})
        answer, page = eventually(answers)[0].split(b"\n")
    fields = json.loads(answer)
    assert (fields["format"], fields["order"], page) == (1, "forget", b"")
    assert fields["terms"]["settings"]["changed"] < 0


def test_stored_settings_open_without_the_starting_hours_beside_others(fleet):
    hub, door = fleet.site, fleet.door("Side")
    schedules = {"ungrouped": ["always"], "staff": ["mon-fri 07:00-19:00"]}
    settings = SETTINGS | {"schedules": schedules, "lockdown": True}
    store_as_released(hub, door, settings)
    terms = {"settings": settings, "time_zone": "Asia/Tokyo", "max_offline_hours": 24}
    door.database.set_fact(lease.POLICY_FACT, terms)
    [row] = door_table.rows(hub.database)
    assert row.settings == lease.hub_policy(door.database).settings
    assert row.settings.schedules == {"staff": ("mon-fri 07:00-19:00",)}
    assert (door.lockdown, door.doors.time_zone) == (True, "Asia/Tokyo")
