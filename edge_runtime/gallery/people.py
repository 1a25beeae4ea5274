"""Who is enrolled. Names, photos and templates are encrypted under a key per person."""

import json
import os
import time
import unicodedata
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_runtime.errors import NightgateError
from edge_runtime.gallery.database import Database
from edge_runtime.gallery.keys import KEY_BYTES, Cipher, MasterKey
from edge_runtime.gallery.profile import NO_PROFILE, Profile

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    enabled: bool
    photos: int
    profile: Profile = NO_PROFILE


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
        self.author = author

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

    def photos(self, person_id: str, lacking_space: str = "") -> dict[str, bytes]:
        """Each photo's face and its surroundings as a JPEG, by id; or those not yet in a space."""
        rows = self.database.execute(
            "SELECT id, sealed_jpeg FROM photos WHERE person = ? "
            "AND NOT EXISTS (SELECT 1 FROM templates WHERE photo = id AND space = ?)",
            (person_id, lacking_space),
        )
        cipher = self._cipher(person_id)
        return {photo: cipher.open(sealed, f"photo {photo}") for photo, sealed in rows}

    def lacking(self, space: str, since: int = 0) -> list[str]:
        """Who has a photo with no template in this space, of those changed after `since`."""
        rows = self.database.execute(
            "SELECT DISTINCT person FROM photos "
            "WHERE person IN (SELECT person FROM changes WHERE sequence > ?) "
            "AND NOT EXISTS (SELECT 1 FROM templates WHERE photo = id AND space = ?)",
            (since, space),
        )
        return [person_id for (person_id,) in rows]

    def changed_since(self, sequence: int) -> list[tuple[int, str]]:
        """The sequence number and person of each later change, in order."""
        query = "SELECT sequence, person FROM changes WHERE sequence > ? ORDER BY sequence"
        return self.database.execute(query, (sequence,))

    def add(self, name: str) -> str:
        """Returns the new person's id."""
        person_id, secret = str(uuid.uuid4()), os.urandom(KEY_BYTES)
        sealed_key = self._key.people.seal(secret, f"key of {person_id}")
        details = _sealed_details(Cipher(secret), person_id, tidy_name(name), NO_PROFILE)
        with self._change(person_id, "added"):
            self.database.execute(
                "INSERT INTO people (id, sealed_key, sealed_details) VALUES (?, ?, ?)",
                (person_id, sealed_key, details),
            )
        return person_id

    def add_photo(self, person_id: str, jpeg: bytes, space: str, template: Template) -> None:
        photo = str(uuid.uuid4())
        with self._change(person_id, "photo_added"):
            cipher = self._cipher(person_id)
            self.database.execute(
                "INSERT INTO photos VALUES (?, ?, ?, ?)",
                (photo, person_id, template.colour, cipher.seal(jpeg, f"photo {photo}")),
            )
            self.add_template(person_id, photo, space, template.vector)

    def add_template(self, person_id: str, photo: str, space: str, vector: np.ndarray) -> None:
        """Derived from a stored photo, so it is no change to the person."""
        sealed = self._cipher(person_id).seal(vector.astype("<f4").tobytes(), f"{photo} in {space}")
        self.database.execute("REPLACE INTO templates VALUES (?, ?, ?)", (photo, space, sealed))

    def update(self, person_id: str, changes: Mapping[str, Any]) -> None:
        """Sets fields of the person's profile."""
        with self._change(person_id, "updated"):
            cipher, person = self._cipher(person_id), self.get(person_id)
            assert person
            details = _sealed_details(
                cipher, person_id, person.name, person.profile.changed(changes)
            )
            query = "UPDATE people SET sealed_details = ? WHERE id = ?"
            self.database.execute(query, (details, person_id))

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
                (time.time(), self.author, person_id, kind),
            )

    def _select(self, condition: str = "", *values: str) -> list[Person]:
        rows = self.database.execute(
            "SELECT id, sealed_key, sealed_details, enabled, "
            f"(SELECT count(*) FROM photos WHERE person = people.id) FROM people {condition}",
            values,
        )
        people = []
        for person_id, sealed_key, sealed, enabled, photos in rows:
            cipher = self._unwrap(person_id, sealed_key)
            details = json.loads(cipher.open(sealed, f"details of {person_id}"))
            name, profile = details.pop("name"), Profile(**details) if details else NO_PROFILE
            people.append(Person(person_id, name, bool(enabled), photos, profile))
        return people

    def _cipher(self, person_id: str) -> Cipher:
        """Raises if there is no such person."""
        rows = self.database.execute("SELECT sealed_key FROM people WHERE id = ?", (person_id,))
        if not rows:
            raise NightgateError(f"Nobody is enrolled with the id {person_id}.")
        return self._unwrap(person_id, rows[0][0])

    def _unwrap(self, person_id: str, sealed_key: bytes) -> Cipher:
        return Cipher(self._key.people.open(sealed_key, f"key of {person_id}"))


def _sealed_details(cipher: Cipher, person_id: str, name: str, profile: Profile) -> bytes:
    details = {"name": name} | profile.model_dump(mode="json", exclude_defaults=True)
    return cipher.seal(json.dumps(details).encode(), f"details of {person_id}")
