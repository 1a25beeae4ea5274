"""Everyone, kept in step with the database. Each person is decrypted when first needed."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from edge_runtime.base.names import name_key, search_text
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.person_rows import COLUMNS, Row

_PAGE = 2000  # changes, so that other threads wait only briefly for the connection


class Directory:
    def __init__(self, people: People) -> None:
        self._people = people
        self._rows: dict[str, Row] = {}
        self._opened: dict[str, Person] | None = None
        self.sequence = 0  # of the last change taken in

    @property
    def by_id(self) -> dict[str, Person]:
        if self._opened is None:
            self._opened = {person_id: self.person(person_id) for person_id in self._rows}
        return self._opened

    def person(self, person_id: str) -> Person:
        return self._people.rows.open(self._rows[person_id]).person

    def named(self, name: str) -> Person | None:
        """None also where several people have that name."""
        found = self._people.named(name)
        return found[0] if len(found) == 1 else None

    def sorted(self, containing: str = "") -> list[Person]:
        return self.search(containing)

    def search(self, words: str = "") -> list[Person]:
        """In name order: whoever has all the words in their name, employee id or groups.

        Case, accents, apostrophes and the order of the words make no difference.
        """
        listing = self._listing
        if listing.unsorted:
            listing.entries = dict(sorted(listing.entries.items(), key=lambda item: item[1][0]))
            listing.unsorted = False
        entries = list(listing.entries.values())
        for word in set(search_text(words).split()):
            entries = [entry for entry in entries if word in entry[1]]
        return [entry[2] for entry in entries]

    def groups(self) -> dict[str, int]:
        """In name order, with the number of people in each."""
        counts: Counter[str] = Counter()
        for groups, people in Counter(x.profile.groups for x in self.by_id.values()).items():
            counts.update(dict.fromkeys(groups, people))
        return dict(sorted(counts.items()))

    def follow(self) -> Iterator[dict[str, Row | None]]:
        """Yields pages of whoever changed, with None for the deleted, and then takes each in.

        When nothing has changed, that is one short query.
        """
        database = self._people.database
        while changes := database.execute(
            f"SELECT person, kind, {COLUMNS}, sequence FROM changes AS this "
            "LEFT JOIN people ON people.id = person WHERE sequence > ? AND NOT EXISTS "
            "(SELECT 1 FROM changes WHERE person = this.person AND sequence > this.sequence) "
            "ORDER BY sequence LIMIT ?",
            (self.sequence, _PAGE),
        ):
            page = {
                change[0]: Row._make(change[2:]) if change[2] and change[1] != "deleted" else None
                for change in changes
            }
            yield page
            for person_id, row in page.items():
                self._take(person_id, row)
            self.sequence = changes[-1][-1]

    def refreshed(self) -> "Directory":
        for _ in self.follow():
            pass
        return self

    @cached_property
    def _listing(self) -> "_Listing":
        listing = _Listing()
        for person in self.by_id.values():
            listing.put(person)
        return listing

    def _take(self, person_id: str, row: Row | None) -> None:
        listing = vars(self).get("_listing")
        if row is None:
            self._rows.pop(person_id, None)
            if self._opened is not None:
                self._opened.pop(person_id, None)
            if listing:
                listing.entries.pop(person_id, None)
            return
        self._rows[person_id] = row
        if self._opened is not None:
            self._opened[person_id] = self.person(person_id)
            if listing:
                listing.put(self._opened[person_id])


class _Listing:
    """By id: each person's sort key, the text that a search looks in, and the person."""

    def __init__(self) -> None:
        self.entries: dict[str, tuple[str, str, Person]] = {}
        self.unsorted = False

    def put(self, person: Person) -> None:
        name = search_text(person.name)
        key = f"{name}\0{name_key(person.name)}"
        others = " ".join((person.profile.employee_id or "", *person.profile.groups))
        old = self.entries.get(person.id)
        if old is None or old[0] != key:
            self.unsorted = True
        self.entries[person.id] = key, f"{name} {search_text(others)}", person
