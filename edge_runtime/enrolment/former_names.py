"""Whom a row may mean when it gives a name that was since changed by hand."""

from collections import defaultdict
from functools import cached_property

from edge_runtime.base.names import employee_key, name_key
from edge_runtime.enrolment.reversals import earlier_names
from edge_runtime.enrolment.roster import Entry
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person


class FormerNames:
    def __init__(self, people: People, unlisted: list[Person]) -> None:
        """`unlisted` are those whom the roster gives by neither their name nor their id."""
        self._people = people
        self._unlisted = unlisted

    def bearer(self, entry: Entry) -> Person | None:
        """The one person who had the row's name, and has no other employee id than the row's."""
        if not self._people.tombstones.has_former_name(entry.name):
            return None
        found = self._by_former_name.get(name_key(entry.name), [])
        if entry.employee:
            found = [x for x in found if not employee_key(x.profile.employee_id)]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_former_name(self) -> dict[str, list[Person]]:
        """It reads everyone's history, so only a roster with such a row waits for it."""
        by_name = defaultdict(list)
        for person in self._unlisted:
            for name in earlier_names(self._people.history(person.id)):
                by_name[name].append(person)
        return by_name
