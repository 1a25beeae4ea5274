"""Shows every door in Home Assistant, through its own MQTT broker and its discovery."""

import json
import math
import time
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.store.door_entry import DoorEntry
from edge_runtime.store.events import DECISIONS, Event

_BIRTH = "homeassistant/status"
_PRESS = b"UNLOCK"
_POLL_SEC = 0.1
_STATE_SEC = 1
_MAX_DELAY_SEC = 2  # of a message, either way
_FRESH_SEC = 5  # an automation may open something on a grant, so none is announced late
# Home Assistant shows "None" as unknown.
_SWITCH = {True: "ON", False: "OFF", None: "None"}
_LOCKDOWN = {"on": "ON", "off": "OFF", "locking": "None", "lifting": "None"}


class HomeAssistant:
    def __init__(self, store: SiteStore) -> None:
        """`store` is this link's own to use."""
        self._store = store.acting_for("Home Assistant")
        self._config = config = store.config.home_assistant
        self._root = f"nightgate-ha/{store.id}"
        self._last_event = store.events.last_id()
        self._published: dict[str, str] = {}
        self._states_sec = -math.inf

        password = ""
        if urlsplit(config.broker).username:
            password = store.path(config.password_file).read_text("utf-8-sig").rstrip("\r\n")
        ca_file = store.path(config.ca_file) if config.ca_file else None
        topics = [_BIRTH]
        if config.allow_unlock:
            topics.append(f"{self._root}/+/unlock")
        self._gone = f"{self._root}/availability", "offline"
        self._mqtt = Mqtt.from_url(
            config.broker, password, ca_file, topics, self._gone, _MAX_DELAY_SEC
        )
        self._mqtt.start(self._published.clear, self._receive, self._tend, _POLL_SEC)

    def close(self) -> None:
        self._mqtt.close(self._gone)

    def _receive(self, message: MQTTMessage) -> None:
        if message.topic == _BIRTH:
            self._published.clear()
        # A retained command would open the door at every connection.
        elif self._config.allow_unlock and message.payload == _PRESS and not message.retain:
            self._unlock(message.topic.split("/")[-2])

    def _unlock(self, door_id: str) -> None:
        pressed_sec = time.monotonic()
        doors = self._store.doors
        door = doors.find(door_id)
        if door.settings.lockdown or doors.ask(door.id, "health")["lockdown"]:
            raise NightgateError(f"Home Assistant may not unlock {door.name} in a lockdown.")
        if time.monotonic() - pressed_sec > _MAX_DELAY_SEC:
            raise NightgateError(f"{door.name} answered too late for Home Assistant's unlock.")
        doors.unlock(door.id)

    def _tend(self) -> None:
        if self._mqtt.online and time.monotonic() - self._states_sec > _STATE_SEC:
            self._states_sec = time.monotonic()
            self._publish_doors()
        for event in self._store.events.after(self._last_event):
            self._last_event = event.id
            rehearsal = event.details.get("replay") or event.details.get("shadow")
            if abs(time.time() - event.time) < _FRESH_SEC and not rehearsal:
                self._mqtt.send_now(f"{self._root}/{event.door}/event", self._payload(event))

    def _payload(self, event: Event) -> str:
        fields = {"event_type": event.decision, "reason": event.reason}
        fields |= {"explanation": Reason(event.reason).text}
        person = self._config.send_names and self._store.people.get(event.person_id or "")
        name = person.name if person else None
        return json.dumps(fields | {"person_id": event.person_id, "person": name})

    def _publish_doors(self) -> None:
        kept = {_discovery(door): "" for door in self._store.doors.all(removed=True)}
        for door in self._store.doors.with_status():
            kept[_discovery(door)] = json.dumps(self._description(door))
            kept[f"{self._root}/{door.id}/state"] = json.dumps(_state(door))
        for topic, payload in (kept | {self._gone[0]: "online"}).items():
            if self._published.get(topic) != payload:
                self._mqtt.send(topic, payload, retain=True)
                self._published[topic] = payload

    def _description(self, door: DoorEntry) -> dict[str, Any]:
        base = f"{self._root}/{door.id}"
        parts: dict[str, dict[str, Any]] = {
            "access": {"p": "event", "state_topic": f"{base}/event", "event_types": DECISIONS},
            "door": {"p": "binary_sensor", "device_class": "door"},
            "lockdown": {"p": "binary_sensor"},
            "waiting": {"p": "binary_sensor", "device_class": "problem"},
            "health": {"p": "sensor"},
        }
        for key in ("door", "lockdown", "waiting", "health"):
            template = "{{ value_json." + key + " }}"
            parts[key] |= {"state_topic": f"{base}/state", "value_template": template}
        press = {"command_topic": f"{base}/unlock", "payload_press": _PRESS.decode()}
        parts["unlock"] = {"p": "button", **press}
        for key, part in parts.items():
            part |= {"name": key.capitalize(), "unique_id": f"nightgate-{door.id}-{key}"}
        if not self._config.allow_unlock:
            parts["unlock"] = {"p": "button"}  # a platform alone removes one that was there
        return {
            "dev": {"ids": f"nightgate-{door.id}", "name": door.name, "mf": "Nightgate"},
            "o": {"name": "Nightgate"},
            "availability_topic": self._gone[0],
            "cmps": parts,
        }


def _state(door: DoorEntry) -> dict[str, str]:
    """Only what the door has confirmed."""
    status = door.status if door.status and door.status["online"] else {}
    return {
        "health": status.get("state", "unreachable"),
        "lockdown": _LOCKDOWN[door.lockdown_state],
        "waiting": _SWITCH[bool(door.confirmation.waiting_for)],
        "door": _SWITCH[status.get("door_open")],
    }


def _discovery(door: DoorEntry) -> str:
    return f"homeassistant/device/nightgate-{door.id}/config"
