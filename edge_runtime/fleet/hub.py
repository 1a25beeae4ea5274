"""The hub's side of the link: answers each door, and pushes every change as it is made."""

import itertools
import math
import os
import threading
import time
import uuid
from concurrent.futures import Future, TimeoutError
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import CONFIG
from edge_runtime.fleet.broker import HUB_USER, BrokerCredentials
from edge_runtime.fleet.feed import Feed
from edge_runtime.fleet.messages import HEARTBEAT_SEC, Command, Down, Up, Version
from edge_runtime.fleet.recovery import recover
from edge_runtime.fleet.sealing import HubSeal, topic
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.settings.file import read_config
from edge_runtime.store.doors import DoorEntry, other_doors
from edge_runtime.store.terms import Terms

_POLL_SEC, _EXPIRE_EVERY_SEC = 0.02, 3600
_ONLINE_SEC, _ANSWER_SEC = 3 * HEARTBEAT_SEC, 3


@dataclass
class _Session:
    heard: Up
    heard_sec: float
    version: Version | None = None  # where our pages have taken it, once it has the last one
    terms: Terms | None = None  # as last sent


class Hub:
    def __init__(self, store: SiteStore) -> None:
        """`store` is this link's own to use."""
        self._store, self._database = store, store.database
        self._seal, self._feed = HubSeal(store.key), Feed(store)
        self._own_nonce, self._counts = os.urandom(16), itertools.count(1)
        self._doors: dict[str, DoorEntry] = {}
        self._sessions: dict[str, _Session] = {}
        self._answers: dict[tuple[str, str], Future[dict[str, Any]]] = {}
        self._lock = threading.RLock()  # commands come from other threads
        self._seen: tuple[int, int] | None = None
        self._config, self._expired_sec = store.config, -math.inf
        way = BrokerCredentials.issue(self._database, store.key, HUB_USER)
        self._mqtt = Mqtt(way.host, way.port, [topic("+", "up")], way.tls())
        self._mqtt.start(self._greet, self._receive, self._push, _POLL_SEC)

    def close(self) -> None:
        self._mqtt.close()

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """For the hub's socket: every door's status, or one door's answer to a command."""
        if request["command"] == "status":
            return {door: self._status(each) for door, each in list(self._sessions.items())}
        door = request["door"]
        command = Command(id=uuid.uuid4().hex, command=request["command"], author=request["author"])
        if door not in self._sessions or not self._status(self._sessions[door])["online"]:
            raise NightgateError("That door is offline.")
        future = self._answers[door, command.id] = Future()
        try:
            with self._lock:
                self._send(self._doors[door], command=command)
            return future.result(_ANSWER_SEC)
        except TimeoutError as error:
            raise NightgateError("That door did not answer.") from error
        finally:
            self._answers.pop((door, command.id), None)

    def _status(self, session: _Session) -> dict[str, Any]:
        heard, head, silent_sec = (
            session.heard,
            self._feed.head,
            time.monotonic() - session.heard_sec,
        )
        status = heard.health.model_dump()
        if heard.health.space != head.space:
            status["state"] = "other_recogniser"
        return status | {
            "online": self._mqtt.online and silent_sec < _ONLINE_SEC,
            "silent_sec": round(silent_sec, 1),
            "changes_behind": abs(head.sequence - heard.version.sequence),
            "unsent_events": heard.unsent_events,
        }

    def _greet(self) -> None:
        self._push()
        for door in self._doors:
            self._mqtt.send(topic(door, "down"), b"")

    def _push(self) -> None:
        # That number moves when another connection commits. site.toml is read once a second.
        seen = self._database.execute("PRAGMA data_version")[0][0], int(time.monotonic())
        if seen == self._seen:
            return
        if time.monotonic() - self._expired_sec > _EXPIRE_EVERY_SEC:  # it may have no door running
            self._expired_sec = time.monotonic()
            self._store.expire_events()
        with self._lock:
            self._seen = seen
            self._feed.refresh()
            self._doors = {door.id: door for door in other_doors(self._database)}
            try:
                self._config = read_config(self._store.folder / CONFIG)
            finally:  # a slip in that file must not hold a revocation back
                for door_id, session in self._sessions.items():
                    door, version = self._doors[door_id], session.version
                    if version and version.sequence != self._feed.head.sequence:
                        self._serve(door, version)
                    elif self._terms(door) != session.terms:
                        self._send(door)

    def _receive(self, wire: MQTTMessage) -> None:
        door_id = wire.topic.split("/")[1]
        if door_id not in self._doors:
            self._push()
        try:
            heard = (
                self._seal.open(door_id, bytes(wire.payload)) if door_id in self._doors else None
            )
        except ValueError as error:
            raise NightgateError(f"Door {door_id} speaks a later format. Upgrade here.") from error
        if heard is None:
            return
        if heard.answer and (future := self._answers.pop((door_id, heard.answer[0]), None)):
            future.set_result(heard.answer[1])
        with self._lock:
            self._sessions[door_id] = _Session(heard, time.monotonic())
            self._take_in(self._doors[door_id], heard)
            if heard.receipts is None:
                self._serve(self._doors[door_id], heard.version)
            else:
                self._send(self._doors[door_id], order="forget")

    def _take_in(self, door: DoorEntry, heard: Up) -> None:
        """Its events, and whatever it knows that a restore has lost here."""
        if door.standing == "removed":
            return
        changes: dict[str, Any] = {}
        if heard.settings and heard.settings.changed > door.settings.changed:
            changes["settings"] = heard.settings.model_dump_json()
        reported = heard.receipts is not None or self._feed.knows(heard.version)
        joins = door.standing != "joined" and not self._withheld(door)
        if joins and reported and heard.session == self._own_nonce:
            changes["standing"] = "joined"
        events = heard.events if heard.events and heard.events.after == door.stored else None
        if events:
            changes |= {
                "event_sequence": events.through.sequence,
                "event_time": events.through.time,
            }
        if not (changes or heard.receipts):
            return
        with self._database.transaction():
            recover(self._store.acting_for(f"recovery from {door.name}"), heard.receipts or [])
            if events:
                entries = [(x[0], x[1], x[2].value, x[3], x[4]) for x in events.entries]
                self._store.events.receive(door.id, entries)
            # An operator's change since the last look comes first.
            [now] = other_doors(self._database, door.id)
            if now.settings != door.settings:
                changes.pop("settings", None)
            for column, value in changes.items() if now.standing != "removed" else ():
                query = f"UPDATE doors SET {column} = ? WHERE id = ?"
                self._database.execute(query, (value, door.id))
        [self._doors[door.id]] = other_doors(self._database, door.id)
        if heard.receipts:
            self._seen = None

    def _withheld(self, door: DoorEntry) -> bool:
        """A new door gets nobody while another may still report a revocation."""
        return door.standing == "new" and any(x.standing == "awaited" for x in self._doors.values())

    def _serve(self, door: DoorEntry, version: Version) -> None:
        session = self._sessions[door.id]
        session.version = None
        if door.standing == "removed" or self._withheld(door):
            self._send(door)
        elif not self._feed.knows(version):
            self._send(door, order="report")
        else:
            page, reached, last = self._feed.page(version)
            session.version = reached if last else None
            self._send(door, page)

    def _terms(self, door: DoorEntry) -> Terms | None:
        if door.standing == "removed":
            return None
        zone, hours = self._config.policy.time_zone, self._config.fleet.max_offline_hours
        return Terms(settings=door.settings, time_zone=zone, max_offline_hours=hours)

    def _send(self, door: DoorEntry, page: bytes = b"", **extras: Any) -> None:
        session = self._sessions[door.id]
        session.terms = self._terms(door)
        assert door.stored
        message = Down(
            nonce=session.heard.nonce,
            count=next(self._counts),
            session=self._own_nonce,
            terms=session.terms,
            stored=door.stored,
            **extras,
        )
        self._mqtt.send(topic(door.id, "down"), self._seal.seal(door.id, message, page))
