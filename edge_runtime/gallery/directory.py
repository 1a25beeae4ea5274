"""Everyone, decrypted once and kept in step with the database, for lists and searches."""

from collections import Counter
from operator import attrgetter
from typing import NamedTuple

from edge_runtime.base.names import name_key, search_text
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person

_PAGE = 2000  # changes, so that other threads wait only briefly for the connection


class _Entry(NamedTuple):
    sort_key: str
    text: str  # what a search looks in
    person: Person


class Directory:
    def __init__(self, people: People) -> None:
        self.by_id: dict[str, Person] = {}
        self._people = people
        self._entries: dict[str, _Entry] = {}  # in name order, after `refreshed`
        self._sequence = 0  # of the last change taken in

    def named(self, name: str) -> Person | None:
        """None also where several people have that name."""
        found = self._people.named(name)
        return found[0] if len(found) == 1 else None

    def search(self, words: str = "") -> list[Person]:
        """In name order: whoever has all the words in their name, employee id or groups.

        Case, accents, apostrophes and the order of the words make no difference.
        """
        entries = list(self._entries.values())
        for word in set(search_text(words).split()):
            entries = [entry for entry in entries if word in entry[1]]
        return [entry[2] for entry in entries]

    def groups(self) -> dict[str, int]:
        """In name order, with the number of people in each."""
        counts: Counter[str] = Counter()
        combinations = Counter(map(attrgetter("profile.groups"), self.by_id.values()))
        for groups, people in combinations.items():
            counts.update(dict.fromkeys(groups, people))
        return dict(sorted(counts.items()))

    def refreshed(self) -> "Directory":
        """One short query when nothing has changed."""
        rows = self._people.rows
        out_of_order = False
        try:
            while self._sequence < (newest := rows.newest_change()):
                through = min(self._sequence + _PAGE, newest)
                for person_id, row in rows.last_changed(self._sequence, through).items():
                    if row:
                        out_of_order |= self._put(rows.open(row).person)
                    elif self.by_id.pop(person_id, None):
                        del self._entries[person_id]
                self._sequence = through
        finally:
            if out_of_order:
                ordered = sorted(self._entries.values(), key=attrgetter("sort_key"))
                self._entries = {entry.person.id: entry for entry in ordered}
        return self

    def _put(self, person: Person) -> bool:
        """Whether their place in the order has changed."""
        name = search_text(person.name)
        others = search_text(" ".join((person.profile.employee_id or "", *person.profile.groups)))
        entry = _Entry(f"{name}\0{name_key(person.name)}", f"{name} {others}", person)
        old = self._entries.get(person.id)
        self._entries[person.id] = entry
        self.by_id[person.id] = person
        return old is None or old.sort_key != entry.sort_key
