"""The hub's side of the link: answers each door, and pushes every change as it is made."""

import itertools
import math
import os
import threading
import time
import uuid
from concurrent.futures import Future, TimeoutError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.fleet import first_format
from edge_runtime.fleet.broker import HUB_USER, BrokerCredentials
from edge_runtime.fleet.feed import START
from edge_runtime.fleet.first_format import FirstDown, FirstUp
from edge_runtime.fleet.hub_view import HubView
from edge_runtime.fleet.intake import Intake
from edge_runtime.fleet.messages import HEARTBEAT_SEC, Command, Down, Order, Up, Version
from edge_runtime.fleet.report_book import ReportBook
from edge_runtime.fleet.sealing import HubSeal, digest_of, topic
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.store import door_table
from edge_runtime.store.door_table import DoorRow

_POLL_SEC = 0.02
_TEND_EVERY_SEC = 5
_ONLINE_SEC = 3 * HEARTBEAT_SEC
_ANSWER_SEC = 3
_LINK_STATES = {
    "old_release": "It runs an older Nightgate, so it gets no changes. Upgrade it.",
    "other_recogniser": "It has another recogniser than the hub. Activate the hub's bundle there.",
    "hub_fault": "The hub cannot read its own site, so this door gets no changes.",
}


@dataclass
class _Session:
    heard: Up | FirstUp
    heard_sec: float
    connected: bool = True
    position: Version | None = None  # where our pages have taken it; None while its move is next
    state_digest: bytes = b""  # of the hub's state, as the door holds it or was last sent it
    served_on: tuple[object, ...] = ()  # all that our last message to it depended on


