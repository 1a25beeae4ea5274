"""Carries out a roster's plan, or rehearses it. The command line, console and API all use this."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.enrol import (
    Additions,
    Enroller,
    Enrolment,
    Portrait,
    Warn,
    entry_warnings,
    rejection,
)
from edge_runtime.enrolment.photo_files import PhotoFile
from edge_runtime.enrolment.planner import Action, Options, Plan, Planner, Step
from edge_runtime.enrolment.portrait import ENOUGH_PX, Refused
from edge_runtime.enrolment.roster import Roster
from edge_runtime.enrolment.sources import open_roster
from edge_runtime.faces.photos import UnreadableImage, read_ahead
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.person_rows import BLOCK_CHANGES
from edge_runtime.gallery.pins import hash_pin

# A writer that waits in SQLite tries again at most 25 ms later during its first 128 ms. So a
# lockdown that arrives during one batch always gets in during the pause after it.
_BATCH_SEC, _PAUSE_SEC = 0.04, 0.028
_PASSED_ON = {"employee_id": None, "facility_code": None, "card_number": None}


@dataclass(frozen=True)
class Change:
    """What is done for one person, as it is shown."""

    action: Action
    person: str
    person_id: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # of the profile, where they differ
    photos: list[str] = field(default_factory=list)  # to be enrolled, as the roster spells them
    message: str | None = None
    lines: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # why they could not enter afterwards
    needs_photo: bool = False  # whether it was refused only because its photo was not sent


@dataclass(frozen=True)
class Outcome:
    change: Change
    enrolments: list[Enrolment]  # one for each photo that is listed and at hand
    unsent_photos: list[str]  # as the roster spells them


class Importer:
    def __init__(
        self, people: People, enroller: Callable[[], Enroller], warn: Warn = lambda _: []
    ) -> None:
        """`enroller` is called only if there are photos to look at."""
        self._people = people.for_roster()
        self._enroller = cache(enroller)
        self._warn = warn

    def enrol_from(self, source: Path, columns: Columns, options: Options) -> Iterator[Enrolment]:
        """A roster that cannot be read raises at once. The enrolling happens as you iterate."""

        def enrolments() -> Iterator[Any]:
            with open_roster(source, columns) as roster:
                plan = self.plan(roster, replace(options, needs_photo=True))
                yield None
                for outcome in self.apply(plan):
                    yield from outcome.enrolments

        started = enrolments()
        next(started)
        return started

    def plan(
        self, roster: Roster, options: Options, everyone: Iterable[Person] | None = None
    ) -> Plan:
        """Give `everyone` if you have them decrypted already."""
        everyone = self._people.all() if everyone is None else everyone
        return Planner(self._people, everyone, self._enroller).plan(roster, options)

    def preview(self, plan: Plan) -> list[Outcome]:
        """Judges the photos too. What it refuses, `apply` no longer tries."""
        reads = _reads(plan.steps)
        return [
            self._enrol(step, plan, reads, write=False) if _at_hand(step) else self._outcome(step)
            for step in plan.steps
        ]

    def apply(self, plan: Plan) -> Iterator[Outcome]:
        """Leavers come first. The write lock is never held for long, nor while a result is out."""
        waiting = deque(sorted(plan.steps, key=lambda step: not step.is_leaver))
        reads = _reads(list(waiting))
        while waiting:
            if _at_hand(waiting[0]):
                yield self._enrol(waiting.popleft(), plan, reads, write=True)
            elif _is_quick(waiting[0]) and _writes(waiting[0]):
                yield from self._write_batch(waiting)
            elif _writes(waiting[0]):
                yield self._write_alone(waiting.popleft())
            else:
                yield self._outcome(waiting.popleft())
        if sum(bool(_at_hand(step)) for step in plan.steps) >= BLOCK_CHANGES:
            self._enroller().prepare_start()

    def _write_batch(self, waiting: deque[Step]) -> list[Outcome]:
        done: list[tuple[Step, str | None]] = []
        writing = None
        out_of_time = False
        try:
            with self._people.database.transaction():
                deadline = time.monotonic() + _BATCH_SEC
                while waiting and _is_quick(waiting[0]) and not out_of_time:
                    writing = waiting[0]
                    person_id = self._write(writing, None) if _writes(writing) else None
                    done.append((waiting.popleft(), person_id))
                    out_of_time = time.monotonic() > deadline
                writing = None
        except NightgateError as error:
            if writing is None or isinstance(error, StorageUnavailable):
                raise
            writing.refuse(str(error))
            waiting.extendleft(step for step, _ in reversed(done))  # they were rolled back with it
            return []
        resume = time.monotonic() + _PAUSE_SEC
        outcomes = [self._outcome(step, person_id) for step, person_id in done]
        if out_of_time:
            time.sleep(max(0, resume - time.monotonic()))
        return outcomes

    def _write_alone(self, step: Step) -> Outcome:
        pin_hash = hash_pin(step.entry.pin or "")
        try:
            with self._people.database.transaction():
                person_id = self._write(step, pin_hash)
        except StorageUnavailable:
            raise
        except NightgateError as error:
            step.refuse(str(error))
            return self._outcome(step)
        return self._outcome(step, person_id)

    def _enrol(
        self, step: Step, plan: Plan, reads: Iterator[Future[Picture]], write: bool
    ) -> Outcome:
        enroller = self._enroller()
        refusals: dict[str, Refused] = {}
        portraits: dict[str, Portrait] = {}
        for photo in _at_hand(step):
            try:
                portraits[photo.path] = self._examine(photo, next(reads), plan)
            except Refused as refusal:
                refusals[photo.path] = refusal
        pin_hash = hash_pin(step.entry.pin) if write and step.sets_pin and step.entry.pin else None
        person_id = None
        try:
            with enroller.locked() if write else nullcontext():
                additions = enroller.additions(step.person, plan.options.different_person)
                for path, portrait in portraits.items():
                    try:
                        additions.add(portrait)
                    except Refused as refusal:
                        refusals[path] = refusal
                self._settle(step, refusals, additions, whole=plan.roster.table is not None)
                if write and not step.refused:
                    person_id = self._write(step, pin_hash)
                    additions.store(self._people, person_id)
        except StorageUnavailable:
            raise
        except NightgateError as error:
            person_id = None
            step.refuse(str(error))
        notes = {path: portrait.note for path, portrait in portraits.items()}
        return self._outcome(step, person_id, refusals, notes)

    def _examine(self, photo: PhotoFile, read: Future[Picture], plan: Plan) -> Portrait:
        assert photo.open
        enroller = self._enroller()
        try:
            portrait = enroller.examine(photo.open(), read, plan.file_tags[photo.path])
        except UnreadableImage as error:
            raise Refused(Reason.UNREADABLE, str(error)) from error
        if not plan.options.confirm:
            enroller.check_not_erased(portrait)
        return portrait

    def _settle(
        self, step: Step, refusals: dict[str, Refused], additions: Additions, whole: bool
    ) -> None:
        """A table's rows apply together or not at all. A folder has no limits to lose."""
        refused = [photo for photo in step.photos if photo.path in refusals]
        step.photos = [photo for photo in step.photos if photo.path not in refusals]
        for photo in refused:
            refusal = refusals[photo.path]
            if refusal.reason is Reason.ERASED and step.person:
                step.notes.append(f"{photo.spelled} was erased, and stays out")
            elif whole or not (step.photos or step.person):
                step.refuse(f"{photo.spelled}: {refusal}", refusal.reason)
                return
            else:
                step.notes.append(f"{photo.spelled}: {refusal}")
        changes = additions.count or step.fields or step.renames or step.sets_pin
        if step.action == "update" and not changes:
            step.action = "keep"

    def _write(self, step: Step, pin_hash: bytes | None) -> str:
        """Inside a transaction. Returns the person's id."""
        people = self._people
        for key, planned in step.takes.items():
            holder = people.get(planned.id)
            if holder and getattr(holder.profile, key) == getattr(planned.profile, key):
                people.update(holder.id, {key: None})
        if step.person is None:
            person_id = people.add(step.entry.name, step.profile, enabled=not step.disables)
        else:
            person_id = step.person.id
            if step.fields or step.renames:
                self._check_unchanged(step.person)
                people.update(person_id, step.fields, step.entry.name if step.renames else None)
            if step.disables:
                people.set_enabled(person_id, False)
        if pin_hash:
            people.set_pin_hash(person_id, pin_hash)
        return person_id

    def _check_unchanged(self, planned: Person) -> None:
        """Their card or id may have passed to someone earlier in this roster."""
        if self._people.revision(planned.id) == planned.revision:
            return
        now = self._people.require(planned.id)
        before, after = (x.profile.model_copy(update=_PASSED_ON) for x in (planned, now))
        if before != after or planned.name != now.name:
            raise NightgateError("they were changed during the import; run it again")

    def _outcome(
        self,
        step: Step,
        person_id: str | None = None,
        refusals: dict[str, Refused] | None = None,
        notes: dict[str, str | None] | None = None,
    ) -> Outcome:
        person = step.person
        name = person.name if person and not step.renames else step.entry.name
        warnings = []
        if not step.refused and not step.disables and (person is None or person.enabled):
            has_photo = bool(step.photos or (person and person.photos))
            warnings = entry_warnings(self._warn, step.profile, True, has_photo)
        change = Change(
            action=step.action,
            person=name,
            person_id=person_id or (person.id if person else None),
            fields=step.fields,
            photos=[x.spelled for x in (step.entry.photos if step.needs_photo else step.photos)],
            message="; ".join(step.notes) or None,
            lines=step.entry.lines,
            warnings=warnings,
            needs_photo=step.needs_photo,
        )
        unsent = [photo.spelled for photo in step.photos if not photo.open]
        return Outcome(change, _enrolments(step, change, refusals or {}, notes or {}), unsent)


