"""A door's side of the link: keeps its people in step with the hub, and sends its events on."""

import logging
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.fleet import membership
from edge_runtime.fleet.messages import (
    BATCH_EVENTS,
    BATCH_VIEWS,
    HEARTBEAT_SEC,
    REMOTE_COMMANDS,
    Command,
    Down,
    Health,
    Page,
    Up,
)
from edge_runtime.fleet.outbox import Outbox
from edge_runtime.fleet.replica import Replica
from edge_runtime.fleet.sealing import DoorSeal, digest_of, topic
from edge_runtime.gallery.learning.views import OfferedView
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.settings.schema import Config
from edge_runtime.store import lease, lockdown
from edge_runtime.store.door_settings import Demands
from edge_runtime.store.lease import uptime_sec

log = logging.getLogger(__name__)

_POLL_SEC = 0.2
_NONCE_SEC = 60  # a hub with many doors to fill may be slow to answer
_COMMAND_SEC = HEARTBEAT_SEC + 1  # the most that a broker could hold an unlock back
_RENEW_EVERY_SEC = 60  # each time costs the flash a write
_REMOVED = "The hub has removed this door. It admits nobody until it joins a hub again."


@dataclass
class _Question:
    asked_sec: float
    last_count: int = 0  # of the hub's messages under its nonce


