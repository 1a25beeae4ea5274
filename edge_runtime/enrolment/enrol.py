"""Adds photos to the gallery, unless they would let the wrong person in."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import employee_key, tidy_name
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.portrait import Photo, Refused, find_portrait, stored_jpeg
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import UnreadableImage, photo_bytes
from edge_runtime.faces.quality import FRAME_LIMITS, PHOTO_LIMITS, in_colour
from edge_runtime.gallery.match import Matcher
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person, Template
from edge_runtime.gallery.profile import NO_PROFILE, Profile
from edge_runtime.gallery.threshold import Spectra

MAX_PHOTOS = 20
SAME_PHOTO = 0.999

Warn = Callable[[Profile], list[str]]  # why someone with this profile could not enter


@dataclass(frozen=True)
class Enrolment:
    file: str | None
    person: str
    status: Literal["enrolled", "rejected"]
    reason: Reason | None  # why it was rejected
    message: str | None
    person_id: str | None = None
    look_alike: str | None = None  # with a duplicate: the name of whom the face resembles
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Portrait:
    """A photo that is good enough, as it would be stored."""

    template: Template
    jpeg: bytes
    file_tag: bytes | None
    note: str | None


def rejection(file: str | None, name: str, refusal: Refused) -> Enrolment:
    return Enrolment(file, name, "rejected", refusal.reason, str(refusal), None, refusal.look_alike)


class Enroller:
    def __init__(
        self, models: Models, people: People, matcher: Matcher, warn: Warn = lambda _: []
    ) -> None:
        self._models = models
        self._people = people
        self._matcher = matcher
        self._warn = warn

    @property
    def space(self) -> str:
        return self._matcher.index.space

    def enrol(
        self,
        name: str,
        photo: Photo,
        profile: Mapping[str, Any] | None = None,
        *,
        new: bool = False,
        different_person: bool = False,
        read: Future[Picture] | None = None,
    ) -> Enrolment:
        """Adds a person, or a photo to the one of that name, whose profile it never changes.

        `new` refuses a name that exists. `different_person` says that an operator has confirmed
        that this is not the enrolled person whom the face resembles.
        """
        file = str(photo) if isinstance(photo, Path) else None
        fields = profile or {}
        try:
            try:
                name = tidy_name(name)
                limits = NO_PROFILE.changed(fields)
            except NightgateError as error:
                raise Refused(Reason.BAD_ENTRY, str(error)) from error
            portrait = self.examine(photo, read, self.file_tag(photo, read))
            with self.locked():
                person = self._named(name, limits, set(fields), new)
                additions = Additions(self._matcher, person, different_person)
                additions.add(portrait)
                person_id = person.id if person else self._people.add(name, limits)
                additions.store(self._people, person_id)
        except Refused as refusal:
            return rejection(file, name, refusal)
        return self._enrolled(file, person_id, portrait)

    def add_photo(
        self,
        person_id: str,
        photo: Photo,
        *,
        vouched: bool = False,
        different_person: bool = False,
        from_roster: bool = False,
        read: Future[Picture] | None = None,
    ) -> Enrolment:
        """Raises if the person is gone.

        `vouched` says that an operator has confirmed whose face this frame shows. A roster cannot
        bring back a photo that was erased.
        """
        file = str(photo) if isinstance(photo, Path) else None
        name = self._people.require(person_id).name
        try:
            portrait = self.examine(photo, read, self.file_tag(photo, read), vouched)
            if from_roster:
                self.check_not_erased(portrait)
            with self.locked():
                additions = Additions(
                    self._matcher, self._people.require(person_id), different_person
                )
                additions.add(portrait, vouched)
                additions.store(self._people, person_id)
        except Refused as refusal:
            return rejection(file, name, refusal)
        return self._enrolled(file, person_id, portrait)

    def examine(
        self,
        photo: Photo,
        read: Future[Picture] | None = None,
        file_tag: bytes | None = None,
        vouched: bool = False,
    ) -> Portrait:
        """Raises `Refused`. It looks at the photo alone, and not at the gallery."""
        limits = FRAME_LIMITS if vouched else PHOTO_LIMITS
        picture, face, others = find_portrait(photo, self._models.detector, limits, read)
        vector = self._models.photo_encoder.embed(picture, face.landmarks_xy)
        if not np.isfinite(vector).all():
            raise Refused(Reason.ERROR)
        note = f"the largest of {others + 1} faces was enrolled" if others else None
        template = Template(vector, in_colour(picture, face))
        return Portrait(template, stored_jpeg(picture, face), file_tag, note)

    def check_not_erased(self, portrait: Portrait) -> None:
        tags = portrait.file_tag, self._people.file_tag(portrait.jpeg)
        if any(map(self._people.tombstones.has_file, tags)):
            raise Refused(Reason.ERASED)

    def file_tag(self, photo: Photo, read: Future[Picture] | None) -> bytes | None:
        if read:
            wait([read])  # it may be reading the same open file
        if isinstance(photo, np.ndarray):
            return None
        try:
            return self._people.file_tag(photo_bytes(photo))
        except UnreadableImage:
            return None  # `examine` gives the cause

    def is_face_of(self, person: Person, portrait: Portrait) -> bool:
        """True also for someone with no photo, who has no face to hand over."""
        index = self._matcher.index
        index.refresh()
        scores = index.scores(portrait.template.vector, rows=index.rows(person))
        return self._matcher.verifies(scores.max()) if len(scores) else not person.photos

    def duplicate_level(self, portrait: Portrait, more_photos: int) -> float:
        """The score at which it is taken for a colour photo, in a gallery that much larger."""
        spectra: Spectra = "day" if portrait.template.colour else "night"
        return self._matcher.site_thresholds.level(spectra, len(self._matcher.index) + more_photos)

    def additions(self, person: Person | None, different_person: bool = False) -> "Additions":
        self._matcher.index.refresh()
        return Additions(self._matcher, person, different_person)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Faces are checked under the write lock, so that two enrolments cannot both pass."""
        self._matcher.index.refresh()  # first outside it, since there may be much to catch up on
        with self._people.database.transaction():
            self._matcher.index.refresh()
            yield

    def _named(self, name: str, limits: Profile, given: set[str], new: bool) -> Person | None:
        employee = employee_key(limits.employee_id)
        by_id = self._people.get(name.lower())
        found = [by_id] if by_id else self._people.named(name)
        if employee:  # another id is another person
            found = [x for x in found if employee_key(x.profile.employee_id) in (None, employee)]
        if not found:
            for holder in self._people.with_employee_id(employee):
                raise Refused(Reason.BAD_ENTRY, f"that employee id is {holder.name}'s")
            return None
        if len(found) > 1:
            raise Refused(Reason.NAME_TAKEN, "several are, so give the person's id")
        [person] = found
        given = given - {"employee_id"} if person.profile.employee_id else given
        if new or any(getattr(person.profile, key) != getattr(limits, key) for key in given):
            raise Refused(
                Reason.NAME_TAKEN,
                "change that person, or give a namesake another name, or both an employee id",
            )
        return person

    def _enrolled(self, file: str | None, person_id: str, portrait: Portrait) -> Enrolment:
        person = self._people.require(person_id)
        warnings = entry_warnings(self._warn, person.profile, person.enabled, has_photo=True)
        return Enrolment(
            file, person.name, "enrolled", None, portrait.note, person_id, None, warnings
        )