def refusals_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (change.action != "fault", change.action != "held"))


def refused_csv(roster: Roster, changes: Iterable[Change]) -> str:
    refused = (change for change in changes if change.action in ("fault", "held"))
    return roster.refused_csv({line: x.message or "" for x in refused for line in x.lines})


def digest(people: People, plan: Plan, changes: list[Change]) -> str:
    """So that what is applied is what was shown. It is keyed, since it covers the PINs."""
    hidden = [(step.entry.pin, step.person and step.person.revision) for step in plan.steps]
    text = ascii((changes, hidden, plan.file_tags, plan.options))
    return people.file_tag(hashlib.sha256(text.encode()).digest()).hex()


def _enrolments(
    step: Step, change: Change, refusals: dict[str, Refused], notes: dict[str, str | None]
) -> list[Enrolment]:
    paths: list[str | None] = [photo.path for photo in step.entry.photos if photo.open]
    if step.refused and not paths:
        paths = [None]
    erased = {photo.path for photo in step.erased_photos}
    results = []
    for path in paths:
        if path in refusals:
            result = rejection(path, change.person, refusals[path])
        elif step.refused:
            # Where another of their photos is at fault, its reason is not this one's.
            reason = Reason.BAD_ENTRY if refusals else step.reason
            result = Enrolment(path, change.person, "rejected", reason, change.message)
        elif path in erased:
            result = rejection(path, change.person, Refused(Reason.ERASED))
        else:
            warnings = ["They are disabled."] if step.disables else change.warnings
            note = notes.get(path or "")
            result = Enrolment(
                path, change.person, "enrolled", None, note, change.person_id, None, warnings
            )
        results.append(result)
    return results


def _at_hand(step: Step) -> list[PhotoFile]:
    return [photo for photo in step.photos if photo.open]


def _reads(steps: list[Step]) -> Iterator[Future[Picture]]:
    return read_ahead([x.open for step in steps for x in step.photos if x.open], ENOUGH_PX)


def _writes(step: Step) -> bool:
    return step.action in ("add", "update", "disable")


def _is_quick(step: Step) -> bool:
    """Whether it can share a transaction: photos and PINs take long, and do so outside the lock."""
    return not step.sets_pin and not _at_hand(step)