class Hub:
    def __init__(self, store: SiteStore) -> None:
        """`store` is this link's own to use."""
        self._store = store
        self._seal = HubSeal(store.key)
        self._view = HubView(store)
        self._intake = Intake(store, self._seal)
        self._reports = ReportBook(store.database)
        self._own_nonce = os.urandom(16)
        self._counts = itertools.count(1)
        self._sessions: dict[str, _Session] = {}
        self._reported: dict[str, Version] = {}  # the version at which each door sent its receipts
        self._answers: dict[tuple[str, str], Future[dict[str, Any]]] = {}
        self._lock = threading.RLock()  # commands come from other threads
        self._tended_sec = -math.inf
        broker = BrokerCredentials.issue(store.database, store.key, HUB_USER)
        self._mqtt = Mqtt(broker.host, broker.port, [topic("+", "up")], broker.tls())
        self._mqtt.start(self._greet, self._receive, self._tend, _POLL_SEC)

    def close(self) -> None:
        self._mqtt.close()
        with suppress(NightgateError):
            self._reports.save(at_once=True)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """For the hub's socket: every door's status, or one door's answer to a command."""
        if request["command"] == "status":
            return {door: self._status(each) for door, each in list(self._sessions.items())}
        door_id = request["door"]
        session = self._sessions.get(door_id)
        if not session or not self._online(session):
            raise NightgateError("That door is offline.")
        if isinstance(session.heard, FirstUp):
            raise NightgateError(_LINK_STATES["old_release"])
        command = Command(id=uuid.uuid4().hex, command=request["command"], author=request["author"])
        future = self._answers[door_id, command.id] = Future()
        try:
            with self._lock:
                self._send(door_id, command=command)
            return future.result(_ANSWER_SEC)
        except TimeoutError as error:
            raise NightgateError("That door did not answer.") from error
        finally:
            self._answers.pop((door_id, command.id), None)

    def _online(self, session: _Session) -> bool:
        recent = time.monotonic() - session.heard_sec < _ONLINE_SEC
        return self._mqtt.online and session.connected and recent

    def _status(self, session: _Session) -> dict[str, Any]:
        heard = session.heard
        head = self._view.feed.head
        status = heard.health.model_dump()
        if state := self._link_state(heard):
            status.update(state=state, text=_LINK_STATES[state], faults=[state, *status["faults"]])
        return status | {
            "online": self._online(session),
            "silent_sec": round(time.monotonic() - session.heard_sec, 1),
            "changes_behind": abs(head.sequence - heard.version.sequence),
            "unsent_events": heard.unsent_events,
        }

    def _link_state(self, heard: Up | FirstUp) -> str | None:
        if isinstance(heard, FirstUp):
            return "old_release"
        if not self._view.people_read:
            return "hub_fault"
        return "other_recogniser" if heard.health.space != self._view.feed.head.space else None

    def _greet(self) -> None:
        """Has every door speak now, and not at its next heartbeat."""
        for door in door_table.rows(self._store.database):
            self._mqtt.send(topic(door.id, "down"), b"")

    def _tend(self) -> None:
        with self._lock:
            self._push()
        self._reports.save()
        if time.monotonic() - self._tended_sec > _TEND_EVERY_SEC:  # it may have no door running
            self._tended_sec = time.monotonic()
            self._store.tend()

    def _push(self, own_write: bool = False) -> None:
        """Serves each door for which something has changed, a failure to read the site included."""
        try:
            self._view.refresh(own_write)
        finally:
            for door_id, session in self._sessions.items():
                if door := self._view.doors.get(door_id):
                    situation = self._situation(door)
                    if situation != session.served_on:
                        self._serve(door, session)
                    session.served_on = situation  # the same objects are quickest to compare

    def _situation(self, door: DoorRow) -> tuple[object, ...]:
        view = self._view
        people = view.feed.head, view.last_change_time, view.may_serve(door)
        return *people, door.membership, view.policies.get(door.id), view.sealed_state

    def _receive(self, wire: MQTTMessage) -> None:
        door_id = wire.topic.split("/")[1]
        if not wire.payload:  # its farewell, or its will from the broker
            if door_id in self._sessions:
                self._sessions[door_id].connected = False
            return
        try:
            heard = self._seal.open(door_id, bytes(wire.payload))
        except ValueError as error:
            raise NightgateError(f"Door {door_id} speaks a later format. Upgrade here.") from error
        with self._lock:
            if isinstance(heard, FirstUp):
                self._sessions[door_id] = _Session(heard, time.monotonic())
            elif heard and heard.session != self._own_nonce:
                # It may be a recording, and it lacks what the door knows of this hub's past.
                reply = Down(nonce=heard.nonce, count=next(self._counts), session=self._own_nonce)
                self._publish(door_id, reply)
            elif heard:
                self._take_in(door_id, heard)

    def _take_in(self, door_id: str, heard: Up) -> None:
        """The door is answered by the next `_push`, and only if all that it said was stored."""
        if heard.answer and (future := self._answers.pop((door_id, heard.answer[0]), None)):
            future.set_result(heard.answer[1])
        recovered = self._intake.take(door_id, heard)
        if heard.receipts is not None:
            self._reported[door_id] = heard.version
        self._reports.note_heard(door_id, heard)
        digest = heard.hub_state_digest if heard.hub_state is None else b""
        self._sessions[door_id] = _Session(heard, time.monotonic(), True, heard.version, digest)
        self._push(own_write=recovered)

    def _serve(self, door: DoorRow, session: _Session) -> None:
        if isinstance(session.heard, FirstUp):
            self._stop_if_behind(door, session.heard)
            return
        position = session.position
        order = self._order_for(door, session)
        page = b""
        if order in ("report", "forget"):
            session.position = None
        elif not order and position and self._view.may_serve(door):
            page, reached, last = self._view.feed.page(position)
            session.position = reached if last else None
            if last:
                self._reports.note_renewed(door.id)
        if order == "forget":
            self._reported[door.id] = START

        hub_state = None
        if order != "leave" and session.state_digest != digest_of(self._view.sealed_state):
            hub_state = self._view.sealed_state
            session.state_digest = digest_of(hub_state)
        stored = door_table.last_event(self._store.database, door.id)
        policy = None if order == "leave" else self._view.policies.get(door.id)
        self._send(
            door.id,
            page,
            order=order,
            policy=policy,
            stored=stored,
            hub_state=hub_state,
            local_lockdown=self._reports.lost_lockdown(door.id, session.heard),
        )

    def _order_for(self, door: DoorRow, session: _Session) -> Order | None:
        view = self._view
        position = session.position
        if door.membership == "removed":
            return "leave"
        if position is None:
            return None
        if door.membership in ("new", "awaited"):
            return "report"
        if not view.people_read:
            return "suspend" if view.last_change_time > position.time else None
        known = view.feed.knows(position)
        if not (known and position.sequence) and self._reported.get(door.id) != position:
            return "report"
        if not view.may_serve(door):
            return "suspend" if view.last_change_time > position.time else None
        return None if known else "forget"

    def _stop_if_behind(self, door: DoorRow, heard: FirstUp) -> None:
        """Until then it decides on the lease that it has."""
        view = self._view
        in_step = view.may_serve(door) and heard.version == view.feed.head
        if door.membership == "removed" and heard.settings:
            self._publish(door.id, first_format.remove(heard, next(self._counts)))
        elif not heard.version.sequence:  # it holds nobody
            self._reports.note_stopped(door.id)
        elif not (in_step and heard.holds(view.policies[door.id])):
            self._publish(door.id, first_format.stop(heard, next(self._counts), door.last_event))

    def _send(self, door_id: str, page: bytes = b"", **fields: Any) -> None:
        nonce = self._sessions[door_id].heard.nonce
        message = Down(nonce=nonce, count=next(self._counts), session=self._own_nonce, **fields)
        self._publish(door_id, message, page)

    def _publish(self, door_id: str, message: Down | FirstDown, page: bytes = b"") -> None:
        self._mqtt.send(topic(door_id, "down"), self._seal.seal(door_id, message, page))
