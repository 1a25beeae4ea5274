"""Decides how much of each frame to search. Most frames show nobody, or nobody new."""

import math

import cv2
import numpy as np

from edge_runtime.capture.frame import Frame
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.track import LOST_AFTER_SEC

# The longest wait between two searches of the whole frame.
_IN_MOTION_SEC, _FOLLOWING_SEC, _STILL_SEC = 0.07, 0.2, 1
_MOTION_LEVELS = 4  # in any one cell of the thumbnail, which has little of the sensor's noise


class DetectionScheduler:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._faces: list[Face] = []
        self._searched: np.ndarray | None = None
        self._searched_sec = self._seen_sec = -math.inf

    def faces(self, frame: Frame, settled: bool) -> list[Face]:
        """Once every attempt is `settled`, a close look alone follows the faces, while it can.

        Not before: it gives steadier landmarks, and so fewer grants to three-quarter views.
        """
        picture, now = frame.picture, frame.time_sec
        waited_sec = abs(now - self._searched_sec)
        if settled and self._faces and waited_sec < _FOLLOWING_SEC:
            followed = self._detector.follow(picture, self._faces)
            if len(followed) == len(self._faces):
                self._faces, self._seen_sec = followed, now
                return followed
        elif now - self._seen_sec > LOST_AFTER_SEC and self._searched is not None:
            # No track is left, so no face that was lost can come back to one.
            moved = cv2.norm(picture.thumbnail, self._searched, cv2.NORM_INF) >= _MOTION_LEVELS
            if waited_sec < (_IN_MOTION_SEC if moved else _STILL_SEC):
                self._faces = []
                return []
        self._faces = self._detector.detect(picture)
        self._searched, self._searched_sec = picture.thumbnail, now
        self._seen_sec = now if self._faces else self._seen_sec
        return self._faces
