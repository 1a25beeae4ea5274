"""Against Home Assistant itself. `make test-home-assistant` installs it and runs this."""

import json
import os
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from edge_runtime import Site
from edge_runtime.console.home_assistant import HomeAssistant
from scripts.mosquitto import open_broker
from scripts.processes import eventually
from tests.support.doors import configure, live_door

PYTHON = os.environ.get("NIGHTGATE_HOME_ASSISTANT_PYTHON")
PROGRAM = Path(__file__).parents[2] / "support" / "home_assistant.py"


@contextmanager
def home_assistant(folder, port):
    """Yields its entities, which follow it, and a function that presses a button."""
    entities = {}

    def follow():
        for fields in map(json.loads, process.stdout):
            entities[fields["entity"]] = fields

    command = [PYTHON, "-I", PROGRAM, folder, str(port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        (reader := threading.Thread(target=follow)).start()
        try:
            yield entities, lambda entity: print(entity, file=process.stdin, flush=True)
        finally:
            process.kill()
            reader.join()


@pytest.mark.skipif(not PYTHON, reason="needs Home Assistant: run `make test-home-assistant`")
def test_the_entities_appear_an_event_arrives_and_the_button_unlocks(enrolled, chip, tmp_path):
    def state(entity):
        return entities.get(entity, {}).get("state")

    (folder := tmp_path / "home assistant").mkdir()
    with closing(open_broker(tmp_path)) as broker:
        configure(
            enrolled,
            '[door]\nname = "Gate"\nrelay_line = 3\n[home_assistant]\nallow_unlock = true\n'
            f'send_names = true\nbroker = "mqtt://127.0.0.1:{broker.port}"',
        )
        with (
            home_assistant(folder, broker.port) as (entities, press),
            live_door(enrolled),
            Site(enrolled.folder) as own,
        ):
            with closing(HomeAssistant(own.store)):
                eventually(lambda: state("sensor.gate_health") == "starting", 120)
                eventually(lambda: state("binary_sensor.gate_lockdown") == "off")
                eventually(lambda: state("binary_sensor.gate_waiting") == "off")
                eventually(lambda: state("binary_sensor.gate_door") == "unknown")
                eventually(lambda: state("button.gate_unlock") == "unknown")

                def announced():
                    enrolled.events.append("grant", "matched", enrolled.people.all()[0].id, {})
                    return entities.get("event.gate_access", {}).get("event_type") == "grant"

                eventually(announced)
                assert entities["event.gate_access"]["person"] == "Collins"
                press("button.gate_unlock")
                eventually(lambda: True in chip.changes(3))
                enrolled.set_lockdown(True)
                eventually(lambda: state("binary_sensor.gate_lockdown") == "on")
            eventually(lambda: state("sensor.gate_health") == "unavailable")
