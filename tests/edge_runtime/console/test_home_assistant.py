import getpass
import json
from contextlib import closing

import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.console.home_assistant import HomeAssistant
from scripts.mosquitto import Mosquitto, free_port
from scripts.processes import eventually
from tests.support.doors import configure, live_door
from tests.support.mqtt import listener


@pytest.fixture
def port(tmp_path):
    port, config = free_port(), tmp_path / "mosquitto.conf"
    config.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nuser {getpass.getuser()}\n"
    )
    with closing(Mosquitto(config, port)):
        yield port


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
            assert eventually(lambda: heard(client, "/state"))[0]["health"] == "starting"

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


def test_unlocking_is_refused_over_a_network_in_the_clear(site):
    with pytest.raises(NightgateError, match="mqtts"):
        configure(site, '[home_assistant]\nbroker = "mqtt://hass.lan"\nallow_unlock = true')
