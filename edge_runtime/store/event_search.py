"""Finds events of every door, in a time that does not grow with the log."""

import json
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
    person_ids: tuple[str, ...] = ()  # any of these. Empty for anyone, and nobody
    decision: str | None = None
    reason: str | None = None
    since: float = -math.inf  # Unix seconds
    until: float = math.inf


def search(
    database: Database, wanted: Filter, limit: int, before: tuple[float, int] | None = None
) -> list[Event]:
    """Newest first. `before` is the time and id of the event that ended the previous page."""
    if len(wanted.person_ids) > 1:
        # Their own entries in one index are few enough to sort.
        index = "person_door"
        exact = {"decision": wanted.decision, "reason": wanted.reason, "door": wanted.door}
        choices = {column: [value] for column, value in exact.items() if value}
        terms = ["person IS NOT NULL AND person IN (SELECT value FROM json_each(?))"]
        values = [json.dumps(wanted.person_ids)]
    else:
        # Every index orders by time within one decision and reason. Naming them all lets SQLite
        # take just the newest of each, so a rare match never costs a scan.
        choices = {
            "decision": [wanted.decision] if wanted.decision else list(DECISIONS),
            "reason": [wanted.reason] if wanted.reason else [each.value for each in Reason],
            "door": [wanted.door] if wanted.door else [],
            "person": list(wanted.person_ids),
        }
        index = "_".join(column for column in ("person", "door") if choices[column]) or "kind"
        terms, values = [], []
    for column, allowed in choices.items():
        if allowed:
            terms.append(f"{column} IN ({','.join('?' * len(allowed))})")
            values += allowed
    time, event_id = min(before or (math.inf, 0), (wanted.until, 0))
    rows = database.execute(
        f"SELECT {COLUMNS} FROM events WHERE id IN ("
        f"SELECT id FROM events INDEXED BY events_by_{index} WHERE {' AND '.join(terms)} "
        "AND time BETWEEN ? AND ? AND (time < ? OR id < ?) ORDER BY time DESC, id DESC LIMIT ?"
        ") ORDER BY time DESC, id DESC",
        (*values, wanted.since, time, time, event_id, limit),
    )
    return list(map(event_of, rows))


def reasons_logged(database: Database) -> list[Reason]:
    """Those that at least one event has."""
    query = (
        "SELECT 1 FROM events INDEXED BY events_by_kind "
        f"WHERE decision IN ({','.join('?' * len(DECISIONS))}) AND reason = ? LIMIT 1"
    )
    return [reason for reason in Reason if database.execute(query, (*DECISIONS, reason.value))]


def every(database: Database, wanted: Filter) -> Iterator[Event]:
    before = None
    while page := search(database, wanted, _PAGE_ROWS, before):
        yield from page
        before = page[-1].time, page[-1].id
