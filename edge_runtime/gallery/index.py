"""Every template in one matrix, kept in step with the database."""

from collections.abc import Callable

import numpy as np

from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.template_blocks import Block, TemplateBlocks


class Index:
    """Disabled people stay in, so that they match themselves and not someone who looks alike."""

    def __init__(self, people: People, space: str, reembed: Callable[[str], None]) -> None:
        """`reembed` gives a person's photos their templates in this space."""
        self._people = people
        self._reembed = reembed
        self.space = space
        self.sequence = 0  # of the last change taken in
        self._blocks = TemplateBlocks(people.database, people.rows, space)
        self._rows: dict[str, tuple[int, ...]] = {}
        self._owners: list[str] = []
        # These have spare rows, so that enrolling a roster does not copy them for every photo.
        self._vectors = np.empty((0, 0), np.float32)
        self._night: np.ndarray | None = None  # made when someone first has a night template
        self._colour = np.empty(0, bool)
        self._learnt = np.empty(0, bool)

    def __len__(self) -> int:
        return len(self._owners)

    @property
    def colour(self) -> np.ndarray:
        """Per row, whether its photo was in colour."""
        return self._colour[: len(self)]

    @property
    def learnt(self) -> np.ndarray:
        """Per row, whether its owner's night template is added to it."""
        return self._learnt[: len(self)]

    def vectors(self, night: bool = False) -> np.ndarray:
        """With `night`, colour rows have their owner's night template added."""
        matrix = self._night if night and self._night is not None else self._vectors
        return matrix[: len(self)]

    def scores(
        self, embedding: np.ndarray, night: bool = False, rows: list[int] | None = None
    ) -> np.ndarray:
        """The cosine to every row, or to those of `rows`."""
        vectors = self.vectors(night) if rows is None else self.vectors(night)[rows]
        return vectors @ embedding if len(vectors) else np.empty(0, np.float32)

    def owner(self, row: int) -> Person:
        """As stored now. Someone who was deleted since `refresh` comes back disabled."""
        person_id = self._owners[row]
        return self._people.get(person_id) or Person(person_id, "", enabled=False, photos=0)

    def owner_id(self, row: int) -> str:
        return self._owners[row]

    def rows(self, person: Person) -> list[int]:
        return self.rows_of(person.id)

    def rows_of(self, person_id: str) -> list[int]:
        return list(self._rows.get(person_id, ()))

    def refresh(self) -> None:
        """One short query when nothing has changed, so callers do this before every search."""
        # Blocks are stored at the start alone, so that no frame waits for the write lock.
        for block in self._blocks.after(self.sequence, keep=self.sequence == 0):
            for person_id in block.lacking:
                self._reembed(person_id)  # what it adds is a change, which a later block brings
            for person_id in self._rows.keys() & block.changed:
                self._remove(person_id)
            if block.owners:
                self._add(block)
            self.sequence = block.through

    def _add(self, block: Block) -> None:
        matrix = block.matrix
        count = len(block.owners)
        first = len(self)
        added = slice(first, first + count)
        self._make_room(first + count, matrix.shape[1])
        self._vectors[added] = matrix[:count]
        self._colour[added] = block.colour
        self._learnt[added] = False
        if block.learnt and self._night is None:
            self._night = np.zeros(self._vectors.shape, np.float32)
            self._night[:first] = self._vectors[:first]
        if self._night is not None:
            self._night[added] = matrix[:count]
            rows = first + np.array(block.learnt, int)
            summed = self._vectors[rows] + matrix[count:]
            self._night[rows] = summed / np.linalg.norm(summed, axis=1, keepdims=True)
            self._learnt[rows] = True
        self._owners += block.owners
        for row, person_id in enumerate(block.owners, first):
            self._rows[person_id] = (*self._rows.get(person_id, ()), row)

    def _make_room(self, rows: int, width: int) -> None:
        if rows <= len(self._vectors):
            return
        [(photos,)] = self._people.database.execute("SELECT count(*) FROM photos")
        capacity = 2 * max(rows, photos) + 64  # pages of zeros take no memory until they are used

        def grown(array: np.ndarray, *shape: int) -> np.ndarray:
            larger = np.zeros((capacity, *shape), array.dtype)
            if len(self):
                larger[: len(self)] = array[: len(self)]
            return larger

        self._vectors = grown(self._vectors, width)
        self._colour = grown(self._colour)
        self._learnt = grown(self._learnt)
        if self._night is not None:
            self._night = grown(self._night, width)

    def _remove(self, person_id: str) -> None:
        arrays = [self._vectors, self._colour, self._learnt]
        if self._night is not None:
            arrays.append(self._night)
        for row in sorted(self._rows.pop(person_id), reverse=True):
            # The last row fills the gap.
            moved = self._owners.pop()
            last = len(self)
            for array in arrays:
                array[row] = array[last]
                array[last] = 0
            if row != last:
                self._owners[row] = moved
                self._rows[moved] = tuple(row if x == last else x for x in self._rows[moved])
