"""Whether a face follows the illuminator's random pattern, which no recording can know.

What is measured is the contrast of the features, not their level: a screen's glass may brighten
under the LED, but the face that it shows does not.
"""

from collections import deque

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Face
from edge_runtime.faces.quality import feature_tones

SLOT_FRAMES = 2  # the pattern holds each level this long, so that one frame sees all of it
_SLOTS = 28
_MAX_LAG_FRAMES = 12  # from a command to the frame that shows it
_MIN_CHANGES = 9
_MIN_SWING = 0.15  # in log contrast
_WINDOW = _SLOTS * SLOT_FRAMES


class LightResponse:
    def __init__(self) -> None:
        self._commands: deque[float] = deque(maxlen=_WINDOW + _MAX_LAG_FRAMES + 1)
        self._contrasts: deque[float] = deque(maxlen=_WINDOW)

    def watch(self, picture: Picture, face: Face, light: float) -> bool:
        """Takes every frame, lit or not, with the face where it was last seen."""
        tones = feature_tones(picture, face)
        detail = cv2.GaussianBlur(tones, (0, 0), 1.5) - cv2.GaussianBlur(tones, (0, 0), 4)
        self._commands.append(light)
        self._contrasts.append(float(np.log(detail.std() + 0.3)))
        commands, contrasts = np.array(self._commands), np.array(self._contrasts)
        ends = range(len(commands), _WINDOW, -1)
        return any(_follows(commands[end - _WINDOW - 1 : end], contrasts) for end in ends)


def _follows(commands: np.ndarray, contrasts: np.ndarray) -> bool:
    """`commands` starts one frame earlier than `contrasts`."""
    high = commands > (commands.max() + commands.min()) / 2
    settled = high[1:] == high[:-1]
    high, contrasts = high[1:][settled], contrasts[settled]
    if (~settled).sum() < _MIN_CHANGES or high.all() or not high.any():
        return False
    bright, dim = np.median(contrasts[high]), np.median(contrasts[~high])
    wrong = (contrasts > (bright + dim) / 2) != high
    return bool(bright - dim > _MIN_SWING and wrong.sum() <= 1)
