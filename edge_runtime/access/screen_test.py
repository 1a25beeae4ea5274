"""Finds out whether a camera is blind to screens, with the owner's help.

The owner covers their face with a bright, playing screen. A camera with an IR-pass filter sees
a dark slab there. Darkness alone proves nothing, so the slab must come between two sights of
the face, and must differ from the empty scene.
"""

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.capture.colour import shows_colour
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.quality import feature_tones, flaw, in_colour

INSTRUCTIONS = (
    "Play a bright, lively video on a phone at full brightness. Stand at the door and face the "
    "camera. Cover your face with the phone, with its screen towards the camera, for three "
    "seconds. Lower the phone, and then step out of view."
)
TIME_LIMIT_SEC = 60
_COVERED_SEC = 2
_EMPTY_SEC = 1
_MAX_SCREEN_LEVEL = 0.35  # of the face's level
_MAX_SCREEN_DETAIL = 0.08  # likewise
_MIN_SHARE_UNLIKE_EMPTY = 0.1
_UNLIKE_LEVELS = 25
_SURROUNDINGS_PX = 48


class Step(Enum):
    SHOW_FACE = "Stand at the door and face the camera."
    COVER_FACE = "Cover your face with the playing screen, turned to the camera, and hold it there."
    LOWER_SCREEN = "Lower the screen and face the camera again."
    STEP_AWAY = "Step out of view."


@dataclass(frozen=True)
class ScreenResult:
    blind: bool
    text: str


_BLIND = ScreenResult(True, "The screen was dark to this camera, so it is screen-blind.")
_COLOUR = ScreenResult(False, "This camera gives colour, so it sees screens.")
_NOT_SHOWN = {
    Step.SHOW_FACE: "No face was seen at the door.",
    Step.COVER_FACE: "No dark screen covered the face. If one was held up, this camera sees it.",
    Step.LOWER_SCREEN: "The face did not come back from behind the screen.",
    Step.STEP_AWAY: "The view with the screen could not be told from the empty view.",
}


class ScreenTest:
    """Feed it upright pictures from one camera, a few or more a second, until it has a result."""

    def __init__(self, detector: Detector) -> None:
        self.step = Step.SHOW_FACE
        self._detector = detector
        self._started_sec: float | None = None
        self._since_sec = 0.0  # when what this step waits for was last absent
        self._face: Face | None = None
        self._face_level = 0.0
        self._covered = np.zeros(0)

    def watch(self, picture: Picture, time_sec: float) -> ScreenResult | None:
        if self._started_sec is None:
            self._started_sec = time_sec
        if time_sec - self._started_sec > TIME_LIMIT_SEC:
            return self.end()
        faces = self._detector.detect(picture)
        if shows_colour(picture) or any(in_colour(picture, face) for face in faces):
            return _COLOUR
        if faces:
            self._since_sec = time_sec
            self._see_face(picture, faces[0])
        elif self.step is Step.COVER_FACE:
            self._look_for_screen(picture, time_sec)
        elif self.step is Step.STEP_AWAY and self._has_emptied(picture, time_sec):
            return _BLIND
        return None

    def end(self) -> ScreenResult:
        """The result when the pictures run out first."""
        return ScreenResult(False, _NOT_SHOWN[self.step])

    def _see_face(self, picture: Picture, face: Face) -> None:
        if flaw(picture, face):
            return
        if self.step in (Step.SHOW_FACE, Step.COVER_FACE):
            self._face = face
            self._face_level = float(feature_tones(picture, face).mean())
            self.step = Step.COVER_FACE
        elif self._face and np.hypot(*(face.centre_xy - self._face.centre_xy)) < face.width_px:
            self.step = Step.STEP_AWAY

    def _look_for_screen(self, picture: Picture, time_sec: float) -> None:
        assert self._face
        tones = cv2.GaussianBlur(feature_tones(picture, self._face), (0, 0), 1.5)
        # Percentiles, so that the illuminator's glint on the glass does not count.
        low, high = np.percentile(tones, (10, 90)) / self._face_level
        if high > _MAX_SCREEN_LEVEL or high - low > _MAX_SCREEN_DETAIL:
            self._since_sec = time_sec
        elif time_sec - self._since_sec >= _COVERED_SEC:
            self._covered = self._surroundings(picture)
            self.step = Step.LOWER_SCREEN

    def _has_emptied(self, picture: Picture, time_sec: float) -> bool:
        """Whether the view has lost something lit that was there with the screen: the owner."""
        gone = self._covered - self._surroundings(picture) > _UNLIKE_LEVELS
        if gone.mean() < _MIN_SHARE_UNLIKE_EMPTY:
            self._since_sec = time_sec
        return time_sec - self._since_sec >= _EMPTY_SEC

    def _surroundings(self, picture: Picture) -> np.ndarray:
        """A small square, three faces wide, of the head and shoulders' place."""
        assert self._face
        width_px = self._face.width_px
        scale = _SURROUNDINGS_PX / (3 * width_px)
        corner_xy = self._face.centre_xy - (1.5 * width_px, width_px)
        to_crop = scale * np.column_stack([np.eye(2), -corner_xy])
        return picture.crop_grey(to_crop, (_SURROUNDINGS_PX, _SURROUNDINGS_PX)).astype(np.float32)
