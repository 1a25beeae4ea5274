"""Turns one track's frames into observations for its attempt."""

from collections.abc import Collection

import numpy as np

from edge_runtime.access.attempt import TRIES, Attempt, Observation
from edge_runtime.access.match import Match, Matcher
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness import Cue, Liveness
from edge_runtime.faces.models import Models
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.picture import Picture
from edge_runtime.reasons import Reason

# Two views of one face in one visit score far above this; two faces rarely reach it.
SAME_FACE = 0.55
_RECHECK_SEC = 0.3


class FaceChanged(Exception):
    """The track now holds another face, which must start from nothing."""


class Visit:
    def __init__(self, models: Models, matcher: Matcher, cues: Collection[Cue]) -> None:
        self.attempt = Attempt()
        self.verdict: Match | None = None
        self.flaw: Reason | None = None
        self.cue: Cue | None = None
        self._models = models
        self._matcher = matcher
        self._liveness = Liveness(cues)
        self._embedding: np.ndarray | None = None
        self._embedded_sec = -np.inf
        self._live_embedding: np.ndarray | None = None

    def see(self, picture: Picture, face: Face, time_sec: float) -> Observation | None:
        """None once there is a verdict; the visit then only watches for `FaceChanged`."""
        recheck = time_sec - self._embedded_sec >= _RECHECK_SEC
        if self.verdict:
            if recheck and not flaw(picture, face):
                self._embed(picture, face, time_sec)
            return None
        self.flaw = flaw(picture, face)
        if self.flaw:
            return Observation(time_sec, self.flaw)

        cue = None if self.cue else self._liveness.watch(picture, face.landmarks_xy, time_sec)
        self.cue = self.cue or cue
        look = self.attempt.wants_look(time_sec, live=self.cue is not None)
        if not (look or cue or recheck):
            return Observation(time_sec)
        embedding, colour = self._embed(picture, face, time_sec)
        if cue:
            self._live_embedding = embedding
        # Evidence belongs to the face that gave it, even if the track drifts to another by steps.
        if self._live_embedding is not None and not embedding @ self._live_embedding >= SAME_FACE:
            self.cue = self._live_embedding = None
        match = self._matcher.match(embedding, colour, TRIES) if look else None
        return Observation(time_sec, match=match, live=self.cue is not None)

    def _embed(self, picture: Picture, face: Face, time_sec: float) -> tuple[np.ndarray, bool]:
        colour = in_colour(picture, face)
        embedding = self._models.embed(picture, face, colour)
        if self._embedding is not None and embedding @ self._embedding < SAME_FACE:
            raise FaceChanged
        self._embedding, self._embedded_sec = embedding, time_sec
        return embedding, colour
