"""Who is enrolled. Names, photos and templates are encrypted under a key per person."""

import os
import time
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from edge_runtime.errors import NightgateError
from edge_runtime.gallery.database import Database
from edge_runtime.gallery.keys import KEY_BYTES, Cipher, MasterKey

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    enabled: bool
    photos: int


@dataclass(frozen=True)
class Template:
    vector: np.ndarray
    colour: bool  # whether its photo was


def tidy_name(name: str) -> str:
    """As it is stored: composed accents and single spaces."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise NightgateError(f"A name has 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise NightgateError("A name must be UTF-8 text with no control characters.")
    return name


def name_key(name: str) -> str:
    """Equal for two spellings of one name."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


class People:
    def __init__(self, database: Database, key: MasterKey, author: str) -> None:
        """Changes are recorded as made by `author`."""
        self.database = database
        self._key = key
        self._author = author

    def all(self) -> list[Person]:
        return sorted(self._select(), key=lambda person: name_key(person.name))

    def get(self, person_id: str) -> Person | None:
        return next(iter(self._select("WHERE id = ?", person_id)), None)

    def find(self, name_or_id: str) -> Person:
        wanted = name_key(name_or_id)
        for person in self._select():
            if wanted in (person.id, name_key(person.name)):
                return person
        raise NightgateError(f"Nobody is enrolled as {name_or_id!r}. See `nightgate people`.")

    def templates(self, person_id: str, space: str) -> list[Template]:
        cipher = self._cipher(person_id)
        rows = self.database.execute(
            "SELECT id, colour, sealed_vector FROM photos JOIN templates ON photo = id "
            "WHERE person = ? AND space = ?",
            (person_id, space),
        )
        return [
            Template(np.frombuffer(cipher.open(sealed, f"{photo} in {space}"), "<f4"), bool(colour))
            for photo, colour, sealed in rows
        ]

    def photos(self, person_id: str) -> list[bytes]:
        """Each photo's face and its surroundings, as a JPEG."""
        cipher = self._cipher(person_id)
        query = "SELECT id, sealed_jpeg FROM photos WHERE person = ?"
        rows = self.database.execute(query, (person_id,))
        return [cipher.open(sealed, f"photo {photo}") for photo, sealed in rows]

    def changed_since(self, sequence: int) -> list[tuple[int, str]]:
        """The sequence number and person of each later change, in order."""
        query = "SELECT sequence, person FROM changes WHERE sequence > ? ORDER BY sequence"
        return self.database.execute(query, (sequence,))

    def add(self, name: str) -> str:
        """Returns the new person's id."""
        person_id, secret = str(uuid.uuid4()), os.urandom(KEY_BYTES)
        sealed_key = self._key.people.seal(secret, f"key of {person_id}")
        sealed_name = Cipher(secret).seal(tidy_name(name).encode(), f"name of {person_id}")
        with self._change(person_id, "added"):
            self.database.execute(
                "INSERT INTO people (id, sealed_key, sealed_name) VALUES (?, ?, ?)",
                (person_id, sealed_key, sealed_name),
            )
        return person_id

    def add_photo(self, person_id: str, jpeg: bytes, space: str, template: Template) -> None:
        photo = str(uuid.uuid4())
        vector = template.vector.astype("<f4").tobytes()
        with self._change(person_id, "photo_added"):
            cipher = self._cipher(person_id)
            self.database.execute(
                "INSERT INTO photos VALUES (?, ?, ?, ?)",
                (photo, person_id, template.colour, cipher.seal(jpeg, f"photo {photo}")),
            )
            self.database.execute(
                "INSERT INTO templates VALUES (?, ?, ?)",
                (photo, space, cipher.seal(vector, f"{photo} in {space}")),
            )

    def set_enabled(self, person_id: str, enabled: bool) -> None:
        with self._change(person_id, "enabled" if enabled else "disabled"):
            self._cipher(person_id)
            query = "UPDATE people SET enabled = ? WHERE id = ?"
            self.database.execute(query, (enabled, person_id))

    def delete(self, person_id: str) -> None:
        """Overwrites the person's key, name, photos and templates. Their events keep the id."""
        with self._change(person_id, "deleted"):
            self._cipher(person_id)
            self.database.execute("DELETE FROM people WHERE id = ?", (person_id,))
        self.database.wipe_journal()

    @contextmanager
    def _change(self, person_id: str, kind: str) -> Iterator[None]:
        """Every write goes through here: readers find out what changed from these rows alone."""
        with self.database.transaction():
            yield
            self.database.execute(
                "INSERT INTO changes (time, author, person, kind) VALUES (?, ?, ?, ?)",
                (time.time(), self._author, person_id, kind),
            )

    def _select(self, condition: str = "", *values: str) -> list[Person]:
        rows = self.database.execute(
            "SELECT id, sealed_key, sealed_name, enabled, "
            f"(SELECT count(*) FROM photos WHERE person = people.id) FROM people {condition}",
            values,
        )
        people = []
        for person_id, sealed_key, sealed_name, enabled, photos in rows:
            name = self._unwrap(person_id, sealed_key).open(sealed_name, f"name of {person_id}")
            people.append(Person(person_id, name.decode(), bool(enabled), photos))
        return people

    def _cipher(self, person_id: str) -> Cipher:
        """Raises if there is no such person."""
        rows = self.database.execute("SELECT sealed_key FROM people WHERE id = ?", (person_id,))
        if not rows:
            raise NightgateError(f"Nobody is enrolled with the id {person_id}.")
        return self._unwrap(person_id, rows[0][0])

    def _unwrap(self, person_id: str, sealed_key: bytes) -> Cipher:
        return Cipher(self._key.people.open(sealed_key, f"key of {person_id}"))
