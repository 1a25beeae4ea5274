"""A blink: both eyes change within a moment, and nothing round them does.

Whatever covers a print's eyes must cross its brows, temples or cheeks. Blur, noise and light
change the nose as much as the eyes.
"""

from collections import deque

import numpy as np

from edge_runtime.faces.liveness.motion import AFFINE, Motion, spots
from edge_runtime.faces.liveness.patch import Patch, Y, oval

_MIN_LAG_SEC, _MAX_LAG_SEC = 0.11, 0.35
_MIN_EYE_CHANGE = 0.25
_MIN_EYE_OVER_REST = 5
_MAX_NOSE_CHANGE = 0.1
_MAX_LIGHT_STEP = 0.1  # a larger one can clip the whites of a print's eyes


class BlinkCue:
    def __init__(self) -> None:
        self._recent: deque[Patch] = deque(maxlen=32)

    def watch(self, patch: Patch) -> bool:
        self._recent.append(patch)
        for earlier in reversed(self._recent):
            lag_sec = patch.time_sec - earlier.time_sec
            same_light = abs(patch.log_level - earlier.log_level) <= _MAX_LIGHT_STEP
            if lag_sec >= _MIN_LAG_SEC and same_light:
                return lag_sec <= _MAX_LAG_SEC and _only_eyes_differ(earlier, patch)
        return False


def _only_eyes_differ(earlier: Patch, later: Patch) -> bool:
    eyes_xy, nose_xy = earlier.landmarks_xy[:2], earlier.landmarks_xy[2]
    lids = oval(eyes_xy[0], 9, 6.5) | oval(eyes_xy[1], 9, 6.5)
    rest = earlier.outline(4) & ~lids & (earlier.mouth_xy[1] - 7 > Y)
    fit = Motion(earlier, rest, np.stack(AFFINE), np.zeros((2, len(AFFINE)))).fit(later)
    least_error = _MIN_EYE_OVER_REST * spots(fit.error, rest).max()
    return fit.unexplained(oval(nose_xy, 8, 8) & rest) < _MAX_NOSE_CHANGE and all(
        fit.unexplained(eye) > _MIN_EYE_CHANGE and fit.error[eye].mean() > least_error
        for eye in (oval(xy, 8, 5) for xy in eyes_xy)
    )
