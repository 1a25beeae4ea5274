"""Every template in one matrix, kept in step with the database."""

from collections.abc import Callable

import numpy as np

from edge_runtime.gallery.directory import Directory
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person, Template


class Index:
    """Disabled people stay in, so that they match themselves and not someone who looks alike."""

    def __init__(self, people: People, space: str, reembed: Callable[[str], None]) -> None:
        """`reembed` gives a person's photos their templates in this space."""
        self._people = people
        self._reembed = reembed
        self.space = space
        self.directory = Directory(people)
        self._rows: dict[str, list[int]] = {}
        self._owners: list[str] = []
        # Both have spare rows, so that enrolling a roster does not copy them for every photo.
        self._vectors = np.empty((0, 0), np.float32)
        self._colour = np.empty(0, bool)

    def __len__(self) -> int:
        return len(self._owners)

    @property
    def colour(self) -> np.ndarray:
        """Per row, whether its photo was in colour."""
        return self._colour[: len(self)]

    def scores(self, embedding: np.ndarray) -> np.ndarray:
        """The cosine to every row."""
        return self._vectors[: len(self)] @ embedding if len(self) else np.empty(0, np.float32)

    def owner(self, row: int) -> Person:
        return self.directory.by_id[self._owners[row]]

    def rows(self, person: Person) -> list[int]:
        return self._rows[person.id]

    def refresh(self) -> None:
        """One short query when nothing has changed, so callers do this before every search."""
        for record in self.directory.follow(self.space):
            person, templates = record.person, record.templates
            if person and len(templates) < person.photos:
                self._reembed(person.id)
                templates = self._people.templates(person.id, self.space)
            self._remove(record.id)
            if person:
                self._add(person, templates)

    def _add(self, person: Person, templates: list[Template]) -> None:
        self._rows[person.id] = []
        for template in templates:
            row = len(self)
            if row == len(self._vectors):
                self._vectors = np.resize(self._vectors, (2 * row + 64, len(template.vector)))
                self._colour = np.resize(self._colour, len(self._vectors))
            self._vectors[row], self._colour[row] = template.vector, template.colour
            self._owners.append(person.id)
            self._rows[person.id].append(row)

    def _remove(self, person_id: str) -> None:
        for row in sorted(self._rows.pop(person_id, ()), reverse=True):
            # The last row fills the gap.
            moved = self._owners.pop()
            last = len(self)
            if row != last:
                self._vectors[row], self._colour[row] = self._vectors[last], self._colour[last]
                self._owners[row] = moved
                self._rows[moved] = [row if r == last else r for r in self._rows[moved]]
            self._vectors[last] = 0
