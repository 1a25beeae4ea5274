"""Carries out a roster's plan, or rehearses it. The command line, console and API all use this."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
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
)
from edge_runtime.enrolment.outcome import Outcome, outcome_of
from edge_runtime.enrolment.photo_files import PhotoFile
from edge_runtime.enrolment.planner import Options, Plan, Planner
from edge_runtime.enrolment.portrait import Refused, read_portraits
from edge_runtime.enrolment.rehearsal import Rehearsal
from edge_runtime.enrolment.roster import Roster
from edge_runtime.enrolment.sources import open_roster
from edge_runtime.enrolment.step import Step
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.person_rows import BLOCK_CHANGES
from edge_runtime.gallery.pins import hash_pin
from edge_runtime.gallery.template_blocks import store_blocks

# A writer that waits in SQLite tries again every 25 ms during its first 128 ms, and at worst every
# 100 ms after that. The pause after a batch outlasts that, so a lockdown waits for one batch only.
_BATCH_SEC = 0.04
_PAUSE_SEC = 0.028
_SLOW_BATCH_SEC = 0.1  # as on a slow disk or a busy CPU
_PAUSE_AFTER_SLOW_SEC = 0.105
_PASSED_ON = {"employee_id": None, "facility_code": None, "card_number": None}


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
        return Planner(self._people, everyone, self._enroller, self.preview).plan(roster, options)

    def preview(self, plan: Plan) -> list[Outcome]:
        """Judges the photos too. What it refuses, `apply` no longer tries."""
        photos = sum(len(step.photos) for step in plan.steps)
        rehearsal = Rehearsal(photos, plan.options.different_person)
        outcomes = []
        with _reads(plan.steps) as reads:
            for step in plan.steps:
                if _at_hand(step):
                    outcomes.append(self._enrol(step, plan, reads, rehearsal))
                else:
                    outcomes.append(outcome_of(step, self._warn))
        return outcomes

    def apply(self, plan: Plan) -> Iterator[Outcome]:
        """Leavers come first. The write lock is never held for long, nor while a result is out."""
        self._people.require_editable()
        waiting = deque(sorted(plan.steps, key=lambda step: not step.is_leaver))
        with _reads(list(waiting)) as reads:
            yield from self._write_all(waiting, plan, reads)
        if sum(map(_writes, plan.steps)) >= BLOCK_CHANGES:
            store_blocks(self._people.database, self._people.rows)

    def _write_all(
        self, waiting: deque[Step], plan: Plan, reads: Iterator[Future[Picture]]
    ) -> Iterator[Outcome]:
        rested = time.monotonic()
        while waiting:
            if _at_hand(waiting[0]):
                step = waiting.popleft()
                staged = any(photo.staged for photo in step.photos)
                yield self._enrol(step, plan, reads, rehearsal=None)
                # Examining a photo is a pause in the writing, which a staged one does not give.
                if staged and (spent_sec := time.monotonic() - rested) > _BATCH_SEC:
                    time.sleep(_pause_after(spent_sec))
                    rested = time.monotonic()
            elif _is_quick(waiting[0]) and _writes(waiting[0]):
                yield from self._write_batch(waiting)
            elif _writes(waiting[0]):
                yield self._write_alone(waiting.popleft())
            else:
                yield outcome_of(waiting.popleft(), self._warn)

    def _write_batch(self, waiting: deque[Step]) -> list[Outcome]:
        done: list[tuple[Step, str | None]] = []
        writing = None
        out_of_time = False
        start = time.monotonic()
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
        end = time.monotonic()
        resume = end + _pause_after(end - start)
        outcomes = [outcome_of(step, self._warn, person_id) for step, person_id in done]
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
            return outcome_of(step, self._warn)
        return outcome_of(step, self._warn, person_id)

    def _enrol(
        self, step: Step, plan: Plan, reads: Iterator[Future[Picture]], rehearsal: Rehearsal | None
    ) -> Outcome:
        """With a `rehearsal`, it writes nothing."""
        write = rehearsal is None
        enroller = self._enroller()
        refusals: dict[str, Refused] = {}
        portraits: dict[str, Portrait] = {}
        for photo in _at_hand(step):
            try:
                portraits[photo.path] = self._examine(
                    photo, next(reads) if photo.open else None, plan
                )
            except Refused as refusal:
                refusals[photo.path] = refusal
        pin_hash = hash_pin(step.entry.pin) if write and step.sets_pin and step.entry.pin else None
        person_id = None
        try:
            with enroller.locked() if write else nullcontext():
                additions = enroller.additions(step.person, plan.options.different_person)
                for path, portrait in portraits.items():
                    try:
                        if rehearsal:
                            rehearsal.check(step, portrait, enroller)
                        additions.add(portrait)
                    except Refused as refusal:
                        refusals[path] = refusal
                self._settle(step, refusals, additions, whole=plan.roster.table is not None)
                if rehearsal and not step.refused:
                    rehearsal.add(step, additions.portraits)
                elif not step.refused:
                    person_id = self._write(step, pin_hash)
                    additions.store(self._people, person_id)
        except StorageUnavailable:
            raise
        except NightgateError as error:
            person_id = None
            step.refuse(str(error))
        notes = {path: portrait.note for path, portrait in portraits.items()}
        return outcome_of(step, self._warn, person_id, refusals, notes)

    def _examine(self, photo: PhotoFile, read: Future[Picture] | None, plan: Plan) -> Portrait:
        enroller = self._enroller()
        portrait = photo.portrait(enroller, plan.file_tags[photo.path], read)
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
        changes = additions.portraits or step.fields or step.renames or step.sets_pin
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


def _pause_after(batch_sec: float) -> float:
    return _PAUSE_SEC if batch_sec < _SLOW_BATCH_SEC else _PAUSE_AFTER_SLOW_SEC


def _at_hand(step: Step) -> list[PhotoFile]:
    return [photo for photo in step.photos if photo.at_hand]


def _reads(steps: list[Step]) -> AbstractContextManager[Iterator[Future[Picture]]]:
    return closing(read_portraits([x.open for step in steps for x in step.photos if x.open]))


def _writes(step: Step) -> bool:
    return step.disables or step.action in ("add", "update")


def _is_quick(step: Step) -> bool:
    """Whether it can share a transaction: photos and PINs take long, and do so outside the lock."""
    return not step.sets_pin and not _at_hand(step)