class Member:
    def __init__(
        self,
        store: SiteStore,
        control_handler: Callable[[dict[str, Any]], dict[str, Any]],
        take_views: Callable[[], list[OfferedView]] = list,
        config_in_force: Callable[[], Config] | None = None,
    ) -> None:
        """`store` is this link's own to use. `control_handler` is the control socket's.

        `config_in_force` is for a door that reloads its settings, after which `store` has old ones.
        """
        self._store = store
        self._database = store.database
        self._control_handler = control_handler
        self._take_views = take_views
        self._config_in_force = config_in_force or (lambda: store.config)
        self._replica = Replica(store)
        self._outbox = Outbox(store.events)
        self._questions: dict[bytes, _Question] = {}  # by nonce
        self._asked_sec = -math.inf
        self._renewed_sec = -math.inf
        self._session = b""
        self._waiting = False  # for an answer to our last question
        self._has_news = False  # that the hub should hear before the next heartbeat
        self._owes_hub_state = True

        credential = membership.credential_of(store)
        self._removed = credential is None
        self._mqtt: Mqtt | None = None
        if credential is None:
            log.warning(_REMOVED)
            return
        self._name = credential.name
        self._up = topic(credential.door, "up")
        self._seal = DoorSeal(credential.door, credential.secret, credential.hub)
        broker = credential.broker
        topics = [topic(credential.door, "down")]
        self._mqtt = Mqtt(
            broker.host, broker.port, topics, broker.tls(), will=(self._up, ""), retain_will=False
        )
        self._mqtt.start(self._ask, self._receive, self._tend, _POLL_SEC)

    def close(self) -> None:
        if self._mqtt:
            self._mqtt.close(farewell=(self._up, ""))

    def _tend(self) -> None:
        if not (self._mqtt and self._mqtt.online):
            return
        heartbeat_due = uptime_sec() - self._asked_sec > HEARTBEAT_SEC
        if heartbeat_due or (not self._waiting and (self._has_news or self._outbox.batch(1))):
            self._ask()

    def _ask(self, **extras: Any) -> None:
        if self._removed or not self._mqtt:
            return
        now = uptime_sec()
        self._drop_questions(before_sec=now - _NONCE_SEC)
        nonce = os.urandom(16)
        self._questions[nonce] = _Question(now)
        self._asked_sec = now
        self._waiting = True
        self._has_news = False

        policy = lease.hub_policy(self._database)
        hub_state = self._replica.hub_state
        events = self._outbox.batch(BATCH_EVENTS)
        message = Up(
            nonce=nonce,
            session=self._session,
            name=self._name,
            former_ids=membership.former_ids(self._store),
            version=self._replica.version,
            policy=policy.revision if policy else None,
            holds_lease=self._holds_lease(),
            local_lockdown=lockdown.local(self._database),
            demands=Demands.of(self._config_in_force()),
            hub_state_digest=digest_of(hub_state),
            hub_state=hub_state if self._owes_hub_state else None,
            health=Health(**self._control_handler({"command": "health"})),
            unsent_events=self._outbox.count_after(events),
            events=events,
            views=[] if self._owes_hub_state else self._take_views()[:BATCH_VIEWS],
            **extras,
        )
        self._mqtt.send(self._up, self._seal.seal(message))

    def _receive(self, wire: MQTTMessage) -> None:
        if not wire.payload:  # the hub has started, and knows no nonce of ours
            self._ask()
            return
        try:
            opened = self._seal.open(bytes(wire.payload))
        except ValueError as error:
            raise NightgateError("The hub speaks a later format. Upgrade Nightgate.") from error
        if opened and not self._removed and (question := self._answered_by(opened[0])):
            self._obey(*opened, question.asked_sec)

    def _answered_by(self, message: Down) -> _Question | None:
        """None for a message that is old, or was heard before."""
        self._drop_questions(before_sec=uptime_sec() - _NONCE_SEC)
        question = self._questions.get(message.nonce)
        if not question or message.count <= question.last_count:
            return None
        question.last_count = message.count
        self._drop_questions(before_sec=question.asked_sec)
        self._waiting = len(self._questions) > 1
        return question

    def _drop_questions(self, before_sec: float) -> None:
        self._questions = {
            nonce: question
            for nonce, question in self._questions.items()
            if question.asked_sec >= before_sec
        }

    def _obey(self, message: Down, page: Page | None, asked_sec: float) -> None:
        if message.order == "leave":
            self._leave()
            return
        if message.session != self._session:
            self._session = message.session
            self._owes_hub_state = True
            self._outbox.stored = None
            self._has_news = True
        if message.policy and message.policy != lease.hub_policy(self._database):
            self._replica.set_policy(message.policy)
            self._has_news = True
        if message.local_lockdown:  # before the page, which renews the lease
            self._replica.take_back_lockdown(message.local_lockdown)
            self._has_news = True
        if page:
            self._apply(page, asked_sec)
        if message.stored:
            self._outbox.stored = message.stored
        if message.hub_state:
            self._replica.keep_hub_state(message.hub_state)
            self._owes_hub_state = False

        if message.order == "report":
            self._ask(receipts=self._replica.receipts())
        elif message.order == "forget":
            self._replica.forget_people()
            self._database.wipe_journal()
            self._has_news = True
        elif message.order == "suspend" and self._holds_lease():
            lease.end(self._database)
            self._has_news = True
        elif message.command:
            self._ask(answer=(message.command.id, self._carry_out(message.command, asked_sec)))

    def _apply(self, page: Page, asked_sec: float) -> None:
        if page.base != self._replica.version:
            self._has_news = True  # the hub does not know where we are
            return
        is_news = page.version != page.base or not self._holds_lease()
        if is_news or asked_sec - self._renewed_sec > _RENEW_EVERY_SEC:
            with self._database.transaction():
                self._replica.apply(page)
                if page.last:
                    lease.renew(self._database, asked_sec)
            self._renewed_sec = asked_sec
        if any(receipt.deleted for receipt, _ in page.people):
            self._database.wipe_journal()
        self._has_news = self._has_news or is_news

    def _leave(self) -> None:
        membership.leave(self._store.acting_for("the hub"))
        self._database.wipe_journal()
        self._ask()  # so that the hub knows that this door holds nobody
        self._removed = True
        log.warning(_REMOVED)

    def _holds_lease(self) -> bool:
        return bool(self._database.fact(lease.CONFIRMED_FACT))

    def _carry_out(self, command: Command, asked_sec: float) -> dict[str, Any]:
        if uptime_sec() - asked_sec > _COMMAND_SEC or command.command not in REMOTE_COMMANDS:
            return {"error": "The command came too late, or is not one that a hub may give."}
        try:
            return self._control_handler({"command": command.command, "author": command.author})
        except NightgateError as error:
            return {"error": str(error)}
