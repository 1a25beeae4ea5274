"""What opens the door, whether a relay, a network lock or a panel, and the signs that it gives."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial

from edge_runtime.access.cards import card_bits
from edge_runtime.access.decision import Decision
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.reasons import Reason
from edge_runtime.base.urls import masked
from edge_runtime.door.announcer import Announcer
from edge_runtime.door.readers import Readers
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.hardware.lock import Lock
from edge_runtime.hardware.signals import DENY, GRANT, Signal

log = logging.getLogger(__name__)


class Outputs:
    def __init__(
        self,
        store: SiteStore,
        announcer: Announcer,
        readers: Readers,
        stack: ExitStack,
        armed: bool,
    ) -> None:
        """Unless `armed`, none of them is even opened. `stack` closes those that are."""
        self._store = store
        self._config = config = store.config
        self._announcer = announcer
        self._readers = readers
        self._armed = armed
        self.panel = None
        self.network_lock = None
        self.lock = None
        if armed and config.osdp.device:
            from edge_runtime.links.osdp_reader import OsdpReader

            panel = OsdpReader(config.osdp, store.path(config.osdp.key_file))
            self.panel = stack.enter_context(closing(panel))
        if armed and config.door.unlock_url:
            from edge_runtime.links.network_lock import NetworkLock
            from edge_runtime.links.relays import open_relay

            relay = open_relay(config.door, store.path)
            network_lock = NetworkLock(relay, masked(config.door.unlock_url))
            self.network_lock = stack.enter_context(closing(network_lock))
        if armed and Lock.wanted(config.door):
            self.lock = stack.enter_context(closing(Lock(config.door, self._hear_from_lock)))

    @property
    def door_open(self) -> bool | None:
        """None where no contact says."""
        if self.lock and self.lock.working and self._config.door.contact_line >= 0:
            return self.lock.is_open
        return None

    @property
    def can_open(self) -> bool:
        """Whether a grant goes to anything that could open a door."""
        config = self._config
        return bool(config.door.has_lock or config.osdp.device or config.webhook.url)

    def faults(self) -> Iterator[str]:
        if self.lock and not self.lock.working:
            yield "lock_fault"
        if self.network_lock:
            yield from self.network_lock.faults()
        if self.panel and not self.panel.online:
            yield "panel_away"

    def check(self) -> None:
        """Raises if the door must lock and stop."""
        if self._store.moved():
            raise NightgateError(
                f"The site was moved or replaced while its door ran at {self._store.folder}, so "
                "the door has locked and stopped. Start it again."
            )
        if self.lock:
            self.lock.check()

    def act(self, decision: Decision, done: Callable[[bool], None]) -> None:
        """Returns at once. `done` hears whether the door was opened, perhaps in another thread."""
        if decision.granted and self._armed:
            self.check()
            opening = self._open(decision.person_id)
            opening.add_done_callback(partial(self._finish_grant, decision.event, done))
        else:
            self.signal(DENY)
            done(False)
        self._announcer.announce(asdict(decision))

    def unlock(self, author: str, deadline: float) -> None:
        """On an operator's word, whatever the policy. It waits for the lock's answer."""
        if not (self._armed and self._config.door.has_lock):
            raise NightgateError(
                "This door drives no relay. Set door.unlock_url or door.relay_line, and run the "
                "door without --shadow."
            )
        self.check()
        _require_in_time(deadline)
        event = self._announcer.record("unlock", Reason.OPERATOR, author=author)
        try:
            _require_in_time(deadline)  # the database may have kept us waiting
            opening = self._open(None)
            self._announcer.announce(
                {"decision": "unlock", "reason": Reason.OPERATOR, "event": event, "author": author}
            )
            opening.result()
        except NightgateError as error:
            self._raise_alarm(error, event)
            raise

    def signal(self, signal: Signal) -> None:
        if self.lock:
            self.lock.signal(signal)
        if self._armed:
            self._readers.signal(signal)

    def _open(self, person_id: str | None) -> Future[None]:
        opening: Future[None] = Future()
        try:
            if self.lock:
                self.lock.unlock()
            if self.network_lock:
                return self.network_lock.unlock()
            if self.panel:
                self.panel.present(self._card_bits_of(person_id))
            opening.set_result(None)
        except NightgateError as error:
            opening.set_exception(error)
        return opening

    def _card_bits_of(self, person_id: str | None) -> str:
        person = self._store.people.get(person_id or "")
        bits = card_bits(person.profile, self._config.osdp) if person else None
        if bits is None:
            raise NightgateError("The person has no card any more, so the panel got none.")
        return bits

    def _finish_grant(
        self, event: int, done: Callable[[bool], None], opening: Future[None]
    ) -> None:
        opened = self._confirmed(event, opening)
        self.signal(GRANT if opened else DENY)
        done(opened and self.can_open)

    def _confirmed(self, event: int | None, opening: Future[None]) -> bool:
        if error := opening.exception():
            self._raise_alarm(error, event)
        return error is None

    def _raise_alarm(self, error: BaseException, event: int | None) -> None:
        log.error("%s", error)
        self._announcer.record_later("alarm", Reason.LOCK_FAILED, after_event=event)

    def _hear_from_lock(self, reason: Reason) -> None:
        """In the lock's thread, which has driven its own relay already."""
        if reason is not Reason.EXIT_BUTTON:
            self._announcer.record_later("alarm", reason)
            return
        opening = self.network_lock.unlock() if self.network_lock else None
        self._announcer.record_later("unlock", reason)
        if opening:
            opening.add_done_callback(partial(self._confirmed, None))


def _require_in_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise NightgateError("The unlock reached the door too late, and was dropped.")
