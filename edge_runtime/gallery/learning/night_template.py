"""Adds confirmed night views to a person's template, unless that could let someone else in.

The template is the photo plus the mean of the views. The views together never outweigh the photo,
and each is judged against the photo alone, so the template cannot drift away by steps.
"""

from enum import Enum

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.gallery.learning.views import DoorViews, View
from edge_runtime.gallery.match import Matcher
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.store import audit

MAX_TEMPLATE_VIEWS = 8
# Someone with a borrowed card or PIN can come back. This many tries fit within the door's rate.
_PERSISTENT_TRIES = 1000
_CLEAR_OF_OTHERS = 0.15


class Objection(Enum):
    DAY_VIEW = "It was taken by day."
    OTHER_RECOGNISER = "It was taken with another recogniser."
    NO_COLOUR_PHOTO = "The person has no colour photo to anchor it."
    LOOK_ALIKE = "The person has a look-alike, who could be in it."
    FAR_FROM_PHOTO = "It is too unlike the person's photo."
    CLOSE_TO_OTHERS = "It is too like someone else who is enrolled."


def close_to_others(matcher: Matcher, person: Person, embedding: np.ndarray, colour: bool) -> bool:
    """Whether anyone else's template comes near to matching, or near to the person's own score."""
    excess = matcher.scores(embedding, colour) - matcher.levels(colour, comparisons=1)
    own_rows = matcher.index.rows(person)
    own = excess[own_rows].max(initial=-np.inf)
    excess[own_rows] = -np.inf
    return not excess.max() < min(0, own - _CLEAR_OF_OTHERS)


def objection(matcher: Matcher, person: Person, embedding: np.ndarray) -> Objection | None:
    """Why this night view may not join the person's template."""
    if person.look_alikes:
        return Objection.LOOK_ALIKE
    index = matcher.index
    photo_rows = [row for row in index.rows(person) if index.colour[row]]
    if not photo_rows:
        return Objection.NO_COLOUR_PHOTO
    needed = matcher.site_thresholds.level("night", _PERSISTENT_TRIES * len(photo_rows))
    if not index.scores(embedding, rows=photo_rows).max() >= needed:
        return Objection.FAR_FROM_PHOTO
    if close_to_others(matcher, person, embedding, colour=False):
        return Objection.CLOSE_TO_OTHERS
    return None


def confirm_view(people: People, matcher: Matcher, view: View) -> None:
    """On an administrator's word that the view shows this person."""
    matcher.index.refresh()
    person = people.find(view.person_id)
    if view.colour:
        found = Objection.DAY_VIEW
    elif view.space != matcher.index.space:
        found = Objection.OTHER_RECOGNISER
    elif refusal := objection(matcher, person, view.vector):
        found = refusal
    else:
        add_to_template(people, view)
        return
    raise NightgateError(f"That view cannot join {person.name}'s template. {found.value}")


def add_to_template(people: People, view: View) -> None:
    """The caller has found no objection. The oldest view gives way once there are enough."""
    views = DoorViews(people)
    with people.database.transaction():
        held = [each for each in views.of(view.person_id) if each.in_template]
        # A person has one template. Views from another recogniser leave it, as do all of them
        # once it has been dropped.
        exists = people.night_template(view.person_id, view.space) is not None
        others = [each.id for each in held if each.space == view.space and each.id != view.id]
        staying = others[-(MAX_TEMPLATE_VIEWS - 1) :] if exists else []
        for each in held:
            views.mark(each, in_template=each.id in staying)
        views.mark(view, in_template=True)
        _rebuild(people, view.person_id, view.space)


def forget_views(people: People, person_id: str, view_id: str | None = None) -> int:
    """Erases one view, or all of them, and takes them out of the template. Returns how many."""
    views = DoorViews(people)
    with people.database.transaction():
        chosen = views.of(person_id) if view_id is None else [views.find(person_id, view_id)]
        for view in chosen:
            views.erase(view)
        for space in {view.space for view in chosen if view.in_template}:
            _rebuild(people, person_id, space)
        if chosen:
            subject = f"{len(chosen)} of their views"
            audit.record(
                people.database, people.author, "views_erased", subject, person_id=person_id
            )
    people.database.wipe_journal()
    return len(chosen)


def _rebuild(people: People, person_id: str, space: str) -> None:
    views = DoorViews(people).of(person_id)
    vectors = [view.vector for view in views if view.in_template and view.space == space]
    people.set_night_template(person_id, space, np.mean(vectors, axis=0) if vectors else None)
