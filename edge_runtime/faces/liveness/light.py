"""Whether a face follows the illuminator's random pattern, which no recording can know.

What is measured is the contrast of the features, not their level: a screen's glass may brighten
under the LED, but the face that it shows does not. Frames are laid against the pattern by their
times, so skipped frames only make the answer take longer.
"""

from collections import deque

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Face
from edge_runtime.faces.quality import feature_tones

SLOT_SEC = 0.07  # the pattern holds each level at least this long
_SLOTS = 30  # that must each have had a frame
_GIVE_UP_SLOTS = 46
_LAGS_SEC = np.arange(0, 0.52, 0.02)  # from a command to the frame that shows it
_EDGE_SEC = 0.012  # a frame this close to a change may show either level
_MIN_CLEAR_SHARE = 0.6
_MIN_CHANGES = 10
_MIN_SWING = 0.15  # in log contrast


class LightCommands:
    """What the illuminator has been told lately. A door's cameras share it."""

    def __init__(self) -> None:
        self.times_sec: deque[float] = deque(maxlen=512)
        self.levels: deque[float] = deque(maxlen=512)

    def note(self, time_sec: float, level: float) -> None:
        if self.times_sec and time_sec < self.times_sec[-1]:
            return
        if not self.levels or level != self.levels[-1]:
            self.times_sec.append(time_sec)
            self.levels.append(level)


class LightResponse:
    def __init__(self, commands: LightCommands) -> None:
        self.answered = False
        self._commands = commands
        self._times_sec: list[float] = []
        self._contrasts: list[float] = []
        self._slot_starts: list[int] = []  # indices into both

    @property
    def pending(self) -> bool:
        return not self.answered and len(self._slot_starts) < _GIVE_UP_SLOTS

    def watch(self, picture: Picture, face: Face, time_sec: float) -> None:
        """Takes every frame, lit or not, with the face where it was last seen."""
        tones = feature_tones(picture, face)
        detail = cv2.GaussianBlur(tones, (0, 0), 1.5) - cv2.GaussianBlur(tones, (0, 0), 4)
        self.add(time_sec, float(np.log(detail.std() + 0.3)))

    def add(self, time_sec: float, log_contrast: float) -> None:
        self._times_sec.append(time_sec)
        self._contrasts.append(log_contrast)
        if self._slot_starts and time_sec - self._times_sec[self._slot_starts[-1]] < SLOT_SEC:
            return
        self._slot_starts.append(len(self._times_sec) - 1)
        if len(self._slot_starts) >= _SLOTS:
            window = slice(self._slot_starts[-_SLOTS], None)
            times_sec = np.array(self._times_sec[window])
            contrasts = np.array(self._contrasts[window])
            self.answered = self._follows_at_some_lag(times_sec, contrasts)

    def _follows_at_some_lag(self, times_sec: np.ndarray, contrasts: np.ndarray) -> bool:
        changes_sec = np.array(self._commands.times_sec)
        levels = np.array([0, *self._commands.levels])
        for lag_sec in _LAGS_SEC:
            before = np.searchsorted(changes_sec, times_sec - lag_sec - _EDGE_SEC)
            after = np.searchsorted(changes_sec, times_sec - lag_sec + _EDGE_SEC)
            high = levels > (levels[before].max() + levels[before].min()) / 2
            clear = high[before] == high[after]
            if clear.mean() >= _MIN_CLEAR_SHARE and _follows(high[before][clear], contrasts[clear]):
                return True
        return False


def _follows(high: np.ndarray, contrasts: np.ndarray) -> bool:
    if (high[1:] != high[:-1]).sum() < _MIN_CHANGES:
        return False
    bright = contrasts[high].mean()
    dim = contrasts[~high].mean()
    wrong = (contrasts > (bright + dim) / 2) != high
    # One wrong frame is forgiven only where there are frames to spare.
    return bool(bright - dim > _MIN_SWING and wrong.sum() <= (len(high) > 1.4 * _SLOTS))
