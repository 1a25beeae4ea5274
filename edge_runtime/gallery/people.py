"""Who is enrolled. Every change to a person passes through here, and leaves a row in `changes`."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.names import employee_key, name_key, tidy_name
from edge_runtime.gallery.change_log import ChangeLog, differences
from edge_runtime.gallery.person import Person, PersonChange, Record, Template
from edge_runtime.gallery.person_photos import PersonPhotos, open_night, seal_night
from edge_runtime.gallery.person_rows import PersonRows, Stored, UnknownPerson
from edge_runtime.gallery.pins import PinResult, Pins, hash_pin
from edge_runtime.gallery.profile import NO_PROFILE, FieldError, Profile
from edge_runtime.gallery.tombstones import Tombstones
from edge_runtime.store.database import Database
from edge_runtime.store.keys import Cipher, MasterKey
from edge_runtime.store.lease import MEMBER_FACT


class People:
    def __init__(
        self,
        database: Database,
        key: MasterKey,
        author: str,
        today: Callable[[], date],
        by_roster: bool = False,
    ) -> None:
        """Changes are recorded as made by `author`."""
        self.database = database
        self.author = author
        self.rows = PersonRows(database, key)
        self.tombstones = Tombstones(database, self.rows)
        self._key = key
        self._today = today
        self._photos = PersonPhotos(database)
        self._log = ChangeLog(database, self.rows, author, by_roster)
        self._pins = Pins(database, self.rows, self._log)

    def for_roster(self) -> "People":
        """The same, with changes marked as a roster's and not as made by hand."""
        return People(self.database, self._key, self.author, self._today, by_roster=True)

    # Finding people

    def all(self) -> list[Person]:
        return sorted(self._where("1"), key=lambda person: name_key(person.name))

    def get(self, person_id: str) -> Person | None:
        found = self._where("people.id = ?", person_id)
        return found[0] if found else None

    def require(self, person_id: str) -> Person:
        """By id alone."""
        return self.rows.stored(person_id).person

    def find(self, name_or_id: str) -> Person:
        """By id, name or employee id."""
        by_id = self.get(name_key(name_or_id)) if name_or_id.isascii() else None
        found = [by_id] if by_id else self.named(name_or_id) or self.with_employee_id(name_or_id)
        if not found:
            raise UnknownPerson(name_or_id)
        if len(found) > 1:
            choices = " or ".join(f"{x.id} ({x.name}, {x.profile.employee_id})" for x in found[:5])
            raise NightgateError(f"{len(found)} people go by {name_or_id!r}. Give {choices}.")
        return found[0]

    def named(self, name: str) -> list[Person]:
        """Several people share a name only if their employee ids differ."""
        key = name_key(name)
        found = self._where("name_tag = ?", self.rows.tag("name", key))
        return [person for person in found if name_key(person.name) == key]

    def with_employee_id(self, employee_id: str | None) -> list[Person]:
        key = employee_key(employee_id)
        found = self._where("employee_tag = ?", self.rows.tag("employee", key)) if key else []
        return [person for person in found if employee_key(person.profile.employee_id) == key]

    def with_card(self, card: Profile) -> list[Person]:
        if card.card_number is None:
            return []
        found = self._where("card_tag = ?", self.rows.tag("card", card.card_number))
        return [person for person in found if person.profile.shares_card(card)]

    def by_card(self, card_number: int, facility_code: int | None = None) -> Person | None:
        """The one person whose card this is, enabled or not. None if it could be either of two."""
        card = Profile.model_construct(card_number=card_number, facility_code=facility_code)
        found = self.with_card(card)
        return found[0] if len(found) == 1 else None

    def since(self, sequence: int, space: str | None = None, limit: int = -1) -> list[Record]:
        """Whoever changed later, as they are now, in the order of their last changes."""
        with self.database.transaction(write=False):
            records = []
            for person_id, number, when, decided in self._log.last_of_each(sequence, limit):
                record = Record(person_id, number, when, None, [], decided=decided)
                if stored := self.rows.stored_or_none(person_id):
                    templates = self._photos.templates(stored, space) if space else []
                    night = open_night(stored.cipher, person_id, stored.sealed_night, space or "")
                    record = replace(
                        record,
                        person=stored.person,
                        templates=templates,
                        pin_hash=stored.pin_hash,
                        night=night,
                    )
                records.append(record)
        return records

    def revision(self, person_id: str) -> int | None:
        """The number of their last change."""
        query = "SELECT max(sequence) FROM changes WHERE person = ?"
        return self.database.execute(query, (person_id,))[0][0]

    def cipher(self, person_id: str) -> Cipher:
        """What this seals can no longer be opened once the person is deleted."""
        return self.rows.stored(person_id).cipher

    def may_learn(self, person: Person) -> bool:
        """Whether they have agreed to learning. A consent counts from its day on."""
        day = person.profile.learning_consent_date
        return day is not None and day <= self._today()

    # Adding, changing and deleting

    def require_editable(self) -> None:
        if self.database.fact(MEMBER_FACT):
            raise NightgateError("This door gets its people from a hub. Change them there.")

    def add(self, name: str, profile: Profile = NO_PROFILE, enabled: bool = True) -> str:
        """Returns the new person's id."""
        person = Person(str(uuid.uuid4()), tidy_name(name), enabled, 0, profile)
        with self._editing():
            self._check_unique(None, person)
            self._log.save(self.rows.create(person), "added", differences(None, person))
            self.tombstones.remove_person(person)
        return person.id

    def update(self, person_id: str, changes: Mapping[str, Any], name: str | None = None) -> None:
        """Sets fields of the person's profile, and their name if one is given."""
        with self._editing():
            stored = self.rows.stored(person_id)
            old = stored.person
            name = old.name if name is None else tidy_name(name)
            stored.person = replace(old, name=name, profile=old.profile.changed(changes))
            if stored.person == old:
                return
            self._check_unique(old, stored.person)
            old_consent = old.profile.learning_consent_date
            redated = old_consent not in (None, stored.person.profile.learning_consent_date)
            withdrawn = redated and not self.may_learn(stored.person)
            if withdrawn:
                self._forget_views(stored)
            if name_key(name) != name_key(old.name) and not self._log.by_roster:
                self.tombstones.add_former_name(old.name)
            self._log.save(stored, "updated", differences(old, stored.person))
        if withdrawn:
            self.database.wipe_journal()

    def set_enabled(self, person_id: str, enabled: bool) -> None:
        with self._editing():
            stored = self.rows.stored(person_id)
            old = stored.person
            stored.person = replace(old, enabled=enabled)
            self._log.save(
                stored, "enabled" if enabled else "disabled", differences(old, stored.person)
            )

    def add_look_alikes(self, first_id: str, second_id: str) -> None:
        """Records that these two are different people, although their faces match."""
        with self._editing():
            for person_id, other_id in ((first_id, second_id), (second_id, first_id)):
                stored = self.rows.stored(person_id)
                old = stored.person
                if other_id not in old.look_alikes:
                    stored.person = replace(old, look_alikes=(*old.look_alikes, other_id))
                    self._log.save(stored, "look_alike_added", differences(old, stored.person))

    def delete(self, person_id: str, note: str = "") -> None:
        """Overwrites the person's key, name, photos and templates. Their events keep the id.

        `note` stays in the audit log.
        """
        with self._editing():
            self._erase(self.rows.stored(person_id), time.time(), note)
        self.database.wipe_journal()

    # Photos and templates

    def photos(self, person_id: str, lacking_space: str = "") -> dict[str, bytes]:
        """Each photo's face and its surroundings as a JPEG, by id; or those not yet in a space."""
        return self._photos.jpegs(self.cipher(person_id), person_id, lacking_space)

    def templates(self, person_id: str, space: str) -> list[Template]:
        return self._photos.templates(self.rows.stored(person_id), space)

    def spaces(self, person_id: str) -> list[str]:
        """In which they have templates."""
        query = "SELECT DISTINCT space FROM photos JOIN templates ON photo = id WHERE person = ?"
        return [space for (space,) in self.database.execute(query, (person_id,))]

    def lacking(self, space: str) -> list[str]:
        """Who has a photo with no template in this space."""
        rows = self.database.execute(
            "SELECT DISTINCT person FROM photos "
            "WHERE NOT EXISTS (SELECT 1 FROM templates WHERE photo = id AND space = ?)",
            (space,),
        )
        return [person_id for (person_id,) in rows]

    def add_photo(
        self,
        person_id: str,
        jpeg: bytes,
        space: str,
        template: Template,
        file_tag: bytes | None = None,
    ) -> None:
        """`file_tag` is that of the file which the JPEG was cut from."""
        with self._editing():
            stored = self.rows.stored(person_id)
            photo = self._photos.insert(stored, jpeg, space, template)
            if file_tag:
                self._photos.note_file(photo, file_tag)
            self.tombstones.remove_files([file_tag, self.file_tag(jpeg)])
            self._log.save(stored, "photo_added")

    def remove_photo(self, person_id: str, photo: str) -> None:
        with self._editing():
            stored = self.rows.stored(person_id)
            jpeg = self._photos.jpegs(stored.cipher, person_id).get(photo)
            if jpeg is None:
                raise NotFound("This person has no such photo.")
            files = [tag for tag, of in self._photos.file_tags(person_id).items() if of == photo]
            self.tombstones.add_files([*files, self.file_tag(jpeg)])
            self.database.execute("DELETE FROM photos WHERE id = ?", (photo,))
            self._forget_views(stored)  # they were accepted for matching that photo
            self._log.save(stored, "photo_removed")
        self.database.wipe_journal()

    def add_template(self, person_id: str, photo: str, space: str, vector: np.ndarray) -> None:
        """Gives a stored photo its template in another space. The change takes it to the doors."""
        with self.database.transaction():
            stored = self.rows.stored(person_id)
            self._photos.insert_template(stored.cipher, photo, space, vector)
            self._log.save(stored, "template_added")

    def night_template(self, person_id: str, space: str) -> np.ndarray | None:
        stored = self.rows.stored(person_id)
        return open_night(stored.cipher, person_id, stored.sealed_night, space)

    def set_night_template(self, person_id: str, space: str, vector: np.ndarray | None) -> None:
        """The mean of their views at the door, which `Index` adds to their colour templates."""
        with self._editing():
            stored = self.rows.stored(person_id)
            if vector is not None and not self.may_learn(stored.person):
                raise NightgateError(f"{stored.person.name} has not agreed to learning.")
            stored.sealed_night = seal_night(stored, space, vector)
            self._log.save(stored, "night_template_removed" if vector is None else "night_template")

    def file_tag(self, data: bytes) -> bytes:
        return self.rows.tag("file", hashlib.sha256(data).hexdigest()) or b""

    def file_tags(self, person_id: str) -> set[bytes]:
        """Of the files that they were enrolled from."""
        return set(self._photos.file_tags(person_id))

    # PINs

    def set_pin(self, person_id: str, pin: str) -> None:
        self.set_pin_hash(person_id, hash_pin(pin))

    def clear_pin(self, person_id: str) -> None:
        self.set_pin_hash(person_id, None)

    def set_pin_hash(self, person_id: str, pin_hash: bytes | None) -> None:
        """For a caller that has hashed the PIN before taking the write lock."""
        with self._editing():
            self._pins.set_hash(person_id, pin_hash)

    def pin_hash(self, person_id: str) -> bytes | None:
        return self.rows.stored(person_id).pin_hash

    def pin_locked(self, person_id: str) -> bool:
        return self._pins.locked(person_id, time.time())

    def verify_pin(self, person_id: str, pin: str, now: float | None = None) -> PinResult:
        return self._pins.verify(person_id, pin, time.time() if now is None else now)

    # The audit log

    def history(self, person_id: str, after: int = 0) -> list[PersonChange]:
        """Their changes, oldest first."""
        return self._log.where("person = ? AND sequence > ?", person_id, after)

    def change(self, sequence: int) -> PersonChange:
        return self._log.where("sequence = ?", sequence)[0]

    def verify(self) -> int:
        return self.rows.verify()

    # Hubs, restores and upgrades

    def copy_in(self, record: Record, space: str) -> None:
        """Makes a person as a hub has them, with templates and no photos. They keep their key."""
        with self.database.transaction():
            if record.person is None:
                self.database.execute("DELETE FROM people WHERE id = ?", (record.id,))
                self._log.append(record.id, "deleted", time.time())
                return
            stored = self.rows.stored_or_none(record.id) or self.rows.create(record.person)
            if stored.pin_hash != record.pin_hash:
                self._pins.forget_tries(record.id)
            stored.person = record.person
            stored.pin_hash = record.pin_hash
            self.database.execute("DELETE FROM photos WHERE person = ?", (record.id,))
            for template in record.templates:
                self._photos.insert(stored, None, space, template)
            stored.sealed_night = seal_night(stored, space, record.night)
            if not record.person.profile.learning_consent_date:
                self._forget_views(stored)
            self._log.save(stored, "copied")

    def revoke(self, person_id: str, deleted: bool, when: float) -> None:
        """Deletes or disables them, under the time of a change that a restore has lost."""
        with self.database.transaction():
            stored = self.rows.stored(person_id)
            if deleted:
                self._erase(stored, when, "")
            else:
                stored.person = replace(stored.person, enabled=False)
                self._log.save(stored, "disabled", when=when)

    def adopt_released(self) -> None:
        """Authenticates the rows of a database of format 2, as they stand. Only its upgrade may."""
        with self.database.transaction():
            for row in self.rows.where("people.mac IS NULL"):
                self.rows.write(self.rows.open(row, trusted=True), row.revision)

    def _where(self, condition: str, *values: Any) -> list[Person]:
        return [self.rows.open(row).person for row in self.rows.where(condition, values)]

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with self.database.transaction():
            self.require_editable()
            yield

    def _check_unique(self, old: Person | None, new: Person) -> None:
        """Only what changes is checked, so a clash from an earlier release blocks nothing else."""
        before = old.profile if old else NO_PROFILE
        employee = employee_key(new.profile.employee_id)
        if employee != employee_key(before.employee_id):
            for other in self.with_employee_id(employee):
                raise FieldError("employee_id", f"That employee id is {other.name}'s.")
        card = new.profile.facility_code, new.profile.card_number
        if card != (before.facility_code, before.card_number):
            for other in self.with_card(new.profile):
                if other.id != new.id:
                    raise FieldError("card_number", f"That card is {other.name}'s.")
        if not employee and (old is None or name_key(old.name) != name_key(new.name)):
            for other in self.named(new.name):
                raise FieldError(
                    "name",
                    f"Someone else is enrolled as {other.name}. "
                    "Give a namesake an employee id, or another name.",
                )

    def _erase(self, stored: Stored, when: float, note: str) -> None:
        person_id = stored.person.id
        self.tombstones.add_person(stored.person)
        self.tombstones.add_files(self._photos.file_tags(person_id))
        self.database.execute("DELETE FROM people WHERE id = ?", (person_id,))
        self._log.append(person_id, "deleted", when, detail={"note": note} if note else None)

    def _forget_views(self, stored: Stored) -> None:
        stored.sealed_night = None
        self.database.execute("DELETE FROM door_views WHERE person = ?", (stored.person.id,))
