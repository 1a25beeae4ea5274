"""Adds one photo to the gallery, unless it would let the wrong person in."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import tidy_name
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.entries import Entry
from edge_runtime.enrolment.portrait import ENOUGH_PX, Photo, Refused, find_portrait, stored_jpeg
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_ahead
from edge_runtime.faces.quality import FRAME_LIMITS, PHOTO_LIMITS, in_colour
from edge_runtime.gallery.match import Matcher
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person, Template
from edge_runtime.gallery.profile import NO_PROFILE

MAX_PHOTOS = 20
_SAME_PHOTO = 0.999


@dataclass(frozen=True)
class Enrolment:
    file: str | None
    person: str
    status: Literal["enrolled", "rejected"]
    reason: Reason | None  # why it was rejected
    message: str | None


def rejection(file: Path | None, name: str, refusal: Refused) -> Enrolment:
    return Enrolment(str(file) if file else None, name, "rejected", refusal.reason, str(refusal))


class Enroller:
    def __init__(self, models: Models, people: People, matcher: Matcher) -> None:
        self._models = models
        self._people = people
        self._matcher = matcher

    def enrol(
        self,
        name: str,
        photo: Photo,
        profile: Mapping[str, Any] | None = None,
        vouched: bool = False,
        read: Future[Picture] | None = None,
    ) -> Enrolment:
        """`vouched` says that an operator has confirmed whose face this frame shows."""
        file = photo if isinstance(photo, Path) else None
        try:
            name = self._add(name, photo, profile or {}, vouched, read)
        except Refused as refusal:
            return rejection(file, name, refusal)
        return Enrolment(str(file) if file else None, name, "enrolled", None, None)

    def enrol_all(self, entries: Sequence[Entry]) -> Iterator[Enrolment]:
        reads = read_ahead((entry.file for entry in entries if not entry.fault), ENOUGH_PX)
        for entry in entries:
            if entry.fault:
                yield rejection(entry.file, entry.name, Refused(Reason.BAD_ENTRY, entry.fault))
            else:
                yield self.enrol(entry.name, entry.file, entry.profile, read=next(reads))

    def _add(
        self,
        name: str,
        photo: Photo,
        profile: Mapping[str, Any],
        vouched: bool,
        read: Future[Picture] | None,
    ) -> str:
        try:
            name = tidy_name(name)
            NO_PROFILE.changed(profile)
        except NightgateError as error:
            raise Refused(Reason.BAD_ENTRY, str(error)) from error
        picture, face = find_portrait(
            photo, self._models.detector, FRAME_LIMITS if vouched else PHOTO_LIMITS, read
        )
        vector = self._models.photo_encoder.embed(picture, face.landmarks_xy)
        if not np.isfinite(vector).all():
            raise Refused(Reason.ERROR)
        template, jpeg = Template(vector, in_colour(picture, face)), stored_jpeg(picture, face)

        # Checked under the write lock, so that two enrolments at once cannot both pass.
        index = self._matcher.index
        with self._people.database.transaction():
            index.refresh()
            person = index.directory.named(name)
            is_new = self._is_new(template, person, vouched)
            person_id = person.id if person else self._people.add(name)
            if is_new:
                self._people.add_photo(person_id, jpeg, index.space, template)
            if profile:
                self._people.update(person_id, profile)
        return person.name if person else name

    def _is_new(self, template: Template, person: Person | None, vouched: bool) -> bool:
        """False if the person has this very photo, so that a roster can be run again."""
        index = self._matcher.index
        scores = index.scores(template.vector)
        own = index.rows(person) if person else []
        if own and scores[own].max() >= _SAME_PHOTO:
            return False
        if len(own) >= MAX_PHOTOS:
            raise Refused(Reason.TOO_MANY_PHOTOS, str(MAX_PHOTOS))
        if len(index):
            others = scores - self._matcher.thresholds(template.colour)
            others[own] = -np.inf
            if others.max() >= 0:
                raise Refused(Reason.DUPLICATE, index.owner(int(others.argmax())).name)
        if own and not vouched and not self._matcher.verifies(scores[own].max()):
            raise Refused(Reason.MISMATCH, "give a namesake another name")
        return True
