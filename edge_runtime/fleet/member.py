"""A door's side of the link: keeps its people in step with the hub, and sends its events on."""

import math
import os
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.fleet.membership import credential_of
from edge_runtime.fleet.messages import (
    BATCH_EVENTS,
    HEARTBEAT_SEC,
    REMOTE_COMMANDS,
    Command,
    Down,
    Events,
    Page,
    Up,
)
from edge_runtime.fleet.replica import Replica
from edge_runtime.fleet.sealing import DoorSeal, topic
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.store import lease
from edge_runtime.store.lease import uptime_sec
from edge_runtime.store.terms import Mark

_POLL_SEC = 0.2
_NONCE_SEC = 60  # a hub with many doors to fill may be slow to answer
_COMMAND_SEC = HEARTBEAT_SEC + 1  # the most that a broker could hold an unlock back
_CONFIRM_EVERY_SEC = 60  # each time costs the flash a write


class Member:
    def __init__(
        self, store: SiteStore, control_handler: Callable[[dict[str, Any]], dict[str, Any]]
    ) -> None:
        """`store` is this link's own to use. `control_handler` is the control socket's."""
        credential = credential_of(store)
        self._store, self._control_handler, self._door = store, control_handler, credential.door
        self._replica = Replica(store)
        self._seal = DoorSeal(credential.door, credential.secret, credential.hub)
        self._asked: dict[bytes, tuple[float, int]] = {}  # by nonce: when, and the last count
        self._asked_sec = self._confirmed_sec = -math.inf
        self._session, self._waiting = b"", False
        self._stored: Mark | None = None
        way = credential.broker
        self._mqtt = Mqtt(way.host, way.port, [topic(self._door, "down")], way.tls())
        self._mqtt.start(self._ask, self._receive, self._tend, _POLL_SEC)

    def close(self) -> None:
        self._mqtt.close()

    def _tend(self) -> None:
        due = uptime_sec() - self._asked_sec > HEARTBEAT_SEC
        if self._mqtt.online and (due or (not self._waiting and self._unsent(1))):
            self._ask()

    def _ask(self, **extras: Any) -> None:
        nonce, now = os.urandom(16), uptime_sec()
        self._asked = {key: x for key, x in self._asked.items() if now - x[0] < _NONCE_SEC}
        self._asked[nonce], self._asked_sec, self._waiting = (now, 0), now, True
        terms, last = lease.terms(self._store.database), self._store.events.own_last()
        events = self._unsent(BATCH_EVENTS)
        sent = events.through if events else self._stored
        message = Up(
            nonce=nonce,
            session=self._session,
            version=self._replica.version,
            settings=terms.settings if terms else None,
            health=self._control_handler({"command": "health"}),  # type: ignore[arg-type]
            unsent_events=max(last.sequence - sent.sequence, 0) if last and sent else 0,
            events=events,
            **extras,
        )
        self._mqtt.send(topic(self._door, "up"), self._seal.seal(message))

    def _unsent(self, limit: int) -> Events | None:
        if (stored := self._stored) is None:
            return None
        events = self._store.events.own_from(stored.sequence, limit + 1)
        if events and (events[0].sequence, events[0].time) == (stored.sequence, stored.time):
            del events[0]
        elif stored.sequence:  # this log was restored or pruned; the hub skips what it has
            events = self._store.events.own_from(0, limit)
        if not (events := events[:limit]):
            return None
        entries: Any = [(x.time, x.decision, x.reason, x.person_id, x.details) for x in events]
        through = Mark(sequence=events[-1].sequence, time=events[-1].time)
        return Events(after=stored, through=through, entries=entries)

    def _receive(self, wire: MQTTMessage) -> None:
        if not wire.payload:  # the hub has started, and knows no nonce of ours
            self._ask()
            return
        try:
            opened = self._seal.open(bytes(wire.payload))
        except ValueError as error:
            raise NightgateError("The hub speaks a later format. Upgrade Nightgate.") from error
        if opened and (asked_sec := self._admit(opened[0])) is not None:
            self._obey(*opened, asked_sec)

    def _admit(self, message: Down) -> float | None:
        """When its nonce was made. None for a message that is old, or was heard before."""
        asked_sec, count = self._asked.get(message.nonce, (-math.inf, 0))
        if message.count <= count or uptime_sec() - asked_sec > _NONCE_SEC:
            return None
        self._asked = {key: x for key, x in self._asked.items() if x[0] > asked_sec}
        self._waiting = bool(self._asked)
        self._asked[message.nonce] = asked_sec, message.count
        return asked_sec

    def _obey(self, message: Down, page: Page | None, asked_sec: float) -> None:
        database, replica, terms = self._store.database, self._replica, message.terms
        new_session, self._session = self._session != message.session, message.session
        self._stored = message.stored if terms else None
        if not terms:
            if lease.terms(database):
                replica.forget(removed=True)
                replica.wipe_journal()
            return
        # A restored hub's settings are older than ours. It takes ours when we next ask.
        own = lease.terms(database)
        if terms != own and (not own or terms.settings.changed >= own.settings.changed):
            database.set_fact(lease.TERMS_FACT, terms.model_dump())

        behind = bool(page and not self._take(page, asked_sec))
        if message.order == "forget":
            replica.forget(removed=False)
            replica.wipe_journal()
        if message.order == "report":
            self._ask(receipts=replica.receipts())
        elif message.command:
            self._ask(answer=(message.command.id, self._carry_out(message.command, asked_sec)))
        elif message.order or ((behind or new_session or terms != own) and not self._waiting):
            self._ask()

    def _take(self, page: Page, asked_sec: float) -> bool:
        """False if the hub should hear from us: to send more, or to learn our new version."""
        database, replica = self._store.database, self._replica
        if page.base != replica.version:
            return False
        changed = page.version != page.base
        due = asked_sec - self._confirmed_sec > _CONFIRM_EVERY_SEC
        if changed or due or not database.fact(lease.CONFIRMED_FACT):
            with database.transaction():
                replica.apply(page)
                if page.last:
                    lease.confirm(database, asked_sec)
            self._confirmed_sec = asked_sec
        if any(receipt.deleted for receipt, _ in page.people):
            replica.wipe_journal()
        return not changed

    def _carry_out(self, command: Command, asked_sec: float) -> dict[str, Any]:
        if uptime_sec() - asked_sec > _COMMAND_SEC or command.command not in REMOTE_COMMANDS:
            return {"error": "The command came too late, or is not one that a hub may give."}
        try:
            return self._control_handler({"command": command.command, "author": command.author})
        except NightgateError as error:
            return {"error": str(error)}
