"""A blink: both eyes change within a moment, and nothing round them does.

Whatever covers a print's eyes must cross its brows, temples or cheeks. Blur, noise and light
change the nose as much as the eyes.
"""

from edge_runtime.faces.liveness.change import Change
from edge_runtime.faces.liveness.motion import spots
from edge_runtime.faces.liveness.patch import oval

_MIN_EYE_CHANGE = 0.25
_MIN_EYE_OVER_REST = 5
_MAX_NOSE_CHANGE = 0.1


def is_blink(change: Change) -> bool:
    fit = change.fit
    least_error = _MIN_EYE_OVER_REST * spots(fit.error, change.still).max()
    return change.nose_change < _MAX_NOSE_CHANGE and all(
        fit.unexplained(eye) > _MIN_EYE_CHANGE and fit.error[eye].mean() > least_error
        for eye in (oval(xy, 8, 5) for xy in change.earlier.landmarks_xy[:2])
    )
