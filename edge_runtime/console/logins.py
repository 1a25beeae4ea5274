"""Limits the guessing of passwords."""

import threading
import time
from collections import deque

from fastapi import HTTPException

from edge_runtime.store.accounts import Accounts, user_key

WINDOW_SEC = 300
PER_ADDRESS, PER_USER = 10, 30
_MAX_WAITING = 8


class Logins:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._failures: deque[tuple[float, str, str]] = deque()
        self._lock = threading.Lock()  # one hash at a time: each takes 32 MB, and a core
        self._room = threading.Semaphore(_MAX_WAITING)

    def check(self, address: str, name: str, password: str) -> None:
        """Raises unless the password is right. Past a limit, it is not even tried."""
        if not self._room.acquire(blocking=False):
            raise HTTPException(429, "Too many logins at once. Try again.")
        try:
            with self._lock:
                self._check(address, user_key(name), password)
        finally:
            self._room.release()

    def _check(self, address: str, name: str, password: str) -> None:
        failures, now = self._failures, time.monotonic()
        while failures and now - failures[0][0] > WINDOW_SEC:
            failures.popleft()
        if (
            sum(each[1] == address for each in failures) >= PER_ADDRESS
            or sum(each[2] == name for each in failures) >= PER_USER
        ):
            wait = {"Retry-After": str(WINDOW_SEC)}
            raise HTTPException(429, "Too many wrong passwords. Wait five minutes.", wait)
        if not self._accounts.verify(name, password):
            failures.append((now, address, name))
            raise HTTPException(401, "The name or the password is wrong.")
