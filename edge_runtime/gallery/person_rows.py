"""How a person is stored: encrypted under their own key, and authenticated under the site's.

A row's MAC covers the number of the person's last change. So a row that was edited by SQL, or an
older row that was put back, does not verify, and the person then counts as disabled.
"""

import hashlib
import hmac
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.names import employee_key, name_key
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import NO_PROFILE, Profile
from edge_runtime.store.database import Database
from edge_runtime.store.keys import KEY_BYTES, Cipher, MasterKey

BLOCK_CHANGES = 128  # the sequence numbers that one row of `template_blocks` covers

_TAG_BYTES = 16
_PHOTOS = "SELECT group_concat(id || colour) FROM photos WHERE photos.person = people.id"
_COLUMNS = f"people.id, sealed_key, sealed_details, sealed_night, enabled, people.mac, ({_PHOTOS})"
_LAST_CHANGE = "SELECT max(sequence) FROM changes WHERE person = people.id"
_IS_LAST_BETWEEN = (
    "sequence > ? AND sequence <= ? AND NOT EXISTS "
    "(SELECT 1 FROM changes WHERE person = this.person AND sequence > this.sequence)"
)


class UnknownPerson(NotFound):
    def __init__(self, name_or_id: str) -> None:
        super().__init__(f"Nobody is enrolled as {name_or_id!r}. See `nightgate people`.")


class Row(NamedTuple):
    """A person as the database has them, not yet decrypted."""

    id: str
    sealed_key: bytes
    sealed_details: bytes
    sealed_night: bytes | None
    enabled: int
    mac: bytes | None
    photos: str | None  # each one's id and whether it is in colour, with commas between
    revision: int

    @property
    def photo_count(self) -> int:
        return self.photos.count(",") + 1 if self.photos else 0


@dataclass
class Stored:
    """A person decrypted, with what `Person` leaves out. Change it, then write it."""

    person: Person
    cipher: Cipher
    sealed_key: bytes
    sealed_night: bytes | None = None
    pin_hash: bytes | None = field(default=None, repr=False)


