"""Keyed hashes of what was erased or renamed, so that an old roster cannot bring it back."""

from collections.abc import Iterable

from edge_runtime.base.names import employee_key, name_key
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.person_rows import PersonRows
from edge_runtime.store.database import Database

Tags = Iterable[bytes | None]


class Tombstones:
    def __init__(self, database: Database, rows: PersonRows) -> None:
        self._database = database
        self._rows = rows

    def add_person(self, person: Person) -> None:
        self._add(self._person_tags(person.name, person.profile.employee_id))

    def remove_person(self, person: Person) -> None:
        self._remove(self._person_tags(person.name, person.profile.employee_id))
        self._remove([self._former_name_tag(person.name)])

    def has_person(self, name: str, employee_id: str | None) -> bool:
        """Whether someone with either was deleted."""
        return self._has_any(self._person_tags(name, employee_id))

    def add_former_name(self, name: str) -> None:
        self._add([self._former_name_tag(name)])

    def has_former_name(self, name: str) -> bool:
        return self._has_any([self._former_name_tag(name)])

    def add_files(self, file_tags: Tags) -> None:
        self._add(file_tags)

    def remove_files(self, file_tags: Tags) -> None:
        self._remove(file_tags)

    def has_file(self, file_tag: bytes | None) -> bool:
        return self._has_any([file_tag])

    def _person_tags(self, name: str, employee_id: str | None) -> Tags:
        tag = self._rows.tag
        return tag("name", name_key(name)), tag("employee", employee_key(employee_id))

    def _former_name_tag(self, name: str) -> bytes | None:
        return self._rows.tag("former name", name_key(name))

    def _add(self, tags: Tags) -> None:
        for tag in filter(None, tags):
            self._database.execute("REPLACE INTO erased VALUES (?)", (tag,))

    def _remove(self, tags: Tags) -> None:
        for tag in filter(None, tags):
            self._database.execute("DELETE FROM erased WHERE tag = ?", (tag,))

    def _has_any(self, tags: Tags) -> bool:
        query = "SELECT 1 FROM erased WHERE tag = ?"
        return any(self._database.execute(query, (tag,)) for tag in filter(None, tags))
