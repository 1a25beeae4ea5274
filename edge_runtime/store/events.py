"""The event log: a row per attempt, chained by HMAC. It holds ids, never names or faces."""

import hmac
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from edge_runtime.base.errors import NightgateError
from edge_runtime.store import hold
from edge_runtime.store.database import Database

Outcome = Literal["grant", "deny", "unlock", "alarm", "lockdown", "reopen"]
DECISIONS: tuple[Outcome, ...] = get_args(Outcome)
COLUMNS = "id, door, sequence, time, decision, reason, person, details"
Entry = tuple[float, str, str, str | None, dict[str, Any]]  # an event from its time onwards
_PAGE_ROWS = 2000


@dataclass(frozen=True)
class Event:
    id: int  # rises with every event that this site stores, of any door
    door: str
    sequence: int
    time: float  # Unix seconds
    decision: str
    reason: str
    person_id: str | None
    details: dict[str, Any]


@dataclass
class _Chain:
    door: str
    pruned: int = 0
    pruned_mac: bytes = b""
    last: int = 0
    last_mac: bytes = b""


class EventLog:
    def __init__(self, database: Database, key: bytes, door: str, keep: int) -> None:
        """`door` is the site's own. It keeps the newest `keep` events of each door."""
        self._database = database
        self._key = key
        self._door = door
        self._keep = keep

    def begin(self, door: str | None = None) -> None:
        """Starts a new door's chain."""
        self._store(_Chain(door or self._door), authentic=True)

    def append(
        self, decision: str, reason: str, person_id: str | None, details: dict[str, Any]
    ) -> int:
        """Returns the event's sequence number, once it is on the disk."""
        with self._database.transaction():
            return self._extend(self._door, [(time.time(), decision, reason, person_id, details)])

    def receive(self, door: str, entries: Sequence[Entry], former: Sequence[str] = ()) -> None:
        """Another door's events, less any that are here already, or under one of its `former` ids.

        They are known by their time, since a door restored from a backup uses its numbers again.
        """
        doors = (door, *former)
        query = (
            f"SELECT 1 FROM events WHERE door IN ({','.join('?' * len(doors))}) "
            "AND time = ? AND decision = ? AND reason = ?"
        )
        with self._database.transaction():
            new = [x for x in entries if not self._database.execute(query, (*doors, *x[:3]))]
            self._extend(door, new)

    def newest(self, limit: int, person_id: str | None = None) -> list[Event]:
        """The last `limit` events to arrive, oldest first."""
        whose = (person_id,) if person_id else ()
        condition = "WHERE person = ?" if person_id else ""
        return self._select(f"{condition} ORDER BY id DESC LIMIT ?", *whose, limit)[::-1]

    def last_id(self) -> int:
        return max((event.id for event in self.newest(1)), default=0)

    def after(self, event_id: int, limit: int = _PAGE_ROWS) -> list[Event]:
        return self._select("WHERE id > ? ORDER BY id LIMIT ?", event_id, limit)

    def all(self) -> Iterator[Event]:
        last = 0
        while page := self.after(last):
            yield from page
            last = page[-1].id

    def own_from(self, sequence: int, limit: int) -> list[Event]:
        condition = "WHERE door = ? AND sequence >= ? ORDER BY sequence LIMIT ?"
        return self._select(condition, self._door, sequence, limit)

    def own_last(self) -> Event | None:
        condition = "WHERE door = ? ORDER BY sequence DESC LIMIT 1"
        return next(iter(self._select(condition, self._door)), None)

    def expire(self, before: float) -> None:
        """Removes each door's oldest events, up to its first one from `before` or later."""
        for door in self._doors():
            with self._database.transaction():
                chain, authentic = self._chain(door)
                kept = self._select(
                    "INDEXED BY events_in_chain WHERE door = ? AND time >= ? "
                    "ORDER BY sequence LIMIT 1",
                    *(door, before),
                )
                self._prune(chain, kept[0].sequence - 1 if kept else chain.last)
                self._store(chain, authentic)

    def verify(self) -> int:
        """Raises if an event, the audit log or a rule was altered. Returns the number of events."""
        if self._database.has_key:
            hold.verify(self._database)
        with self._database.transaction(write=False):
            named = self._database.execute("SELECT DISTINCT door FROM events")
            return sum(map(self._verify, {*self._doors(), *(door for (door,) in named)}))

    def _verify(self, door: str) -> int:
        chain, authentic = self._chain(door)
        if not authentic:
            raise NightgateError("The event log was altered: its checkpoint is not authentic.")
        mac, count, after = chain.pruned_mac, 0, -(2**63)
        while page := self._database.execute(
            f"SELECT {COLUMNS}, mac FROM events WHERE door = ? AND sequence > ? "
            "ORDER BY sequence LIMIT ?",
            (door, after, _PAGE_ROWS),
        ):
            for _, *row, stored_mac in page:
                mac, count, after = self._mac(mac, *row), count + 1, row[1]
                if mac != stored_mac:
                    raise NightgateError(f"The event log was altered at or before event {after}.")
        if mac != chain.last_mac:
            raise NightgateError("The event log was altered: its newest events are missing.")
        return count

    def _doors(self) -> "set[str]":
        others = self._database.execute("SELECT id FROM doors")
        return {self._door, *(door for (door,) in others)}

    def _select(self, condition: str, *values: object) -> list[Event]:
        rows = self._database.execute(f"SELECT {COLUMNS} FROM events {condition}", values)
        return list(map(event_of, rows))

    def _extend(self, door: str, entries: Sequence[Entry]) -> int:
        chain, authentic = self._chain(door)
        for *fields, details in entries:
            chain.last += 1
            row = (door, chain.last, *fields, json.dumps(details))
            chain.last_mac = self._mac(chain.last_mac, *row)
            self._database.execute(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, chain.last_mac)
            )
        self._prune(chain, chain.last - self._keep)
        self._store(chain, authentic)
        return chain.last

    def _prune(self, chain: _Chain, through: int) -> None:
        edge = (chain.door, through)
        query = "SELECT mac FROM events WHERE door = ? AND sequence = ?"
        for (mac,) in self._database.execute(query, edge):
            self._database.execute("DELETE FROM events WHERE door = ? AND sequence <= ?", edge)
            chain.pruned, chain.pruned_mac = edge[1], mac

    def _chain(self, door: str) -> tuple[_Chain, bool]:
        for *ends, mac in self._database.execute("SELECT * FROM chains WHERE door = ?", (door,)):
            return _Chain(*ends), mac == self._mac(b"chain", *ends)
        query = "SELECT coalesce(max(sequence), 0) FROM events WHERE door = ?"
        return _Chain(door, last=self._database.execute(query, (door,))[0][0]), False

    def _store(self, chain: _Chain, authentic: bool) -> None:
        # An altered log must not stop the door, and the next event must not make it look whole.
        row = tuple(vars(chain).values())
        mac = self._mac(b"chain", *row) if authentic else b""
        self._database.execute("REPLACE INTO chains VALUES (?, ?, ?, ?, ?, ?)", (*row, mac))

    def _mac(self, *values: object) -> bytes:
        return hmac.digest(self._key, json.dumps(values, default=bytes.hex).encode(), "sha256")


def event_of(row: Any) -> Event:
    """From a row of `COLUMNS`."""
    return Event(*row[:-1], details=json.loads(row[-1]))  # type: ignore[misc]
