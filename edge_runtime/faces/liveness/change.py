"""What changed in a face over the last moment, once the head's own motion is undone."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from edge_runtime.faces.liveness.motion import AFFINE, Fit, Motion
from edge_runtime.faces.liveness.patch import Patch, Y, oval

_MIN_LAG_SEC, _MAX_LAG_SEC = 0.15, 0.35
_MAX_LIGHT_STEP = 0.1  # a larger one can clip the whites of a print's eyes and teeth


@dataclass(frozen=True)
class Change:
    earlier: Patch
    fit: Fit
    around: np.ndarray  # a mask of the face, with a margin, less the eyelids
    still: np.ndarray  # the part of that above the mouth, which neither blinks nor speaks

    @property
    def nose_change(self) -> float:
        return self.fit.unexplained(oval(self.earlier.landmarks_xy[2], 8, 8) & self.still)


class Changes:
    def __init__(self) -> None:
        self._recent: deque[Patch] = deque(maxlen=32)

    def add(self, patch: Patch) -> Change | None:
        self._recent.append(patch)
        for earlier in reversed(self._recent):
            same_light = abs(patch.log_level - earlier.log_level) <= _MAX_LIGHT_STEP
            if same_light and _MIN_LAG_SEC <= patch.time_sec - earlier.time_sec <= _MAX_LAG_SEC:
                left_eye, right_eye = earlier.landmarks_xy[:2]
                around = earlier.outline(4) & ~oval(left_eye, 9, 6.5) & ~oval(right_eye, 9, 6.5)
                still = around & (earlier.mouth_xy[1] - 7 > Y)
                motion = Motion(earlier, still, np.stack(AFFINE), np.zeros((2, len(AFFINE))))
                return Change(earlier, motion.fit(patch), around, still)
        return None
