"""The event log: one row per attempt, chained by HMAC. It holds ids, never names or faces."""

import hmac
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from edge_runtime.errors import NightgateError
from edge_runtime.gallery.database import Database

_COLUMNS = "door, sequence, time, decision, reason, person, details"
_PAGE_ROWS = 2000


@dataclass(frozen=True)
class Event:
    door: str
    sequence: int
    time: float  # Unix seconds
    decision: str
    reason: str
    person_id: str | None
    details: dict[str, Any]


@dataclass
class _Chain:
    pruned: int = 0
    pruned_mac: bytes = b""
    last: int = 0
    last_mac: bytes = b""


class EventLog:
    def __init__(self, database: Database, key: bytes, door: str, keep: int) -> None:
        """Keeps the newest `keep` events."""
        self._database = database
        self._key = key
        self._door = door
        self._keep = keep

    def begin(self) -> None:
        """Starts a new site's chain."""
        self._store(_Chain(), authentic=True)

    def append(
        self, decision: str, reason: str, person_id: str | None, details: dict[str, Any]
    ) -> int:
        """Returns the event's sequence number, once it is on the disk."""
        with self._database.transaction():
            chain, authentic = self._chain()
            chain.last += 1
            row = (self._door, chain.last, time.time(), decision, reason, person_id)
            chain.last_mac = self._mac(chain.last_mac, *row, text := json.dumps(details))
            self._database.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, text, chain.last_mac)
            )
            self._prune(chain, chain.last - self._keep)
            self._store(chain, authentic)
        return chain.last

    def newest(self, limit: int, person_id: str | None = None) -> list[Event]:
        """The last `limit` events, oldest first."""
        rows = self._database.execute(
            f"SELECT {_COLUMNS} FROM events WHERE door = ?1 AND (?2 IS NULL OR person = ?2) "
            "ORDER BY sequence DESC LIMIT ?3",
            (self._door, person_id, limit),
        )
        return [_event(row) for row in reversed(rows)]

    def all(self) -> Iterator[Event]:
        return (_event(row[:-1]) for row in self._rows())

    def expire(self, before: float) -> None:
        """Removes the oldest events, up to the first one from `before` or later."""
        with self._database.transaction():
            chain, authentic = self._chain()
            query = (
                "SELECT sequence FROM events WHERE door = ? AND time >= ? ORDER BY sequence LIMIT 1"
            )
            kept = self._database.execute(query, (self._door, before))
            self._prune(chain, kept[0][0] - 1 if kept else chain.last)
            self._store(chain, authentic)

    def verify(self) -> int:
        """Raises if an event was changed, added or removed. Returns how many it checked."""
        with self._database.transaction(write=False):
            chain, authentic = self._chain()
            if not authentic:
                raise NightgateError("The event log was altered: its checkpoint is not authentic.")
            mac, count = chain.pruned_mac, 0
            for *row, stored_mac in self._rows():
                mac, count = self._mac(mac, *row), count + 1
                if mac != stored_mac:
                    raise NightgateError(f"The event log was altered at or before event {row[1]}.")
            if mac != chain.last_mac:
                raise NightgateError("The event log was altered: its newest events are missing.")
        return count

    def _rows(self) -> Iterator[Any]:
        after = -(2**63)
        while page := self._database.execute(
            f"SELECT {_COLUMNS}, mac FROM events WHERE door = ? AND sequence > ? "
            "ORDER BY sequence LIMIT ?",
            (self._door, after, _PAGE_ROWS),
        ):
            yield from page
            after = page[-1][1]

    def _prune(self, chain: _Chain, through: int) -> None:
        edge = (self._door, through)
        query = "SELECT mac FROM events WHERE door = ? AND sequence = ?"
        for (mac,) in self._database.execute(query, edge):
            self._database.execute("DELETE FROM events WHERE door = ? AND sequence <= ?", edge)
            chain.pruned, chain.pruned_mac = edge[1], mac

    def _chain(self) -> tuple[_Chain, bool]:
        query = "SELECT pruned, pruned_mac, last, last_mac, mac FROM chains WHERE door = ?"
        for *ends, mac in self._database.execute(query, (self._door,)):
            return _Chain(*ends), mac == self._mac(b"chain", self._door, *ends)
        query = "SELECT coalesce(max(sequence), 0) FROM events WHERE door = ?"
        return _Chain(last=self._database.execute(query, (self._door,))[0][0]), False

    def _store(self, chain: _Chain, authentic: bool) -> None:
        # An altered log must not stop the door, and the next event must not make it look whole.
        row = (self._door, chain.pruned, chain.pruned_mac, chain.last, chain.last_mac)
        mac = self._mac(b"chain", *row) if authentic else b""
        self._database.execute("REPLACE INTO chains VALUES (?, ?, ?, ?, ?, ?)", (*row, mac))

    def _mac(self, *values: object) -> bytes:
        return hmac.digest(self._key, json.dumps(values, default=bytes.hex).encode(), "sha256")


def _event(row: Any) -> Event:
    door, sequence, when, decision, reason, person_id, details = row
    return Event(door, sequence, when, decision, reason, person_id, json.loads(details))
