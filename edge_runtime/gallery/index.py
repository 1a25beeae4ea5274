"""Every template in one matrix, kept in step with the database."""

import json
from collections.abc import Callable, Iterable

import numpy as np

from edge_runtime.gallery.directory import Directory
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.person_photos import VECTOR_TYPE, open_night
from edge_runtime.gallery.person_rows import Row

_SealedTemplates = dict[str, list[tuple[str, int, bytes]]]  # by person: photo, colour and vector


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
        return self.directory.person(self._owners[row])

    def owner_id(self, row: int) -> str:
        return self._owners[row]

    def rows(self, person: Person) -> list[int]:
        return self.rows_of(person.id)

    def rows_of(self, person_id: str) -> list[int]:
        return self._rows.get(person_id, [])

    def refresh(self) -> None:
        """One short query when nothing has changed, so callers do this before every search."""
        for page in self.directory.follow():
            present = [row for row in page.values() if row]
            sealed = self._sealed_templates(present)
            for row in present:
                if len(sealed[row.id]) < row.photo_count:
                    self._reembed(row.id)  # what it adds is a change, which a later page brings
            for person_id in page.keys() & self._rows.keys():
                self._remove(person_id)
            self._add(present, sealed)

    def _sealed_templates(self, people: list[Row]) -> _SealedTemplates:
        sealed: _SealedTemplates = {row.id: [] for row in people}
        for person_id, photo, colour, vector in self._people.database.execute(
            "SELECT person, photos.id, colour, sealed_vector FROM json_each(?) "
            "CROSS JOIN photos ON person = value CROSS JOIN templates ON photo = photos.id "
            "WHERE space = ?",
            (json.dumps(list(sealed)), self.space),
        ):
            sealed[person_id].append((photo, colour, vector))
        return sealed

    def _add(self, people: Iterable[Row], sealed: _SealedTemplates) -> None:
        vectors: list[bytes] = []
        colours: list[int] = []
        owners: list[str] = []
        night_by_row: dict[int, np.ndarray] = {}
        first = len(self)
        for person in people:
            cipher = self._people.rows.cipher(person.id, person.sealed_key)
            night = open_night(cipher, person.id, person.sealed_night, self.space)
            for photo, colour, vector in sealed[person.id]:
                if f"{photo}{colour}" not in (person.photos or ""):
                    continue  # newer than this row of theirs, whose MAC does not cover it
                if night is not None and colour:
                    night_by_row[first + len(vectors)] = night
                vectors.append(cipher.open(vector, f"{photo} in {self.space}"))
                colours.append(colour)
                owners.append(person.id)
        if not vectors:
            return
        matrix = np.frombuffer(b"".join(vectors), VECTOR_TYPE).reshape(len(vectors), -1)
        end = first + len(matrix)
        self._make_room(end, matrix.shape[1])
        self._vectors[first:end] = matrix
        self._colour[first:end] = colours
        self._learnt[first:end] = False
        if self._night is not None:
            self._night[first:end] = matrix
        for row, night_vector in night_by_row.items():
            if self._night is None:
                self._night = self._vectors.copy()
            summed = self._vectors[row] + night_vector
            self._night[row] = summed / np.linalg.norm(summed)
            self._learnt[row] = True
        self._owners += owners
        for row, person_id in enumerate(owners, first):
            self._rows.setdefault(person_id, []).append(row)

    def _make_room(self, rows: int, width: int) -> None:
        if rows <= len(self._vectors):
            return

        def grown(array: np.ndarray, *shape: int) -> np.ndarray:
            larger = np.zeros((2 * rows + 64, *shape), array.dtype)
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
                self._rows[moved] = [row if r == last else r for r in self._rows[moved]]
