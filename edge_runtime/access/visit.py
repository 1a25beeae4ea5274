"""Turns one track's frames into observations for its attempt."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_runtime.access.attempt import TRIES, Attempt, Observation
from edge_runtime.access.rules import Rules
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.colour import shows_colour
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.strobe import without_ambient
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness import Cue, Liveness
from edge_runtime.faces.liveness.light import LightResponse
from edge_runtime.faces.models import Models
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.gallery.match import Match, Matcher

# Two views of one face in one visit score far above this; two faces rarely reach it.
SAME_FACE = 0.55
_RECHECK_SEC = 0.3
_CANDIDATES = 6


class FaceChanged(Exception):
    """The track now holds another face, which must start from nothing."""


@dataclass(frozen=True)
class _View:
    frame: Frame
    face: Face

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


class Visit:
    def __init__(self, models: Models, matcher: Matcher, rules: Rules) -> None:
        self.attempt = Attempt()
        self.verdict: Match | None = None
        self.flaw: Reason | None = None
        self.cue: Cue | None = None
        self.answered_light = False
        self._models, self._matcher, self._rules = models, matcher, rules
        self._liveness, self._light = Liveness(rules.config.access.liveness), LightResponse()
        self._face: Face | None = None
        self._seen_in_colour = False
        self._embedding: np.ndarray | None = None
        self._embedded_sec = -np.inf
        self._proven_embedding: np.ndarray | None = None
        self._candidates: deque[_View] = deque(maxlen=_CANDIDATES)
        self._translating: tuple[_View, Future[np.ndarray]] | None = None

    def watch_light(self, frame: Frame) -> None:
        """Takes every frame, those too dark to show the face included."""
        if frame.light is not None and self._face and not (self.verdict or self.answered_light):
            self.answered_light = self._light.watch(frame.picture, self._face, frame.light)

    def see(self, frame: Frame, face: Face) -> Observation | None:
        """None once there is a verdict; the visit then only watches for `FaceChanged`."""
        view, now, self._face = _View(frame, face), frame.time_sec, face
        recheck = now - self._embedded_sec >= _RECHECK_SEC
        if self.verdict:
            if recheck and not flaw(frame.picture, face):
                self._embed(view)
            return None
        # A slow-down holds new attempts back, and lets those under way finish.
        slowed = self._embedding is None and self._rules.pace.slowed(now)
        self.flaw = Reason.SLOWED if slowed else flaw(frame.picture, face)
        if self.flaw:
            return Observation(now, self.flaw)

        # Once seen in colour, always: an IR-cut filter that switches does not lower the bar.
        # The scene counts too, or a black-and-white video on a phone would pass for night.
        self._seen_in_colour = self._seen_in_colour or view.colour or shows_colour(frame.picture)
        cue = None if self.cue else self._liveness.watch(frame.picture, face.landmarks_xy, now)
        self.cue = self.cue or cue
        look = self.attempt.wants_look(now, bool(self.cue) and not self._missing(frame))
        match = None
        if self._models.heavy and not view.colour:
            match, look = self._translate(view, look), False
        if look or cue or recheck or match:
            embedding = self._embed(view)
            self._proven_embedding = embedding if cue else self._proven_embedding
            match = self._matcher.match(embedding, view.colour, TRIES) if look else match
        return Observation(now, None, match, bool(self.cue), self._missing(frame))

    def _missing(self, frame: Frame) -> Reason | None:
        driven = frame.light is not None
        return self._rules.missing_proof(self._seen_in_colour, driven, self.answered_light)

    def _embed(self, view: _View) -> np.ndarray:
        embedding = self._models.embed(view.picture, view.face, view.colour or self._models.heavy)
        if self._embedding is not None and embedding @ self._embedding < SAME_FACE:
            raise FaceChanged
        # Evidence belongs to the face that gave it, even if the track drifts to another by steps.
        if (
            self._proven_embedding is not None
            and not embedding @ self._proven_embedding >= SAME_FACE
        ):
            self.cue, self._proven_embedding, self.answered_light = None, None, False
        self._embedding, self._embedded_sec = embedding, view.frame.time_sec
        return embedding

    def _translate(self, view: _View, look: bool) -> Match | None:
        """A heavy translator takes the best recent frame, in its own thread, one at a time."""
        self._candidates.append(view)
        if look and not self._translating:
            best = max(self._candidates, key=lambda each: each.face.score)
            self._candidates.clear()
            self._embed(best)
            work = self._models.worker.submit(self._models.embed, best.picture, best.face, False)
            self._translating = best, work
        # A replay waits, so that its decisions do not depend on the machine's speed.
        if not self._translating or not (self._translating[1].done() or view.frame.replay):
            return None
        (chosen, work), self._translating = self._translating, None
        if chosen.frame.stale():
            return Match(Reason.STALE)
        return self._matcher.match(work.result(), False, TRIES)
