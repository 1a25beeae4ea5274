import json
import time
from contextlib import closing

import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.console import home_assistant
from edge_runtime.console.home_assistant import HomeAssistant
from edge_runtime.store import door_table
from scripts.mosquitto import open_broker
from scripts.processes import eventually
from tests.support.doors import configure, live_door
from tests.support.mqtt import Proxy, listener


@pytest.fixture
def port(tmp_path):
    with closing(open_broker(tmp_path)) as broker:
        yield broker.port


def heard(client, ending):
    return [json.loads(payload) for topic, payload in client.heard if topic.endswith(ending)]


@pytest.mark.parametrize("allowed", [False, True])
def test_discovery_state_events_and_unlocking(enrolled, port, chip, allowed):
    configure(
        enrolled,
        f'[door]\nname = "Gate #/+"\nrelay_line = 3\n[home_assistant]\n'
        f'broker = "mqtt://127.0.0.1:{port}"\n'
        + "allow_unlock = true\nsend_names = true"
        * allowed,
    )
    unlock, person = f"nightgate-ha/{enrolled.id}/{enrolled.id}/unlock", enrolled.people.all()[0]
    with listener(port, "#") as client, live_door(enrolled), Site(enrolled.folder) as own:
        client.publish(unlock, "UNLOCK", retain=True)
        eventually(lambda: client.heard)

        def press():
            """Returns once the link has dealt with it."""
            before = len(heard(client, "/config"))
            client.publish(unlock, "UNLOCK")
            client.publish("homeassistant/status", "online")
            eventually(lambda: len(heard(client, "/config")) > before)

        with closing(HomeAssistant(own.store)):
            described = eventually(lambda: heard(client, "/config"))[0]
            assert described["dev"]["name"] == "Gate #/+"
            assert described["cmps"]["unlock"].get("command_topic") == (unlock if allowed else None)
            eventually(lambda: "starting" in [x["health"] for x in heard(client, "/state")])

            enrolled.events.append("grant", "matched", "rehearsed", {"replay": True})
            enrolled.events.receive("late", [(1e9, "grant", "matched", "long ago", {})])
            enrolled.events.append("grant", "matched", person.id, {})
            (event,) = eventually(lambda: heard(client, "/event"))
            assert (event["event_type"], event["person_id"]) == ("grant", person.id)
            assert event["person"] == ("Collins" if allowed else None)

            enrolled.set_lockdown(True)
            press()
            assert chip.changes(3) == [False]
            enrolled.set_lockdown(False)
            press()
            assert chip.changes(3)[:2] == [False, True][: 1 + allowed]
        eventually(lambda: client.heard[-1][1] == b"offline")


def test_neither_a_grant_nor_a_press_outlasts_a_silent_break(enrolled, port, chip, monkeypatch):
    monkeypatch.setattr(home_assistant, "_MAX_DELAY_SEC", 1)
    unlock = f"nightgate-ha/{enrolled.id}/{enrolled.id}/unlock"

    def announced(person_id):
        enrolled.events.append("grant", "matched", person_id, {})
        return person_id in [event["person_id"] for event in heard(client, "/event")]

    with closing(Proxy(port)) as proxy, listener(port, "#") as client:
        configure(
            enrolled,
            "[door]\nrelay_line = 3\n[home_assistant]\nallow_unlock = true\n"
            f'broker = "mqtt://127.0.0.1:{proxy.port}"',
        )
        with live_door(enrolled), Site(enrolled.folder) as own, closing(HomeAssistant(own.store)):
            eventually(lambda: announced("before"))
            proxy.flowing.clear()
            client.publish(unlock, "UNLOCK")
            enrolled.events.append("grant", "matched", "during", {})
            eventually(lambda: any(b"UNLOCK" in data for data in proxy.held))
            time.sleep(1.5)
            proxy.flowing.set()
            eventually(lambda: announced("after"))
    assert "during" not in [event["person_id"] for event in heard(client, "/event")]
    assert True not in chip.changes(3)


def test_the_lockdown_sensor_is_on_only_for_a_door_that_has_confirmed(site, port):
    configure(site, f'[home_assistant]\nbroker = "mqtt://127.0.0.1:{port}"')
    door_table.insert(site.database, "side", "Side", "joined", site.doors.all()[0].settings)
    site.set_lockdown(True)
    with listener(port, "#") as client, closing(HomeAssistant(site.store)):
        own = eventually(lambda: heard(client, f"/{site.id}/state"))[0]
        side = eventually(lambda: heard(client, "/side/state"))[0]
    assert (own["lockdown"], own["waiting"]) == ("ON", "OFF")
    assert (side["lockdown"], side["waiting"]) == ("None", "ON")


def test_unlocking_is_refused_over_a_network_in_the_clear(site):
    with pytest.raises(NightgateError, match="mqtts"):
        configure(site, '[home_assistant]\nbroker = "mqtt://hass.lan"\nallow_unlock = true')
