"""Limits the guessing of passwords, and records it."""

import threading
import time
from collections import deque
from dataclasses import dataclass

from fastapi import HTTPException

from edge_runtime.store.accounts import Accounts, user_key

WINDOW_SEC = 300
# No limit is for an address alone: behind a proxy or an SSH tunnel, everyone has the same one.
PER_USER_AND_ADDRESS, PER_USER = 10, 30
_MAX_WAITING = 8
_RECORDED_STRANGERS = 10  # in a window, so that made-up names cannot fill the audit log


@dataclass(frozen=True)
class _Failure:
    time_sec: float
    address: str
    name: str
    known: bool


class Logins:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._failures: deque[_Failure] = deque()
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

    def forgive(self, name: str) -> None:
        """For a user who has been given a new password."""
        with self._lock:
            self._failures = deque(x for x in self._failures if x.name != user_key(name))

    def _check(self, address: str, name: str, password: str) -> None:
        now = time.monotonic()
        while self._failures and now - self._failures[0].time_sec > WINDOW_SEC:
            self._failures.popleft()
        addresses = [each.address for each in self._failures if each.name == name]
        if addresses.count(address) >= PER_USER_AND_ADDRESS or len(addresses) >= PER_USER:
            text = "Too many wrong passwords for this user. Wait five minutes."
            raise HTTPException(429, text, {"Retry-After": str(WINDOW_SEC)})
        if self._accounts.verify(name, password):
            return
        known = any(user.name == name for user in self._accounts.users())
        self._failures.append(_Failure(now, address, name, known))
        if known or sum(not each.known for each in self._failures) <= _RECORDED_STRANGERS:
            # A name that is nobody's is often a password, typed into the wrong box.
            self._accounts.record_failed_login(name if known else "an unknown name", address)
        raise HTTPException(401, "The name or the password is wrong.")
