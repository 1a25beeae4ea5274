"""Speech: the lower lip drops and rises again, evenly on both sides, and takes the chin with it.

A finger from the side crosses a cheek and leaves the chin still. One from below is too narrow.
Neither moves the lip itself: it can only hide it.
"""

import numpy as np

from edge_runtime.faces.liveness.change import Change
from edge_runtime.faces.liveness.motion import spots
from edge_runtime.faces.liveness.patch import X, Y, oval

_MIN_MOUTH_CHANGE, _MAX_NOSE_CHANGE = 0.06, 0.05
_MIN_SYMMETRY = 0.6
_MIN_MOUTH_OVER_CHEEKS, _MIN_SIDES_OVER_CHEEKS = 6, 5
_MOUTH_OVER_CHIN = (0.5, 4)
_MAX_SHIFTED_ERROR, _MAX_LIP_MISMATCH = 0.6, 0.25
_SHIFTS_PX = range(-3, 4)
_REVERSAL_WITHIN_SEC = 2


class SpeechCue:
    def __init__(self) -> None:
        self._direction, self._moved_sec = 0, 0.0

    def watch(self, change: Change) -> bool:
        if not (direction := _lip_direction(change)):
            return False
        now = change.earlier.time_sec
        back = direction == -self._direction and now - self._moved_sec < _REVERSAL_WITHIN_SEC
        self._direction, self._moved_sec = direction, now
        return back


def _lip_direction(change: Change) -> int:
    """1 for down, -1 for up, and 0 for anything that is not surely a lip."""
    fit, mouth_xy = change.fit, change.earlier.mouth_xy
    mouth = oval(mouth_xy + np.array([0, 2]), 15, 9)
    if fit.unexplained(mouth) < _MIN_MOUTH_CHANGE or change.nose_change > _MAX_NOSE_CHANGE:
        return 0
    x, y = np.round(mouth_xy - (X[0, 0], Y[0, 0])).astype(int)
    if not (11 <= x < X.shape[1] - 12 and 5 <= y < X.shape[0] - 13):
        return 0
    difference = (fit.later - fit.first)[y - 5 : y + 9, x - 11 : x + 12]
    error, low = difference**2, mouth_xy[1] + 8 <= Y
    cheeks, chin = (spots(fit.error, change.around & ~mouth & part).max() for part in (~low, low))
    centrings = (difference[:, max(k, 0) : 23 + min(k, 0)] for k in (-4, -2, 0, 2, 4))
    confined_and_even = (
        error.mean() > _MIN_MOUTH_OVER_CHEEKS * cheeks
        and min(error[:, :8].mean(), error[:, -8:].mean()) > _MIN_SIDES_OVER_CHEEKS * cheeks
        and _MOUTH_OVER_CHIN[0] * chin < error.mean() < _MOUTH_OVER_CHIN[1] * chin
        and max((each * each[:, ::-1]).sum() for each in centrings) > _MIN_SYMMETRY * error.sum()
    )
    lip, columns = np.s_[y + 2 : y + 10], np.s_[x - 9 : x + 10]
    errors = {
        shift: ((np.roll(fit.later, -shift, 0) - fit.first)[lip, columns] ** 2).sum()
        for shift in _SHIFTS_PX
    }
    best = min(errors, key=lambda shift: errors[shift])
    limit = min(_MAX_SHIFTED_ERROR * errors[0], _MAX_LIP_MISMATCH * fit.energy[lip, columns].sum())
    return int(np.sign(best)) if confined_and_even and errors[best] < limit else 0
