"""One camera of a door: its frames in, tracked faces out, and what is known of the camera."""

import logging

from edge_runtime.access.screen_blind import is_screen_blind, set_screen_blind
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.colour import shows_colour
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.capture.strobe import Strobe
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.liveness.scene import EmptyScene
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.faces.scheduler import DetectionScheduler
from edge_runtime.faces.track import Tracker
from edge_runtime.store.database import Database

log = logging.getLogger(__name__)
_DECIDED_GAP_SEC = 0.09  # a face that needs nothing more is followed about ten times a second
_COLOUR_CHECK_SEC = 1
_COLOUR_CHECKS_TO_LAPSE = 3  # in a row, so that one damaged frame does not undo a screen test


class CameraView:
    def __init__(self, source: Source, detector: Detector, database: Database) -> None:
        self.source = source
        self.frame: Frame | None = None  # the last one that was searched
        self.tracker = Tracker()
        self.empty_scene = EmptyScene()
        self._database = database
        self._scheduler = DetectionScheduler(detector)
        self._strobe = Strobe()
        self._lit_frames_clip = False
        self._colour_checked_sec = -float("inf")
        self._colour_checks = 0
        self._lapsed_in_replay = False

    @property
    def screen_blind(self) -> bool:
        return not self._lapsed_in_replay and is_screen_blind(self._database, self.source)

    def faces(self, frame: Frame, settled: bool, decided: bool) -> dict[int, Face] | None:
        """By track id, or None for a frame that is skipped.

        `settled` says that no attempt is open, and `decided` that every face has had its decision.
        A strobe's unlit frames are skipped too, unless the lit ones are too bright.
        """
        lit = self._strobe.lit(frame)
        if lit is None and not self._lit_frames_clip:
            return None
        if decided and self.frame and 0 <= frame.time_sec - self.frame.time_sec < _DECIDED_GAP_SEC:
            return None
        self.frame = lit or frame
        faces = self._scheduler.faces(self.frame, settled)
        if lit:
            self._lit_frames_clip = self._strobe.clips and all(
                flaw(lit.picture, face) is Reason.EXPOSURE for face in faces
            )
            self.empty_scene.watch(lit.picture, lit.time_sec, occupied=bool(faces))
            self._watch_for_colour(lit, faces)
        return dict(zip(self.tracker.assign(faces, frame.time_sec), faces, strict=True))

    def _watch_for_colour(self, frame: Frame, faces: list[Face]) -> None:
        """A camera that gives colour has no IR-pass filter, so its screen test no longer holds."""
        if abs(frame.time_sec - self._colour_checked_sec) < _COLOUR_CHECK_SEC:
            return
        self._colour_checked_sec = frame.time_sec
        picture = frame.picture
        colour = shows_colour(picture) or any(in_colour(picture, face) for face in faces)
        self._colour_checks = self._colour_checks + 1 if colour else 0
        if self._colour_checks < _COLOUR_CHECKS_TO_LAPSE or not self.screen_blind:
            return
        log.warning("%s gives colour, so it no longer counts as screen-blind.", self.source)
        if frame.replay:
            self._lapsed_in_replay = True
        else:
            set_screen_blind(self._database, self.source, False)
