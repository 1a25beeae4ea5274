"""The encoder's work for one track: who the face is, and whether it is still the same face."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_runtime.access.attempt import TRIES
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.strobe import without_ambient
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness.patch import Patch
from edge_runtime.faces.pose import turn_of
from edge_runtime.faces.quality import in_colour
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.recogniser import Recogniser

# Two views of one face in one visit score far above this; two faces rarely reach it.
SAME_FACE = 0.55
# Against a frontal portrait, a real three-quarter one scores 0.6 or more, and another's under 0.4.
_SAME_FACE_TURNED = 0.45
_TURNED = 0.15
_NEAR_PROFILE = 0.5  # a low score says nothing here
_SWING_PER_SEC = 0.3  # about 35 degrees a second
# The lead that tells marked look-alikes apart: three deviations of a score.
_LOOK_ALIKE_MARGIN = 0.25
_RECENT_VIEWS = 6


@dataclass(frozen=True)
class View:
    """One face in one frame."""

    frame: Frame
    face: Face

    @cached_property
    def turn(self) -> float:
        return turn_of(self.face)

    @cached_property
    def patch(self) -> Patch:
        return Patch.of(self.frame.picture, self.face.landmarks_xy, self.frame.time_sec)

    @cached_property
    def colour(self) -> bool:
        return in_colour(self.frame.picture, self.face)

    @cached_property
    def picture(self) -> Picture:
        """For the encoder. Liveness gets the frame as it came: a subtraction can mimic motion."""
        frame = self.frame
        if frame.ambient is None or self.colour:
            return frame.picture
        return without_ambient(frame.picture.grey, frame.ambient, self.face.box_xywh)


@dataclass(frozen=True)
class Embedded:
    view: View
    embedding: np.ndarray


class Identity:
    def __init__(self, recogniser: Recogniser, card_owner: str | None) -> None:
        """With a `card_owner`, the face is compared with that person alone."""
        self.changed = False  # whether the track has passed to another face
        self.checked_sec = -np.inf
        self.confirmed_sec = -np.inf  # of the last check that it passed
        self.similarity = 0.0  # to the first view, at the last check
        self.last_look: Embedded | None = None
        self._models = recogniser.models
        self._matcher = recogniser.matcher
        self._card_owner = card_owner
        self._first: Embedded | None = None
        self._latest: Embedded | None = None
        self._followed: View | None = None
        self._swinging: View | None = None
        self._recent: deque[View] = deque(maxlen=_RECENT_VIEWS)
        self._translating: tuple[View, Future[np.ndarray]] | None = None

    @property
    def known(self) -> bool:
        return self._first is not None

    def check(self, view: View) -> bool:
        """Whether this is the face that the track began with.

        Always against the first view, so that a track cannot drift to another face by steps.
        """
        latest = self._embed(view)
        self._first = self._first or latest
        self.checked_sec = view.frame.time_sec
        self.similarity = float(latest.embedding @ self._first.embedding)
        turned = abs(view.turn - self._first.view.turn) > _TURNED
        needed = _SAME_FACE_TURNED if turned else SAME_FACE
        if self.similarity >= needed:
            self.confirmed_sec = self.checked_sec
        excused = abs(view.turn) >= _NEAR_PROFILE or view is self._swinging
        if self.similarity < needed and not excused:
            self.changed = True
        return self.similarity >= needed

    def excuse_swing(self, view: View) -> None:
        """A head in mid-swing is smeared, so a check that fails then is no sign of another face.

        Only for a face that is recognised already. Before that, another face could lend it looks.
        """
        if before := self._followed:
            elapsed_sec = view.frame.time_sec - before.frame.time_sec
            if abs(view.turn - before.turn) > _SWING_PER_SEC * elapsed_sec:
                self._swinging = view
        self._followed = view

    def look(self, view: View, wanted: bool) -> Match | None:
        """Takes each usable view until the face is recognised. A look may end in a later frame."""
        if self._models.heavy and not view.colour:
            return self._look_through_translator(view, wanted)
        return self._match(self._embed(view)) if wanted else None

    def _embed(self, view: View) -> Embedded:
        if self._latest is None or self._latest.view is not view:
            untranslated = view.colour or self._models.heavy
            self._latest = Embedded(view, self._models.embed(view.picture, view.face, untranslated))
        return self._latest

    def _match(self, look: Embedded) -> Match:
        self.last_look = look
        if self._card_owner:
            return self._verify(look, self._card_owner)
        match = self._matcher.match(look.embedding, look.view.colour, TRIES)
        if match.person is None or match.score is None:
            return match
        for other_id in match.person.look_alikes:
            other = self._verify(look, other_id)
            # A look-alike who was deleted has no score, and still has the face.
            if other.score is None or match.score - other.score < _LOOK_ALIKE_MARGIN:
                return self._undecided_between(match, other)
        return match

    def _undecided_between(self, match: Match, other: Match) -> Match:
        assert match.person
        candidates = [match.person]
        if other.person and other.score and match.threshold and other.score >= match.threshold:
            candidates.append(other.person)
        return replace(match, reason=Reason.AMBIGUOUS, person=None, candidates=tuple(candidates))

    def _verify(self, look: Embedded, person_id: str) -> Match:
        return self._matcher.verify(look.embedding, look.view.colour, person_id, TRIES)

    def _look_through_translator(self, view: View, wanted: bool) -> Match | None:
        """A heavy translator takes the best recent frame, in its own thread, one at a time."""
        self._recent.append(view)
        if wanted and not self._translating:
            best = max(self._recent, key=lambda each: each.face.score)
            self._recent.clear()
            self.check(best)
            work = self._models.worker.submit(self._models.embed, best.picture, best.face, False)
            self._translating = best, work
        if self._translating is None:
            return None
        chosen, work = self._translating
        # A replay waits, so that its decisions do not depend on the machine's speed.
        if not work.done() and not view.frame.replay:
            return None
        self._translating = None
        if chosen.frame.stale():
            return Match(Reason.STALE)
        return self._match(Embedded(chosen, work.result()))
