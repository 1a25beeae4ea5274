"""Tells the webhook and the metrics of each event, and logs those that are not attempts."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

from edge_runtime.access.decision import Alarm
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.site_store import SiteStore

log = logging.getLogger(__name__)


class Announcer:
    def __init__(self, store: SiteStore, stack: ExitStack, armed: bool) -> None:
        """`store` is its own. Unless `armed`, the webhook is not even opened."""
        self._store = store
        self._webhook = None
        self.metrics = None
        config = store.config
        if config.metrics.port:
            from edge_runtime.door.metrics import Metrics

            self.metrics = stack.enter_context(closing(Metrics(config.metrics)))
        if armed and config.webhook.url:
            from edge_runtime.links.webhook import Webhook

            webhook = Webhook(config.webhook, store.path(config.webhook.secret_file))
            self._webhook = stack.enter_context(closing(webhook))
        self._writer = stack.enter_context(ThreadPoolExecutor(1, "events"))

    def announce(self, event: dict[str, Any]) -> None:
        """An event that is in the log already. It returns at once."""
        if self._webhook:
            self._webhook.send(event | {"door": self._store.id})
        if self.metrics:
            self.metrics.events.labels(event["decision"], event["reason"]).inc()

    def announce_alarm(self, alarm: Alarm) -> None:
        log.warning("alarm: %s (person %s).", alarm.reason.text, alarm.person_id or "unknown")
        self.announce({"decision": "alarm", **asdict(alarm)})

    def record(self, decision: str, reason: Reason, **details: Any) -> int:
        """Writes an event to the log, or raises. It announces nothing."""
        return self._store.events.append(decision, reason.value, None, details)

    def record_later(self, decision: str, reason: Reason, **details: Any) -> None:
        """For a thread that must not wait for the disk. The event is announced too."""
        log.info("%s: %s.", decision, reason.text)
        self._writer.submit(self._record_and_announce, decision, reason, details)

    def _record_and_announce(self, decision: str, reason: Reason, details: dict[str, Any]) -> None:
        event = None
        try:
            event = self.record(decision, reason, **details)
        except NightgateError as error:
            log.error("%s", error)  # an alarm goes out even when the disk is full
        self.announce({"decision": decision, "reason": reason, "event": event, **details})
