"""Lets any number of pages ask about a door, at the cost of one, and without waiting on it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

Value = TypeVar("Value")


class SharedReading(Generic[Value]):
    """Calls `read` in a thread, one call at a time, and shares the result for `fresh_sec`."""

    def __init__(self, read: Callable[[], Value], fresh_sec: float) -> None:
        self._read = read
        self._fresh_sec = fresh_sec
        self._lock = threading.Lock()
        self._reading: Future[Value] | None = None
        self._started = 0.0

    def get(self, patience_sec: float) -> Value | None:
        """None if the call has already taken longer than that. Raises what `read` raised."""
        with self._lock:
            now = time.monotonic()
            if not self._reading or (
                self._reading.done() and now - self._started > self._fresh_sec
            ):
                self._reading = Future()
                self._started = now
                threading.Thread(target=self._run, args=(self._reading,), daemon=True).start()
            reading = self._reading
            left_sec = self._started + patience_sec - now
        wait([reading], max(left_sec, 0))
        return reading.result() if reading.done() else None

    def forget(self) -> None:
        """After a change, which a call that has already begun may have missed."""
        with self._lock:
            self._reading = None

    def _run(self, reading: Future[Value]) -> None:
        try:
            reading.set_result(self._read())
        except Exception as error:
            reading.set_exception(error)
