"""Who changed what, and when. `gallery/audit_log.py` searches it."""

import json
import time
from collections.abc import Mapping
from typing import Any

from edge_runtime.store.database import Database


def record(
    database: Database,
    author: str,
    kind: str,
    subject: str,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
    person_id: str | None = None,
) -> None:
    """For anything but a change to a person, which `People` records.

    Of `before` and `after`, the fields that differ are kept. They are not encrypted, so they must
    hold no name and no secret.
    """
    before, after = before or {}, after or {}
    fields = {
        name: (before.get(name), after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }
    text = json.dumps(fields, default=str, ensure_ascii=False) if fields else None
    database.execute(
        "INSERT INTO actions (time, author, kind, subject, person, fields) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        (time.time(), author, kind, subject, person_id, text),
    )
