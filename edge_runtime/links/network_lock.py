"""A lock on the network: sends its commands from threads of its own, and watches its health."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from edge_runtime.base.errors import NightgateError
from edge_runtime.links.http import Unreachable
from edge_runtime.links.relays import DELIVER_WITHIN_SEC, Relay

log = logging.getLogger(__name__)

CHECK_EVERY_SEC = 5.0
_CHECK_AGAIN_SEC = 1.0  # while it is away
_SENDERS = 4  # so that a command that hangs does not hold the next one up


class NetworkLock:
    def __init__(self, relay: Relay, name: str) -> None:
        """`name` is for the log, so it must hold no secret."""
        self._relay = relay
        self._name = name
        self._absence: str | None = "it has not been checked yet"
        self._command_failed = False
        self._senders = ThreadPoolExecutor(_SENDERS, "unlock")
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="network lock", daemon=True)
        self._watcher.start()

    def unlock(self) -> Future[None]:
        """Returns at once. The command is tried once, now, and the future holds any failure."""
        return self._senders.submit(self._send, time.monotonic())

    def faults(self) -> Iterator[str]:
        if self._absence:
            yield "lock_away"
        if self._command_failed:
            yield "unlock_failed"

    def close(self) -> None:
        self._stop.set()
        self._senders.shutdown()
        self._relay.close()

    def _send(self, asked_sec: float) -> None:
        try:
            self._relay.unlock(asked_sec + DELIVER_WITHIN_SEC)
        except Unreachable as error:
            self._absence = str(error)
            raise NightgateError(f"The lock {self._name} got no unlock: {error}.") from None
        except NightgateError as error:
            # No check can show that this is mended, so it stands until a command succeeds.
            self._command_failed = True
            raise NightgateError(
                f"The lock {self._name} did not confirm an unlock: {error}."
            ) from None
        self._absence = None
        self._command_failed = False
        spent_ms = 1000 * (time.monotonic() - asked_sec)
        log.info("The lock %s confirmed an unlock in %.0f ms.", self._name, spent_ms)

    def _watch(self) -> None:
        logged_fault = None
        while not self._stop.is_set():
            try:
                self._relay.check()
                self._absence = fault = None
            except NightgateError as error:
                self._absence = fault = str(error)
            if fault and fault != logged_fault and not self._stop.is_set():
                log.warning("The lock %s is away: %s.", self._name, fault)
            logged_fault = fault
            self._stop.wait(_CHECK_AGAIN_SEC if fault else CHECK_EVERY_SEC)
