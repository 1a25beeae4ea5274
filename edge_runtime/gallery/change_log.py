"""The `changes` table: who changed whom, and from what to what."""

import json
import time
from collections.abc import Mapping
from typing import Any

from edge_runtime.gallery.person import DERIVED_KINDS, Person, PersonChange
from edge_runtime.gallery.person_rows import PersonRows, Stored
from edge_runtime.store.database import Database
from edge_runtime.store.keys import Cipher


class ChangeLog:
    def __init__(self, database: Database, rows: PersonRows, author: str, by_roster: bool) -> None:
        self._database = database
        self._rows = rows
        self._author = author
        self.by_roster = by_roster

    def save(
        self,
        stored: Stored,
        kind: str,
        fields: Mapping[str, list[Any]] | None = None,
        when: float | None = None,
    ) -> None:
        """Writes the person with their change, since readers learn of it from the log alone."""
        detail = None
        if fields or self.by_roster:
            detail = {"fields": fields or {}, "by_roster": self.by_roster}
        when = time.time() if when is None else when
        revision = self.append(stored.person.id, kind, when, stored.cipher, detail)
        self._rows.write(stored, revision)

    def append(
        self,
        person_id: str,
        kind: str,
        when: float,
        cipher: Cipher | None = None,
        detail: dict[str, Any] | None = None,
    ) -> int:
        """Returns its sequence number. `detail` has fields of `PersonChange`.

        It is sealed by `cipher`, the person's. A deletion's has to outlast that, and gives none.
        """
        sealed = None
        if detail:
            plain = json.dumps(detail).encode()
            sealed = (cipher or self._rows.master).seal(plain, f"change to {person_id}")
        self._rows.drop_block(person_id)
        self._database.execute(
            "INSERT INTO changes (time, author, person, kind, sealed_detail) "
            "VALUES (?, ?, ?, ?, ?)",
            (when, self._author, person_id, kind, sealed),
        )
        return self._rows.newest_change()

    def where(self, condition: str, *values: Any) -> list[PersonChange]:
        rows = self._database.execute(
            "SELECT sequence, time, author, person, kind, sealed_detail, sealed_key FROM changes "
            f"LEFT JOIN people ON people.id = person WHERE {condition} ORDER BY sequence",
            values,
        )
        changes = []
        for sequence, when, author, person_id, kind, sealed, sealed_key in rows:
            detail = {}
            if sealed and (sealed_key or kind == "deleted"):
                deleted = kind == "deleted"
                cipher = self._rows.master if deleted else self._rows.cipher(person_id, sealed_key)
                detail = json.loads(cipher.open(sealed, f"change to {person_id}"))
            changes.append(PersonChange(sequence, when, author, person_id, kind, **detail))
        return changes

    def last_of_each(self, after: int, limit: int) -> list[tuple[str, int, float, float]]:
        """Whoever changed later: a `Record`'s `id`, `sequence`, `time` and `decided`."""
        return self._database.execute(
            "SELECT person, sequence, time, (SELECT time FROM changes WHERE person = "
            f"this.person AND kind NOT IN {DERIVED_KINDS} ORDER BY sequence DESC LIMIT 1) "
            "FROM changes AS this WHERE sequence > ? AND NOT EXISTS "
            "(SELECT 1 FROM changes WHERE person = this.person AND sequence > this.sequence) "
            "ORDER BY sequence LIMIT ?",
            (after, limit),
        )


def differences(old: Person | None, new: Person) -> dict[str, list[Any]]:
    """Each field that differs, as JSON values: before, then after."""
    old = old or Person(new.id, "", True, 0)
    fields: dict[str, list[Any]] = {
        key: [getattr(old, key), getattr(new, key)]
        for key in ("name", "enabled", "look_alikes")
        if getattr(old, key) != getattr(new, key)
    }
    if old.profile is not new.profile:
        before = old.profile.model_dump(mode="json")
        for key, value in new.profile.model_dump(mode="json").items():
            if before[key] != value:
                fields[key] = [before[key], value]
    return fields