class PersonRows:
    def __init__(self, database: Database, key: MasterKey) -> None:
        self._database = database
        self.master = key.people
        self._mac_key = key.derived("person rows")
        self._tag_key = key.derived("person tags")

    def tag(self, kind: str, value: object) -> bytes | None:
        """A keyed hash, by which a value is found again without being stored."""
        if value is None:
            return None
        text = f"{kind} {value}".encode(errors="surrogatepass")
        return hashlib.blake2b(text, key=self._tag_key, digest_size=_TAG_BYTES).digest()

    def tags(self, person: Person) -> tuple[bytes | None, bytes | None, bytes | None]:
        """Of their name, employee id and card."""
        return (
            self.tag("name", name_key(person.name)),
            self.tag("employee", employee_key(person.profile.employee_id)),
            self.tag("card", person.profile.card_number),
        )

    def where(self, condition: str, values: Sequence[Any] = ()) -> list[Row]:
        """A deleted person's row that was put back is left out."""
        rows = self._database.execute(
            f"SELECT {_COLUMNS}, sequence FROM people JOIN changes ON sequence = ({_LAST_CHANGE}) "
            f"WHERE kind != 'deleted' AND {condition}",
            values,
        )
        return list(map(Row._make, rows))

    def stored_or_none(self, person_id: str) -> Stored | None:
        rows = self.where("people.id = ?", (person_id,))
        return self.open(rows[0]) if rows else None

    def stored(self, person_id: str) -> Stored:
        if stored := self.stored_or_none(person_id):
            return stored
        raise UnknownPerson(person_id)

    def newest_change(self) -> int:
        return self._database.execute("SELECT max(sequence) FROM changes")[0][0] or 0

    def last_changed(self, after: int, through: int) -> dict[str, Row | None]:
        """Whoever's last change lies between these sequence numbers, with None if deleted."""
        changes = self._database.execute(
            f"SELECT person, kind, {_COLUMNS}, sequence FROM changes AS this "
            f"LEFT JOIN people ON people.id = person WHERE {_IS_LAST_BETWEEN}",
            (after, through),
        )
        return {x[0]: Row._make(x[2:]) if x[2] and x[1] != "deleted" else None for x in changes}

    def count_last_changed(self, after: int, through: int) -> int:
        query = f"SELECT count(*) FROM changes AS this WHERE {_IS_LAST_BETWEEN}"
        return self._database.execute(query, (after, through))[0][0]

    def drop_block(self, person_id: str) -> None:
        """Comes before each change, so that no copy outlives a photo or a person."""
        self._database.execute(
            "DELETE FROM template_blocks WHERE number = "
            "(SELECT (max(sequence) - 1) / ? FROM changes WHERE person = ?)",
            (BLOCK_CHANGES, person_id),
        )

    def is_authentic(self, row: Row) -> bool:
        return isinstance(row.mac, bytes) and hmac.compare_digest(row.mac, self._mac(row))

    def verify(self) -> int:
        """Returns how many people were checked. Raises if any was changed outside Nightgate."""
        with self._database.transaction(write=False):
            rows = self.where("1")
            present = self._database.execute("SELECT id FROM people")
            expected = self._database.execute(
                "SELECT person FROM (SELECT person, kind, max(sequence) FROM changes "
                "GROUP BY person) WHERE kind != 'deleted'"
            )
        altered = {row.id for row in rows if not self.is_authentic(row)}
        altered.update(person_id for (person_id,) in set(present) ^ set(expected))
        if altered:
            raise NightgateError(
                f"The records of {len(altered)} of the people were altered outside Nightgate, and "
                f"no door admits them: {', '.join(sorted(altered)[:5])}. Check each, then enable "
                "or delete them."
            )
        return len(rows)

    def cipher(self, person_id: str, sealed_key: bytes) -> Cipher:
        return Cipher(self.master.open(sealed_key, f"key of {person_id}"))

    def open(self, row: Row, trusted: bool = False) -> Stored:
        """`trusted` is for rows from before the MAC."""
        cipher = self.cipher(row.id, row.sealed_key)
        details = json.loads(cipher.open(row.sealed_details, f"details of {row.id}").decode())
        name = details.pop("name")
        pin_hash = bytes.fromhex(details.pop("pin", "")) or None
        look_alikes = tuple(details.pop("look_alikes", ()))
        person = Person(
            id=row.id,
            name=name,
            enabled=bool(row.enabled) and (trusted or self.is_authentic(row)),
            photos=row.photo_count,
            profile=Profile(**details) if details else NO_PROFILE,
            has_pin=pin_hash is not None,
            look_alikes=look_alikes,
            revision=row.revision,
        )
        return Stored(person, cipher, row.sealed_key, row.sealed_night, pin_hash)

    def create(self, person: Person) -> Stored:
        """Gives them a key and an empty row, which `write` must fill in the same transaction."""
        secret = os.urandom(KEY_BYTES)
        sealed_key = self.master.seal(secret, f"key of {person.id}")
        self._database.execute(
            "REPLACE INTO people (id, sealed_key, sealed_details, enabled) VALUES (?, ?, x'', 0)",
            (person.id, sealed_key),
        )
        return Stored(person, Cipher(secret), sealed_key)

    def write(self, stored: Stored, revision: int) -> None:
        """Comes after any change to their photos, which the MAC covers."""
        person = stored.person
        details = person.profile.model_dump(mode="json", exclude_defaults=True)
        details["name"] = person.name
        if stored.pin_hash:
            details["pin"] = stored.pin_hash.hex()
        if person.look_alikes:
            details["look_alikes"] = person.look_alikes
        sealed = stored.cipher.seal(json.dumps(details).encode(), f"details of {person.id}")
        query = "SELECT group_concat(id || colour) FROM photos WHERE person = ?"
        [(photos,)] = self._database.execute(query, (person.id,))
        night, enabled = stored.sealed_night, int(person.enabled)
        row = Row(person.id, stored.sealed_key, sealed, night, enabled, None, photos, revision)
        self._database.execute(
            "UPDATE people SET sealed_details = ?, sealed_night = ?, enabled = ?, mac = ?, "
            "name_tag = ?, employee_tag = ?, card_tag = ? WHERE id = ?",
            (sealed, night, enabled, self._mac(row), *self.tags(person), person.id),
        )

    def _mac(self, row: Row) -> bytes:
        photos = sorted(row.photos.split(",")) if row.photos else []
        head = f"{row.id} {row.revision} {row.enabled!r} {photos} {len(row.sealed_details)} "
        text = head.encode() + row.sealed_details + (row.sealed_night or b"")
        return hashlib.blake2b(text, key=self._mac_key, digest_size=_TAG_BYTES).digest()
