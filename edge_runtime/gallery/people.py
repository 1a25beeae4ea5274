"""Who is enrolled. Names, photos and templates are encrypted under a key per person."""

import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.names import name_key, tidy_name
from edge_runtime.gallery.person import Person, Record, Template
from edge_runtime.gallery.profile import NO_PROFILE, Profile
from edge_runtime.store.database import Database
from edge_runtime.store.keys import KEY_BYTES, Cipher, MasterKey
from edge_runtime.store.lease import MEMBER_FACT

_PERSON = (
    "id, sealed_key, sealed_details, enabled, "
    "(SELECT count(*) FROM photos WHERE photos.person = people.id)"
)


class UnknownPerson(NotFound):
    def __init__(self, name_or_id: str) -> None:
        super().__init__(f"Nobody is enrolled as {name_or_id!r}. See `nightgate people`.")


class People:
    def __init__(self, database: Database, key: MasterKey, author: str) -> None:
        """Changes are recorded as made by `author`."""
        self.database = database
        self._key = key
        self.author = author

    def all(self) -> list[Person]:
        people = (record.person for record in self.since(0) if record.person)
        return sorted(people, key=lambda person: name_key(person.name))

    def get(self, person_id: str) -> Person | None:
        rows = self.database.execute(f"SELECT {_PERSON} FROM people WHERE id = ?", (person_id,))
        return self._open(*rows[0])[0] if rows else None

    def find(self, name_or_id: str) -> Person:
        wanted = name_key(name_or_id)
        if person := self.get(wanted) or self._named(wanted):
            return person
        raise UnknownPerson(name_or_id)

    def since(self, sequence: int, space: str | None = None, limit: int = -1) -> list[Record]:
        """Whoever changed later, as they are now, in the order of their last changes."""
        records: list[Record] = []
        if not self.database.execute(
            "SELECT 1 FROM changes WHERE sequence > ? LIMIT 1", (sequence,)
        ):
            return records  # as before nearly every search
        with self.database.transaction(write=False):
            for person_id, number, when, *row in self.database.execute(
                f"SELECT person, sequence, time, {_PERSON} FROM changes AS this "
                "LEFT JOIN people ON id = person WHERE sequence > ? AND NOT EXISTS "
                "(SELECT 1 FROM changes WHERE person = this.person AND sequence > this.sequence) "
                "ORDER BY sequence LIMIT ?",
                (sequence, limit),
            ):
                person, cipher = self._open(*row) if row[0] else (None, None)
                templates = self._templates(cipher, person_id, space) if cipher and space else []
                records.append(Record(person_id, number, when, person, templates))
        return records

    def templates(self, person_id: str, space: str) -> list[Template]:
        return self._templates(self._cipher(person_id), person_id, space)

    def photos(self, person_id: str, lacking_space: str = "") -> dict[str, bytes]:
        """Each photo's face and its surroundings as a JPEG, by id; or those not yet in a space."""
        rows = self.database.execute(
            "SELECT id, sealed_jpeg FROM photos WHERE person = ? AND length(sealed_jpeg) "
            "AND NOT EXISTS (SELECT 1 FROM templates WHERE photo = id AND space = ?)",
            (person_id, lacking_space),
        )
        cipher = self._cipher(person_id)
        return {photo: cipher.open(sealed, f"photo {photo}") for photo, sealed in rows}

    def lacking(self, space: str) -> list[str]:
        """Who has a photo with no template in this space."""
        rows = self.database.execute(
            "SELECT DISTINCT person FROM photos "
            "WHERE NOT EXISTS (SELECT 1 FROM templates WHERE photo = id AND space = ?)",
            (space,),
        )
        return [person_id for (person_id,) in rows]

    def add(self, name: str, profile: Profile = NO_PROFILE) -> str:
        """Returns the new person's id. The caller has checked that the name is free."""
        person = Person(str(uuid.uuid4()), tidy_name(name), True, 0, profile)
        with self._change(person.id, "added"):
            self._insert(person)
        return person.id

    def add_photo(self, person_id: str, jpeg: bytes, space: str, template: Template) -> None:
        with self._change(person_id, "photo_added"):
            self._insert_photo(self._cipher(person_id), person_id, jpeg, space, template)

    def remove_photo(self, person_id: str, photo: str) -> None:
        with self._change(person_id, "photo_removed"):
            if photo not in self.photos(person_id):
                raise NotFound("This person has no such photo.")
            self.database.execute("DELETE FROM photos WHERE id = ?", (photo,))
        self.database.wipe_journal()

    def add_template(self, person_id: str, photo: str, space: str, vector: np.ndarray) -> None:
        """Derived from a stored photo, so it is no change to the person."""
        self._insert_template(self._cipher(person_id), photo, space, vector)

    def update(self, person_id: str, changes: Mapping[str, Any], name: str | None = None) -> None:
        """Sets fields of the person's profile, and their name if one is given."""
        with self._change(person_id, "updated"):
            cipher, person = self._cipher(person_id), self.find(person_id)
            name = person.name if name is None else tidy_name(name)
            if name_key(name) != name_key(person.name) and self._named(name_key(name)):
                raise NightgateError(f"Someone else is enrolled as {name}.")
            changed = replace(person, name=name, profile=person.profile.changed(changes))
            query = "UPDATE people SET sealed_details = ? WHERE id = ?"
            self.database.execute(query, (_sealed_details(cipher, changed), person_id))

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

    def copy_in(self, record: Record, space: str) -> None:
        """Makes a person as a hub has them, with templates and no photos."""
        with self.database.transaction():
            self.database.execute("DELETE FROM people WHERE id = ?", (record.id,))
            if record.person:
                cipher = self._insert(record.person)
                for template in record.templates:
                    self._insert_photo(cipher, record.id, None, space, template)
            self.note_change(record.id, "copied" if record.person else "deleted", time.time())

    def note_change(self, person_id: str, kind: str, when: float) -> None:
        """Follows every write: readers find out what changed from these rows alone."""
        self.database.execute(
            "INSERT INTO changes (time, author, person, kind) VALUES (?, ?, ?, ?)",
            (when, self.author, person_id, kind),
        )

    @contextmanager
    def _change(self, person_id: str, kind: str) -> Iterator[None]:
        with self.database.transaction():
            if self.database.fact(MEMBER_FACT):
                raise NightgateError("This door gets its people from a hub. Change them there.")
            yield
            self.note_change(person_id, kind, time.time())

    def _named(self, key: str) -> Person | None:
        return next((person for person in self.all() if name_key(person.name) == key), None)

    def _open(
        self, person_id: str, sealed_key: bytes, sealed: bytes, enabled: int, photos: int
    ) -> tuple[Person, Cipher]:
        cipher = self._unwrap(person_id, sealed_key)
        details = json.loads(cipher.open(sealed, f"details of {person_id}"))
        name, profile = details.pop("name"), Profile(**details) if details else NO_PROFILE
        return Person(person_id, name, bool(enabled), photos, profile), cipher

    def _templates(self, cipher: Cipher, person_id: str, space: str) -> list[Template]:
        rows = self.database.execute(
            "SELECT id, colour, sealed_vector FROM photos JOIN templates ON photo = id "
            "WHERE person = ? AND space = ?",
            (person_id, space),
        )
        return [
            Template(np.frombuffer(cipher.open(sealed, f"{photo} in {space}"), "<f4"), bool(colour))
            for photo, colour, sealed in rows
        ]

    def _insert(self, person: Person) -> Cipher:
        cipher = Cipher(secret := os.urandom(KEY_BYTES))
        sealed_key = self._key.people.seal(secret, f"key of {person.id}")
        row = person.id, sealed_key, _sealed_details(cipher, person), person.enabled
        self.database.execute("INSERT INTO people VALUES (?, ?, ?, ?)", row)
        return cipher

    def _insert_photo(
        self, cipher: Cipher, person_id: str, jpeg: bytes | None, space: str, template: Template
    ) -> None:
        photo = str(uuid.uuid4())
        sealed = b"" if jpeg is None else cipher.seal(jpeg, f"photo {photo}")
        row = photo, person_id, template.colour, sealed
        self.database.execute("INSERT INTO photos VALUES (?, ?, ?, ?)", row)
        self._insert_template(cipher, photo, space, template.vector)

    def _insert_template(self, cipher: Cipher, photo: str, space: str, vector: np.ndarray) -> None:
        sealed = cipher.seal(vector.astype("<f4").tobytes(), f"{photo} in {space}")
        self.database.execute("REPLACE INTO templates VALUES (?, ?, ?)", (photo, space, sealed))

    def _cipher(self, person_id: str) -> Cipher:
        """Raises if there is no such person."""
        rows = self.database.execute("SELECT sealed_key FROM people WHERE id = ?", (person_id,))
        if not rows:
            raise UnknownPerson(person_id)
        return self._unwrap(person_id, rows[0][0])

    def _unwrap(self, person_id: str, sealed_key: bytes) -> Cipher:
        return Cipher(self._key.people.open(sealed_key, f"key of {person_id}"))


def _sealed_details(cipher: Cipher, person: Person) -> bytes:
    details = {"name": person.name} | person.profile.model_dump(mode="json", exclude_defaults=True)
    return cipher.seal(json.dumps(details).encode(), f"details of {person.id}")
