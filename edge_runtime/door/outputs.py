"""Everything that a decision sets in motion."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

from edge_runtime.access.cards import card_bits
from edge_runtime.access.decision import Decision
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.hardware.lock import Lock
from edge_runtime.links.webhook import Webhook

log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, store: SiteStore, stack: ExitStack, armed: bool) -> None:
        """Unless `armed`, nothing but the metrics is even opened. `stack` closes what is."""
        self._store, config = store, store.config
        self._armed = armed
        self.lock, self.panel, self._webhook, self.metrics = None, None, None, None
        if config.metrics.port:
            from edge_runtime.door.metrics import Metrics

            self.metrics = stack.enter_context(closing(Metrics(config.metrics)))
        if armed and config.webhook.url:
            webhook = Webhook(config.webhook.url, store.path(config.webhook.secret_file))
            self._webhook = stack.enter_context(closing(webhook))
        if armed and config.osdp.device:
            from edge_runtime.links.osdp_reader import OsdpReader

            panel = OsdpReader(config.osdp, store.path(config.osdp.key_file))
            self.panel = stack.enter_context(closing(panel))
        if armed and Lock.wanted(config.door):
            scribe = stack.enter_context(ThreadPoolExecutor(1))  # the lock's thread must not wait

            def report(decision: str, reason: Reason) -> None:
                scribe.submit(self._record_or_warn, decision, reason)

            self.lock = stack.enter_context(closing(Lock(config.door, report)))

    @property
    def door_open(self) -> bool | None:
        return (
            self.lock.is_open if self.lock and self._store.config.door.contact_line >= 0 else None
        )

    def faults(self) -> Iterator[str]:
        if self.panel and not self.panel.online:
            yield "panel_away"

    def check(self) -> None:
        if self.lock:
            self.lock.check()

    def act(self, made: Decision, done: Callable[[bool], None]) -> None:
        """The relay first. Whatever may be slow runs in its own thread."""
        if self.lock:
            if made.granted:
                self.lock.unlock()
            self.lock.signal(made.decision)
        if self.panel and made.granted:
            person = self._store.people.get(made.person_id or "")
            if bits := person and card_bits(person.profile, self._store.config.osdp):
                self.panel.present(bits)
        done(self._armed and made.granted)
        self._announce(asdict(made))

    def unlock(self, author: str, deadline: float) -> None:
        """On an operator's word, whatever the policy."""
        if not self.lock or self._store.config.door.relay_line < 0:
            raise NightgateError("This door drives no relay.")
        if time.monotonic() > deadline:
            raise NightgateError("The unlock came too late, and was dropped.")
        self._record("unlock", Reason.OPERATOR, author=author)
        self.lock.unlock()

    def _record(self, decision: str, reason: Reason, **details: Any) -> None:
        event = self._store.events.append(decision, reason.value, None, details)
        self._announce({"decision": decision, "reason": reason, "event": event, **details})

    def _record_or_warn(self, decision: str, reason: Reason) -> None:
        log.info("%s: %s.", decision, reason.text)
        try:
            self._record(decision, reason)
        except NightgateError as error:
            log.error("%s", error)
            self._announce({"decision": decision, "reason": reason, "event": None})

    def _announce(self, event: dict[str, Any]) -> None:
        if self._webhook:
            self._webhook.send(event | {"door": self._store.id})
        if self.metrics:
            self.metrics.events.labels(event["decision"], event["reason"]).inc()
