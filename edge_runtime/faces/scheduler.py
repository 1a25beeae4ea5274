"""Decides how much of each frame to search. Most frames show nobody, or nobody new."""

import math

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.track import LOST_AFTER_SEC

# The longest wait between two searches of the whole frame, with and without motion in it.
_EMPTY_MOVING_SEC, _EMPTY_STILL_SEC = 0.07, 1.0
_LONG_EMPTY_STILL_SEC = 4  # once nothing has moved for as long
_FOLLOWING_MOVING_SEC, _FOLLOWING_STILL_SEC = 0.2, 0.6
_MOTION_LEVELS = 4  # in any one cell of the thumbnail, which has little of the sensor's noise
_HEAD_MARGIN = 0.4  # in face widths: motion this near a face is its own


class DetectionScheduler:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._faces: list[Face] = []  # in the last frame
        self._lost: list[Face] = []  # seen last, and gone for too short a time to end their tracks
        self._searched: np.ndarray | None = None  # the thumbnail at the last whole search
        self._searched_sec = -math.inf
        self._seen_sec = -math.inf
        self._changed_sec = -math.inf  # when a search last found a face, or the scene changed

    def faces(self, frame: Frame, settled: bool) -> list[Face]:
        """Between searches of the whole frame, it looks only where faces were.

        Once every attempt is `settled`, a close look alone follows them. Until then each is
        found afresh around its place, so that its landmarks owe nothing to the last frame's.
        """
        picture, now = frame.picture, frame.time_sec
        if abs(now - self._seen_sec) > LOST_AFTER_SEC:
            self._lost = []
        faces = None
        if not self._search_is_due(picture, now):
            faces = self._look_nearby(picture, settled)
        if faces is None:
            faces = self._detector.detect(picture)
            if faces or self._searched is None or self._moved(picture):
                self._changed_sec = now
            self._searched = picture.thumbnail
            self._searched_sec = now
        self._faces = faces
        if faces:
            self._lost = faces
            self._seen_sec = now
        return faces

    def _look_nearby(self, picture: Picture, settled: bool) -> list[Face] | None:
        """None if a face is no longer where it was."""
        if not self._faces:
            return self._detector.find_near(picture, self._lost) if self._lost else []
        look = self._detector.follow if settled else self._detector.find_near
        found = look(picture, self._faces)
        return found if len(found) >= len(self._faces) else None

    def _search_is_due(self, picture: Picture, now: float) -> bool:
        waited_sec = abs(now - self._searched_sec)
        moving_sec, still_sec = _EMPTY_MOVING_SEC, _EMPTY_STILL_SEC
        if self._faces:
            moving_sec, still_sec = _FOLLOWING_MOVING_SEC, _FOLLOWING_STILL_SEC
        elif self._searched is not None and now - self._changed_sec > _LONG_EMPTY_STILL_SEC:
            still_sec = _LONG_EMPTY_STILL_SEC
        return waited_sec >= still_sec or (waited_sec >= moving_sec and self._moved(picture))

    def _moved(self, picture: Picture) -> bool:
        """Whether anything but the known heads and bodies has changed since the last search."""
        assert self._searched is not None
        change = cv2.absdiff(picture.thumbnail, self._searched)
        for face in self._faces:
            to_cells = np.divide(change.shape, picture.shape)[::-1]
            margin = _HEAD_MARGIN * face.width_px
            reach = face.box_xywh[2:] / 2 + margin
            left, top = np.maximum((face.centre_xy - reach) * to_cells, 0).astype(int)
            right, bottom = np.ceil(np.maximum(face.centre_xy + reach, 0) * to_cells).astype(int)
            change[top:bottom, left:right] = 0
            shoulder = math.ceil(2 * margin * to_cells[0])
            change[max(bottom - 1, 0) :, max(left - shoulder, 0) : right + shoulder] = 0
        return bool(change.max() >= _MOTION_LEVELS)
