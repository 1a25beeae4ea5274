"""PINs: a slow salted hash, and a limit on wrong tries that outlasts a restart."""

import hashlib
import hmac
import os
import re
from enum import Enum

from edge_runtime.gallery.change_log import ChangeLog
from edge_runtime.gallery.person_rows import PersonRows
from edge_runtime.gallery.profile import FieldError
from edge_runtime.store.database import Database

MIN_DIGITS, MAX_DIGITS = 4, 12
FREE_TRIES = 5
_FIRST_WAIT_SEC, _LONGEST_WAIT_SEC = 300, 86400
_FORMAT = b"\x01"  # scrypt at the cost below, with the salt before the hash
_SALT_BYTES = 16


class PinResult(str, Enum):
    RIGHT = "right"
    WRONG = "wrong"
    LOCKED = "locked"  # after too many wrong ones, this one was not looked at
    NOT_SET = "not_set"


def check_pin_form(pin: str) -> None:
    """The message never repeats the PIN."""
    if not re.fullmatch(f"[0-9]{{{MIN_DIGITS},{MAX_DIGITS}}}", pin):
        raise FieldError("pin", f"A PIN is {MIN_DIGITS} to {MAX_DIGITS} digits.")


def hash_pin(pin: str) -> bytes:
    """It takes tens of milliseconds, so call it outside a transaction."""
    check_pin_form(pin)
    return _hashed(pin, os.urandom(_SALT_BYTES))


def pin_matches(pin: str, pin_hash: bytes) -> bool:
    salt = pin_hash[len(_FORMAT) :][:_SALT_BYTES]
    return hmac.compare_digest(_hashed(pin, salt), pin_hash)


def _hashed(pin: str, salt: bytes) -> bytes:
    digest = hashlib.scrypt(pin.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32)
    return _FORMAT + salt + digest


class Pins:
    """After `FREE_TRIES` wrong PINs each further try waits twice as long, up to a day."""

    def __init__(self, database: Database, rows: PersonRows, log: ChangeLog) -> None:
        self._database = database
        self._rows = rows
        self._log = log

    def set_hash(self, person_id: str, pin_hash: bytes | None) -> None:
        """Inside a transaction."""
        stored = self._rows.stored(person_id)
        stored.pin_hash = pin_hash
        self.forget_tries(person_id)
        self._log.save(stored, "pin_set" if pin_hash else "pin_cleared")

    def verify(self, person_id: str, pin: str, now: float) -> PinResult:
        """The try is counted before it is judged, so a kill or a full disk gives no free one."""
        with self._database.transaction():
            stored = self._rows.stored_or_none(person_id)
            if stored is None or stored.pin_hash is None:
                return PinResult.NOT_SET
            if self.locked(person_id, now):
                return PinResult.LOCKED
            self._count_try(person_id, now)
        if not pin_matches(pin, stored.pin_hash):
            return PinResult.WRONG
        with self._database.transaction():
            self.forget_tries(person_id)
        return PinResult.RIGHT

    def locked(self, person_id: str, now: float) -> bool:
        query = "SELECT failures, last_time FROM pin_tries WHERE person = ?"
        [(failures, last_time)] = self._database.execute(query, (person_id,)) or [(0, 0)]
        if failures < FREE_TRIES:
            return False
        wait_sec = min(_FIRST_WAIT_SEC * 2 ** (failures - FREE_TRIES), _LONGEST_WAIT_SEC)
        return now < last_time + wait_sec

    def _count_try(self, person_id: str, now: float) -> None:
        self._database.execute(
            "INSERT INTO pin_tries VALUES (?, 1, ?) ON CONFLICT (person) "
            "DO UPDATE SET failures = failures + 1, last_time = excluded.last_time",
            (person_id, now),
        )

    def forget_tries(self, person_id: str) -> None:
        self._database.execute("DELETE FROM pin_tries WHERE person = ?", (person_id,))
