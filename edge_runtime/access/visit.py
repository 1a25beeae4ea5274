"""Turns one track's frames into observations for its attempt."""

from collections import deque

import cv2
import numpy as np

from edge_runtime.access.attempt import FLAWS_OF_TURNING, Attempt, Observation
from edge_runtime.access.camera_view import CameraView
from edge_runtime.access.challenge import Challenge
from edge_runtime.access.identity import Identity, View
from edge_runtime.access.modes import factors_demanded
from edge_runtime.access.presence import Presence
from edge_runtime.access.rules import Rules
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.liveness.light import LightCommands
from edge_runtime.faces.pose import turn_in_depth
from edge_runtime.faces.quality import feature_tones, flaw
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.recogniser import Recogniser

_RECHECK_SEC = 0.5
_RECHECK_AFTER_VERDICT_SEC = 1.5
# From frame to frame, one simulated face's pixels correlate above 0.93, and two faces' under 0.82.
_SAME_LOOK = 0.88
_RECENT_SEC = 0.25
_CONFIRMED_FOR_SEC = 1.2


class Visit:
    """One face, from the time that it stands at the door."""

    def __init__(
        self,
        view: View,
        camera: CameraView,
        recogniser: Recogniser,
        rules: Rules,
        commands: LightCommands,
        card_owner: str | None,
    ) -> None:
        self.view = view  # the latest
        self.camera = camera
        self.card_owner = card_owner
        self.attempt = Attempt(factors_demanded(rules), has_card=card_owner is not None)
        self.identity = Identity(recogniser, card_owner)
        self.presence = Presence(rules.config, camera, commands)
        self.verdict: Match | None = None
        self.alone = True  # whether no other face has been in view
        self._rules = rules
        self._detector = recogniser.models.detector
        self._tones: np.ndarray | None = None  # of the last frame after the verdict
        self._looks_different = False
        self._recent_views: deque[View] = deque()

    def observe(self, view: View, absence: Reason | None) -> Observation:
        """`absence` says why the face is not at the door in this frame."""
        self.view = view
        time_sec = view.frame.time_sec
        fault = absence or self._flaw(view)
        if self.attempt.challenge:
            self.identity.excuse_swing(view)
        match = None
        if fault is None:
            match = self._watch_usable(view)
        followable = self.identity.known and fault in FLAWS_OF_TURNING
        turn = None
        if followable and self.attempt.challenge:
            self.presence.watch_challenge(view, self.identity)
            turn = self._turn_in_depth(view)
            position = self.attempt.challenge.position
            if turn is not None and position is not None:
                self.presence.watch_for_tilt(view, turn, position)
        elif followable:
            self._remember(view)
        same_face = followable and self._check_is_due(time_sec, fault) and self.identity.check(view)

        presence = self.presence
        return Observation(
            time_sec,
            flaw=fault,
            match=match,
            same_face=same_face,
            turn=self._to_own_left(turn),
            live=presence.cue is not None,
            proof=presence.proof,
            light_pending=presence.must_answer_light and presence.light.pending,
            light_missed=presence.must_answer_light and not presence.light.answered,
            screen_like=presence.screen_like,
        )

    def watch_light(self, frame: Frame) -> None:
        """Takes every frame. One face must not answer the light for another."""
        self.presence.light_driven = frame.light is not None
        confirmed = frame.time_sec - self.identity.confirmed_sec <= _CONFIRMED_FOR_SEC
        if confirmed and self.presence.light_driven and self.presence.light.pending:
            self.presence.light.watch(frame.picture, self.view.face, frame.time_sec)

    def begin_challenge(self, odds_to_pass: float) -> None:
        self.attempt.challenge = Challenge(odds_to_pass, self.view.frame.time_sec)
        self.attempt.challenge.recall(
            (view.frame.time_sec, self._to_own_left(self._turn_in_depth(view)))
            for view in self._recent_views
        )
        self._recent_views.clear()
        self.presence.begin_challenge(self.view)

    def watch_for_another_face(self, view: View) -> None:
        """After the verdict. The next person in a queue may step into the same place."""
        self.view = view
        tones = feature_tones(view.frame.picture, view.face)
        if self._tones is not None:
            likeness = cv2.matchTemplate(tones, self._tones, cv2.TM_CCOEFF_NORMED).item()
            self._looks_different |= likeness < _SAME_LOOK
        self._tones = tones
        wait_sec = _RECHECK_SEC if self._looks_different else _RECHECK_AFTER_VERDICT_SEC
        due = view.frame.time_sec - self.identity.checked_sec >= wait_sec
        if due and not flaw(view.frame.picture, view.face):
            self.identity.check(view)
            self._looks_different = False

    def _turn_in_depth(self, view: View) -> float | None:
        return turn_in_depth(self._detector, view.frame.picture, view.face)

    def _to_own_left(self, turn: float | None) -> float | None:
        return -turn if turn and self.camera.source.camera.mirrored else turn

    def _remember(self, view: View) -> None:
        self._recent_views.append(view)
        while view.frame.time_sec - self._recent_views[0].frame.time_sec > _RECENT_SEC:
            self._recent_views.popleft()

    def _flaw(self, view: View) -> Reason | None:
        # A slow-down holds new attempts back, and lets those under way finish.
        if not self.identity.known and self._rules.pace.slowed(view.frame.time_sec):
            return Reason.SLOWED
        return flaw(view.frame.picture, view.face)

    def _watch_usable(self, view: View) -> Match | None:
        wanted = self.attempt.wants_look(view.frame.time_sec)
        if wanted or not self.identity.known:
            self.identity.check(view)
        self.presence.watch_usable(view, self.identity)
        return None if self.attempt.candidates else self.identity.look(view, wanted)

    def _check_is_due(self, time_sec: float, fault: Reason | None) -> bool:
        since_sec = time_sec - self.identity.checked_sec
        # A view that was embedded in this frame costs nothing more.
        if self.attempt.wants_check or since_sec == 0:
            return True
        # A challenge checks the face at each move.
        return fault is None and self.attempt.challenge is None and since_sec >= _RECHECK_SEC
