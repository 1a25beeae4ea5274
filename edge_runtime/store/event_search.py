"""Finds events of every door, in a time that does not grow with the log."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from edge_runtime.base.reasons import Reason
from edge_runtime.store.database import Database
from edge_runtime.store.events import COLUMNS, DECISIONS, Event, event_of

_PAGE_ROWS = 2000


@dataclass(frozen=True)
class Filter:
    door: str | None = None
    person_id: str | None = None
    decision: str | None = None
    reason: str | None = None
    since: float = -math.inf  # Unix seconds
    until: float = math.inf


def search(
    database: Database, wanted: Filter, limit: int, before: tuple[float, int] | None = None
) -> list[Event]:
    """Newest first. `before` is the time and id of the event that ended the previous page."""
    # Every index orders by time within one decision and reason. Naming them all lets SQLite take
    # just the newest of each, so a rare match never costs a scan.
    choices = {
        "decision": [wanted.decision] if wanted.decision else DECISIONS,
        "reason": [wanted.reason] if wanted.reason else [each.value for each in Reason],
        "door": [wanted.door] if wanted.door else [],
        "person": [wanted.person_id] if wanted.person_id else [],
    }
    index = "_".join(column for column in ("person", "door") if choices[column]) or "kind"
    terms = [f"{column} IN ({','.join('?' * len(x))})" for column, x in choices.items() if x]
    time, event_id = min(before or (math.inf, 0), (wanted.until, 0))
    rows = database.execute(
        f"SELECT {COLUMNS} FROM events WHERE id IN ("
        f"SELECT id FROM events INDEXED BY events_by_{index} WHERE {' AND '.join(terms)} "
        "AND time BETWEEN ? AND ? AND (time < ? OR id < ?) ORDER BY time DESC, id DESC LIMIT ?"
        ") ORDER BY time DESC, id DESC",
        (*(x for xs in choices.values() for x in xs), wanted.since, time, time, event_id, limit),
    )
    return list(map(event_of, rows))


def every(database: Database, wanted: Filter) -> Iterator[Event]:
    before = None
    while page := search(database, wanted, _PAGE_ROWS, before):
        yield from page
        before = page[-1].time, page[-1].id
