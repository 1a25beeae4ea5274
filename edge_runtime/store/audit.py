"""Who changed what, and when."""

import math
import time
from dataclasses import dataclass

from edge_runtime.store.database import Database


@dataclass(frozen=True)
class Action:
    time: float
    author: str
    kind: str
    person_id: str | None
    subject: str | None  # a door or a user; people appear by id alone


def record(database: Database, author: str, kind: str, subject: str) -> None:
    """For anything but a person, whose changes `People` records."""
    database.execute(
        "INSERT INTO actions VALUES (?, ?, ?, ?)", (time.time(), author, kind, subject)
    )


def actions(database: Database, limit: int, before: float = math.inf) -> list[Action]:
    """Newest first."""
    rows = database.execute(
        "SELECT time, author, kind, person, NULL FROM changes WHERE time < ? UNION ALL "
        "SELECT time, author, kind, NULL, subject FROM actions WHERE time < ? "
        "ORDER BY time DESC LIMIT ?",
        (before, before, limit),
    )
    return [Action(*row) for row in rows]
