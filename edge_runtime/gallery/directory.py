"""Everyone by id and by name, decrypted once and kept in step with the database."""

from collections.abc import Iterator

from edge_runtime.base.names import name_key
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person, Record

_PAGE = 2000


class Directory:
    def __init__(self, people: People) -> None:
        self.by_id: dict[str, Person] = {}
        self._by_name: dict[str, Person] = {}
        self._people = people
        self.sequence = 0  # of the last change taken in

    def named(self, name: str) -> Person | None:
        return self._by_name.get(name_key(name))

    def sorted(self, containing: str = "") -> list[Person]:
        text = name_key(containing)
        return [self._by_name[key] for key in sorted(self._by_name) if text in key]

    def follow(self, space: str | None = None) -> Iterator[Record]:
        """Takes in each change as it is iterated. One short query when there is none."""
        while records := self._people.since(self.sequence, space, _PAGE):
            for record in records:
                yield record
                self._take(record)

    def refreshed(self) -> "Directory":
        for _ in self.follow():
            pass
        return self

    def _take(self, record: Record) -> None:
        if (old := self.by_id.pop(record.id, None)) and self.named(old.name) is old:
            del self._by_name[name_key(old.name)]
        if person := record.person:
            self.by_id[person.id] = self._by_name[name_key(person.name)] = person
        self.sequence = record.sequence
