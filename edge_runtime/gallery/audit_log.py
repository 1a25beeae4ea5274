"""The audit log for people to read: changes to people and all other actions, as one list."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.gallery.site_store import SiteStore

_PAGE_ROWS = 1000
_CHANGES, _ACTIONS = 0, 1  # of two entries with one time, the action counts as the later
# For each table: its name, its id, and its subject and unencrypted fields.
_SOURCES = {
    _CHANGES: ("changes", "sequence", "NULL, NULL"),
    _ACTIONS: ("actions", "id", "subject, fields"),
}
_LISTED = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class AuditFilter:
    """Given both `text` and `person_ids`, an entry needs to match only one of the two."""

    author: str | None = None
    kind: str | None = None
    person_ids: Collection[str] | None = None
    text: str | None = None  # part of an author, kind, subject, unencrypted value or deletion note
    since: float = -math.inf  # Unix seconds
    until: float = math.inf


@dataclass(frozen=True)
class Entry:
    cursor: str  # to pass as `before`, for the next page
    time: float
    author: str
    kind: str
    person_id: str | None
    person: str | None  # their name, unless they were deleted
    subject: str | None  # a door, a user, or the note on a deletion
    changes: dict[str, tuple[Any, Any]]  # by field: before, then after


class AuditLog:
    def __init__(self, store: SiteStore) -> None:
        self._database = store.database
        self._people = store.people

    def search(self, wanted: AuditFilter, limit: int, before: str | None = None) -> list[Entry]:
        """Newest first."""
        edge = _parse_cursor(before) if before else (math.inf, 0, 0)
        with self._database.transaction(write=False):
            # A query for each way to match, since one with OR could use no index.
            rows = {
                row
                for source in _SOURCES
                for match in self._ways_to_match(source, wanted)
                for row in self._rows(source, wanted, match, edge, limit)
            }
            newest = sorted(rows, key=lambda row: row[:3], reverse=True)[:limit]
            return [self._entry(*row) for row in newest]

    def every(self, wanted: AuditFilter) -> Iterator[Entry]:
        before = None
        while page := self.search(wanted, _PAGE_ROWS, before):
            yield from page
            before = page[-1].cursor

    def kinds(self) -> list[str]:
        return self._distinct("kind")

    def authors(self) -> list[str]:
        return self._distinct("author")

    def _distinct(self, column: str) -> list[str]:
        rows = self._database.execute(f"SELECT DISTINCT {column} FROM actions")
        return sorted({*self._in_changes(column), *(value for (value,) in rows)})

    def _in_changes(self, column: str) -> list[str]:
        """The column's values, by hopping along its index."""
        values = [""]
        query = f"SELECT min({column}) FROM changes WHERE {column} > ?"
        while value := self._database.execute(query, values[-1:])[0][0]:
            values.append(value)
        return values[1:]

    def _ways_to_match(self, source: int, wanted: AuditFilter) -> Iterator[tuple[str, str]]:
        """Conditions with one value each, of which an entry must meet one."""
        text = (wanted.text or "").strip().casefold()
        if wanted.person_ids is not None:
            yield f"person {_LISTED}", json.dumps(list(wanted.person_ids))
        elif not text:
            yield "?", "1"
        if text and source == _ACTIONS:
            searched = "author || ' ' || kind || ' ' || subject || ' ' || coalesce(fields, '')"
            yield f"{searched} LIKE ? ESCAPE '\\'", _containing(wanted.text or "")
        elif text:
            for column in ("author", "kind"):
                for value in self._in_changes(column):
                    if text.replace("_", " ") in value.casefold().replace("_", " "):
                        yield f"{column} = ?", value
            yield f"sequence {_LISTED}", json.dumps(self._deletions_noted(text))

    def _rows(
        self,
        source: int,
        wanted: AuditFilter,
        match: tuple[str, str],
        edge: tuple[float, int, int],
        limit: int,
    ) -> list[Any]:
        table, key, extras = _SOURCES[source]
        terms = [
            match[0],
            "time BETWEEN ? AND ?",
            "time < ?",
            f"(time, {source}, {key}) < (?, ?, ?)",
        ]
        values = [match[1], wanted.since, min(wanted.until, edge[0]), wanted.until, *edge]
        for column, value in (("author", wanted.author), ("kind", wanted.kind)):
            if value:
                terms.append(f"{column} = ?")
                values.append(value)
        return self._database.execute(
            f"SELECT time, {source}, {key}, author, kind, person, {extras} FROM {table} "
            f"WHERE {' AND '.join(terms)} ORDER BY time DESC, {key} DESC LIMIT ?",
            (*values, limit),
        )

    def _deletions_noted(self, text: str) -> list[int]:
        """Notes are encrypted, so SQL cannot search them."""
        query = "SELECT sequence FROM changes WHERE kind = 'deleted' AND sealed_detail IS NOT NULL"
        return [
            sequence
            for (sequence,) in self._database.execute(query)
            if text in self._people.change(sequence).note.casefold()
        ]

    def _entry(
        self,
        time: float,
        source: int,
        key: int,
        author: str,
        kind: str,
        person_id: str | None,
        subject: str | None,
        fields: str | None,
    ) -> Entry:
        if source == _CHANGES:
            change = self._people.change(key)
            pairs, subject = change.fields, change.note or None
        else:
            pairs = json.loads(fields or "{}")
        person = self._people.get(person_id) if person_id else None
        return Entry(
            cursor=f"{time!r}_{source}_{key}",
            time=time,
            author=author,
            kind=kind,
            person_id=person_id,
            person=person.name if person else None,
            subject=subject,
            changes={name: (before, after) for name, (before, after) in pairs.items()},
        )


def _containing(text: str) -> str:
    """A LIKE pattern in which the text is only text. A space also matches a kind's underscore."""
    escaped = "".join(f"\\{each}" if each in "\\%_" else each for each in text.strip())
    return f"%{escaped.replace(' ', '_')}%"


def _parse_cursor(cursor: str) -> tuple[float, int, int]:
    try:
        time, source, key = cursor.split("_")
        return float(time), int(source) % 2, int(key) % 2**63
    except ValueError as error:
        raise NightgateError("That is not a place in the audit log.", "before") from error
