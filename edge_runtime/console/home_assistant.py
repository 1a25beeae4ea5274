"""Shows every door in Home Assistant, through its own MQTT broker and its discovery."""

import json
import math
import ssl
import time
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.store.doors import DoorEntry
from edge_runtime.store.events import DECISIONS, Event

_BIRTH, _PRESS = "homeassistant/status", b"UNLOCK"
_POLL_SEC, _STATE_SEC = 0.1, 1
_FRESH_SEC = 5  # an automation may open something on a grant, so none is announced late


class HomeAssistant:
    def __init__(self, store: SiteStore) -> None:
        """`store` is this link's own to use."""
        self._store, self._config = store.acting_for("Home Assistant"), store.config.home_assistant
        self._root = f"nightgate-ha/{store.id}"
        self._last_event = store.events.last_id()
        self._published: dict[str, str] = {}
        self._states_sec = -math.inf

        url, tls, login = urlsplit(self._config.broker), None, None
        if url.scheme == "mqtts":
            ca_file = store.path(self._config.ca_file) if self._config.ca_file else None
            tls = ssl.create_default_context(cafile=ca_file)
        if url.username:
            password = store.path(self._config.password_file).read_text("utf-8-sig").rstrip("\r\n")
            login = unquote(url.username), password
        topics = [_BIRTH, *[f"{self._root}/+/unlock"] * self._config.allow_unlock]
        self._gone = f"{self._root}/availability", "offline"
        port = url.port or (8883 if tls else 1883)
        self._mqtt = Mqtt(url.hostname or "", port, topics, tls, login, self._gone)
        self._mqtt.start(self._published.clear, self._receive, self._tend, _POLL_SEC)

    def close(self) -> None:
        self._mqtt.close(self._gone)

    def _receive(self, message: MQTTMessage) -> None:
        if message.topic == _BIRTH:
            self._published.clear()
        # A retained command would open the door at every connection.
        elif self._config.allow_unlock and message.payload == _PRESS and not message.retain:
            door = self._store.doors.find(message.topic.split("/")[-2])
            if door.settings.lockdown or self._store.doors.ask(door.id, "health")["lockdown"]:
                raise NightgateError(f"Home Assistant may not unlock {door.name} in a lockdown.")
            self._store.doors.unlock(door.id)

    def _tend(self) -> None:
        if self._mqtt.online and time.monotonic() - self._states_sec > _STATE_SEC:
            self._states_sec = time.monotonic()
            self._publish_doors()
        for event in self._store.events.after(self._last_event):
            self._last_event = event.id
            rehearsal = event.details.get("replay") or event.details.get("shadow")
            if abs(time.time() - event.time) < _FRESH_SEC and not rehearsal:
                self._mqtt.send(f"{self._root}/{event.door}/event", self._payload(event))

    def _payload(self, event: Event) -> str:
        fields = {"event_type": event.decision, "reason": event.reason}
        fields |= {"explanation": Reason(event.reason).text}
        person = self._config.send_names and self._store.people.get(event.person_id or "")
        name = person.name if person else None
        return json.dumps(fields | {"person_id": event.person_id, "person": name})

    def _publish_doors(self) -> None:
        kept = {_discovery(door): "" for door in self._store.doors.all(removed=True)}
        for door in self._store.doors.with_status():
            status = door.status if door.status and door.status["online"] else {}
            state = {
                "health": status.get("state", "unreachable"),
                "lockdown": "ON" if status.get("lockdown", door.settings.lockdown) else "OFF",
                "door": {True: "ON", False: "OFF", None: "None"}[status.get("door_open")],
            }
            kept[_discovery(door)] = json.dumps(self._description(door))
            kept[f"{self._root}/{door.id}/state"] = json.dumps(state)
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
            "health": {"p": "sensor"},
        }
        for key in ("door", "lockdown", "health"):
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


def _discovery(door: DoorEntry) -> str:
    return f"homeassistant/device/nightgate-{door.id}/config"
