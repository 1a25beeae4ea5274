"""Tells lit frames from unlit ones at any cadence, and takes the ambient light out of the lit."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame

_HISTORY = 9
_MIN_JUMPS, _MIN_JUMP_LEVELS = 3, 8
_JUMP = 0.2  # of the lit level, where the light falls
_MAX_PAIR_SEC = 0.11
_VARYING_CELLS = 39  # a twentieth of the thumbnail
_CLIPPED_LEVEL = 245
_GAMMA = 2.2
_LINEAR = ((np.arange(256) / 255) ** _GAMMA).astype(np.float32)


class Strobe:
    def __init__(self) -> None:
        self._thumbnails: deque[np.ndarray] = deque(maxlen=_HISTORY)
        self._unlit: Frame | None = None
        self.clips = False  # whether the last lit frame clipped where the light falls

    def lit(self, frame: Frame) -> Frame | None:
        """None for an unlit frame. Where frames do not alternate, every frame counts as lit."""
        self._thumbnails.append(frame.picture.thumbnail)
        recent = np.array(self._thumbnails).reshape(len(self._thumbnails), -1)
        steps = np.abs(recent[1:] - recent[:-1])
        if steps.max(initial=0) <= _MIN_JUMP_LEVELS:  # as in most frames of a night
            self._unlit = None
            return frame
        # Only the cells that vary most are weighed, so that a bright window cannot hide the strobe.
        swing = steps.sum(0)
        varying = np.argpartition(swing, -_VARYING_CELLS)[-_VARYING_CELLS:]
        levels = recent[:, varying].mean(1)
        jumps = np.abs(np.diff(levels)) > max(
            _JUMP * levels.max(), (levels.max() - levels.min()) / 2, _MIN_JUMP_LEVELS
        )
        if jumps.sum() < _MIN_JUMPS:
            self._unlit = None
            return frame
        if levels[-1] < (levels.max() + levels.min()) / 2:
            self._unlit = frame
            return None
        self.clips = bool(recent[-1, varying].max() >= _CLIPPED_LEVEL)
        pair = self._unlit
        fits = pair and pair.picture.shape == frame.picture.shape
        if pair and fits and frame.time_sec - pair.time_sec <= _MAX_PAIR_SEC:
            return replace(frame, ambient=pair.picture.grey)
        return frame


def without_ambient(lit: np.ndarray, unlit: np.ndarray, box_xywh: np.ndarray) -> Picture:
    """The illuminator's share of the light, brought back to the face's level."""
    both = cv2.LUT(lit, _LINEAR)
    own = np.maximum(both - cv2.LUT(unlit, _LINEAR), 0)
    x, y, width, height = np.maximum(box_xywh, 0).astype(int)
    face = np.s_[y : y + height + 1, x : x + width + 1]
    share = float(own[face].sum() / (both[face].sum() + 1e-9))
    # With little ambient light there is no gain, and with little of ours only noise is left.
    if not 0.25 < share < 0.95:
        return Picture(lit)
    return Picture(cv2.convertScaleAbs(cv2.pow(own / share, 1 / _GAMMA), alpha=255))