class Additions:
    """Photos for one person, each checked against the gallery and against those before it."""

    def __init__(self, matcher: Matcher, person: Person | None, different_person: bool) -> None:
        self._matcher = matcher
        self._person = person
        self._different_person = different_person
        self._portraits: list[Portrait] = []
        self._look_alikes: set[str] = set()

    @property
    def portraits(self) -> list[Portrait]:
        return self._portraits

    def add(self, portrait: Portrait, vouched: bool = False) -> None:
        """Raises `Refused`. A photo that the person has already is accepted, and not stored."""
        index = self._matcher.index
        vector = portrait.template.vector
        scores = self._matcher.scores(vector, portrait.template.colour)
        own_rows = index.rows(self._person) if self._person else []
        own = [*index.scores(vector, rows=own_rows)]
        own += [each.template.vector @ vector for each in self._portraits]
        best_own = max(own, default=-np.inf)
        if best_own >= SAME_PHOTO:
            return
        if len(own) >= MAX_PHOTOS:
            raise Refused(Reason.TOO_MANY_PHOTOS, str(MAX_PHOTOS))
        scores[own_rows] = -np.inf
        look_alikes = self._resembled(scores, portrait.template.colour, best_own)
        if own and not vouched and not self._matcher.verifies(best_own):
            raise Refused(Reason.MISMATCH, "give a namesake another name, or both an employee id")
        self._look_alikes |= look_alikes
        self._portraits.append(portrait)

    def store(self, people: People, person_id: str) -> None:
        """In the transaction in which the photos were checked."""
        for other_id in sorted(self._look_alikes):
            people.add_look_alikes(person_id, other_id)
        space = self._matcher.index.space
        for each in self._portraits:
            people.add_photo(person_id, each.jpeg, space, each.template, each.file_tag)

    def _resembled(self, scores: np.ndarray, colour: bool, best_own: float) -> set[str]:
        """Whom else a door could take this face for. Raises unless each is known to differ."""
        index = self._matcher.index
        known = self._look_alikes.union(self._person.look_alikes if self._person else ())
        rows = np.flatnonzero(scores >= self._matcher.thresholds(colour)).tolist()
        for row in sorted(rows, key=lambda row: -scores[row]):
            other = index.owner(row)
            if scores[row] >= SAME_PHOTO:
                raise Refused(Reason.DUPLICATE, f"{other.name} has this very photo")
            # Between look-alikes, a photo must be more like the one to whom it is given.
            told_apart = other.id in known and scores[row] < best_own
            if not (told_apart or self._different_person):
                raise Refused(Reason.DUPLICATE, other.name, look_alike=other.name)
        return {index.owner_id(row) for row in rows}


def entry_warnings(warn: Warn, profile: Profile, enabled: bool, has_photo: bool) -> list[str]:
    """Why the person could not enter, at whatever hour they came."""
    if not enabled:
        return ["They are disabled."]
    return [*([] if has_photo else ["They have no photo."]), *warn(profile)]
