"""The real Home Assistant, with nothing but its MQTT integration, for a test to watch and drive.

Run it with a Python that has the `homeassistant` package, giving a folder and a broker's port on
loopback. It prints each change of an entity as a JSON line, and presses each button whose entity
id it reads. It imports nothing of Nightgate's, and opens no port.
"""

import asyncio
import json
import sys
from pathlib import Path
from types import MappingProxyType
from typing import Any

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component


def show(event: Any) -> None:
    state = event.data["new_state"]
    if state:
        line = {"entity": state.entity_id, "state": state.state, **state.attributes}
        print(json.dumps(line), flush=True)


async def main(folder: str, port: int) -> None:
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    # MQTT needs the web server only to take certificates from a browser.
    hass.config.components.update(["http", "file_upload"])
    await async_setup_component(hass, "homeassistant", {})
    hass.bus.async_listen("state_changed", core.callback(show))
    await hass.async_start()
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="test",
        data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
        options={},
        source="user",
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    while entity := (await asyncio.to_thread(sys.stdin.readline)).strip():
        await hass.services.async_call("button", "press", {"entity_id": entity}, blocking=True)
    await hass.async_stop()


if __name__ == "__main__":
    Path(sys.argv[1], "configuration.yaml").touch()
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
