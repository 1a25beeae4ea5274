"""Names what is wrong with one camera: its picture, or the pace and age of its frames."""

import math
import statistics
from collections import deque

import numpy as np

from edge_runtime.capture.frame import Frame
from edge_runtime.faces.track import LOST_AFTER_SEC

OFFLINE_AFTER_SEC = 2
# How long each fault of the picture must last. A compressed stream of a still scene repeats
# itself between key frames, so a frozen picture gets longer.
_LASTING_SEC = {"dark": 5, "covered": 5, "frozen": 15}
_DARK_LEVEL = 16
_FAINT_EDGE = 8
# The pace and the age go by the middle one of this many frames, so that one hiccup is no fault.
_RECENT_FRAMES = 5


class CameraHealth:
    """The loop's thread calls `see`. Any thread may read the rest."""

    def __init__(self) -> None:
        self.frame_sec = -math.inf
        self.frames = 0
        self.stale_frames = 0
        self.dropped_frames = 0
        self._index = 0
        self._thumbnail: np.ndarray | None = None
        self._picture_faults_since: dict[str, float] = {}
        self._gaps_sec = deque([0.0] * _RECENT_FRAMES, _RECENT_FRAMES)
        self._were_stale = deque([False] * _RECENT_FRAMES, _RECENT_FRAMES)
        self._slow = False
        self._late = False

    def see(self, frame: Frame, now: float) -> None:
        """Call it after the work on the frame, which may be what made the frame stale."""
        if self.frames:
            self._gaps_sec.append(now - self.frame_sec)
            self.dropped_frames += max(frame.index - self._index - 1, 0)
        stale = frame.stale()
        self._were_stale.append(stale)
        self.stale_frames += stale
        self._late = statistics.median(self._were_stale) > 0
        # With longer gaps a face is lost between frames, so no attempt can finish.
        self._slow = statistics.median(self._gaps_sec) > LOST_AFTER_SEC
        self._judge_picture(frame.picture.thumbnail, now)
        self._index = frame.index
        self.frame_sec = now
        self.frames += 1

    def faults(self, now: float) -> list[str]:
        if not self.frames:
            return ["starting"]
        if now - self.frame_sec > OFFLINE_AFTER_SEC:
            return ["offline"]
        faults = [
            name
            for name, since in self._picture_faults_since.items()
            if now - since > _LASTING_SEC[name]
        ]
        if self._late:
            faults.append("late")
        if self._slow:
            faults.append("slow")
        return faults

    def _judge_picture(self, thumbnail: np.ndarray, now: float) -> None:
        # A covered lens may glow with the LED's light, but it shows no edges.
        sharpest_edge = max(np.abs(np.diff(thumbnail, 2, axis=axis)).max() for axis in (0, 1))
        faults = {
            "dark": thumbnail.max() < _DARK_LEVEL,
            "covered": sharpest_edge < _FAINT_EDGE,
            "frozen": self._thumbnail is not None and np.array_equal(thumbnail, self._thumbnail),
        }
        self._picture_faults_since = {
            name: self._picture_faults_since.get(name, now)
            for name, holds in faults.items()
            if holds
        }
        self._thumbnail = thumbnail
