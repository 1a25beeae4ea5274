"""Whether someone stands at the door and faces it. A passer-by starts no attempt."""

from collections import deque

import numpy as np

from edge_runtime.access.prompts import Prompt
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.detect import Face
from edge_runtime.faces.pose import turn_of
from edge_runtime.faces.quality import MIN_WIDTH_PX
from edge_runtime.settings.camera import CameraConfig

_MAX_TURN = 0.3  # about 35 degrees
_MAX_SPEED = 2  # in face widths a second; a walk across the view is 6 to 10
_SPEED_OVER_SEC = 0.1
_BECKON_SHARE = 0.6  # of the least width: a face this large is asked to come closer
_STAY_SHARE = 0.7  # a turned face is narrower, and has not left


class Intent:
    """Watches one track."""

    def __init__(self, camera: CameraConfig, min_face_size: float) -> None:
        self.prompt: Prompt | None = None
        self._camera = camera
        self._min_face_size = min_face_size
        self._path: deque[tuple[float, np.ndarray]] = deque()

    def has_arrived(self, frame: Frame, face: Face) -> bool:
        """If not, `prompt` says what would help."""
        self.prompt = None
        standing = self._standing(frame.time_sec, face)
        size = face.width_px / self._least_width_px(frame)
        if not standing or not self._in_zone(frame, face) or size < _BECKON_SHARE:
            return False
        if size < 1:
            self.prompt = Prompt.COME_CLOSER
        elif abs(turn_of(face)) > _MAX_TURN:
            self.prompt = Prompt.LOOK_AHEAD
        return self.prompt is None

    def absence(self, frame: Frame, face: Face) -> Reason | None:
        """Why a face that had arrived is not at the door in this frame."""
        if not self._in_zone(frame, face):
            return Reason.CUT_OFF
        if face.width_px < _STAY_SHARE * self._least_width_px(frame):
            return Reason.TOO_SMALL
        return None

    def _standing(self, time_sec: float, face: Face) -> bool:
        self._path.append((time_sec, face.centre_xy))
        while len(self._path) > 2 and time_sec - self._path[1][0] >= _SPEED_OVER_SEC:
            self._path.popleft()
        then_sec, then_xy = self._path[0]
        widths = np.linalg.norm(face.centre_xy - then_xy) / face.width_px
        return bool(widths < _MAX_SPEED * (time_sec - then_sec))

    def _in_zone(self, frame: Frame, face: Face) -> bool:
        x, y = np.clip(face.centre_xy / frame.picture.shape[::-1], 0, 1)
        return self._camera.in_zone(x, y)

    def _least_width_px(self, frame: Frame) -> float:
        return max(self._min_face_size * min(frame.picture.shape), MIN_WIDTH_PX)
