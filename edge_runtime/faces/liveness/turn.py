"""A head that turns: the nose slides sideways against a smooth warp of the rest.

A sheet, however it is bent, moves by a smooth warp alone. A finger can drag the fit at the nose,
but it leaves a spot that no motion explains, and it does not curve the cheeks the same way.
"""

import numpy as np

from edge_runtime.faces.liveness.motion import AFFINE, Fit, Motion, U, V, spots
from edge_runtime.faces.liveness.patch import Patch, X, Y, bump

_SMOOTH = (*AFFINE, U * U, U * V, V * V, U**3, U * U * V, U * V * V, V**3)
_CHEEKS, _NOSE = 3, -1  # indices into the shapes: the smooth ones, then the jaw, then the nose
_STIFFNESS = 1e-4 * np.array(
    [
        [0, 0, 0, 1, 1, 1, 200, 200, 200, 200, 1e6, 1],
        [0, 0, 0, 1, 1, 10, 200, 200, 200, 2000, 1, 30],
    ]
)

_MIN_NOSE_PX = 0.8
_MIN_CHEEKS_PX = 1.0
_MIN_NOSE_SHARE = 0.1  # error that the nose accounts for, over the error that is left
_MAX_SPOT = 0.25
_LOST = 0.2
_FRAMES = 3


class TurnCue:
    def __init__(self) -> None:
        self._motion: Motion | None = None
        self._streak = 0

    def watch(self, patch: Patch) -> bool:
        fit = self._motion.fit(patch) if self._motion else None
        if fit is None or not fit.unexplained(self._mask) < _LOST:
            self._start_from(patch)
        else:
            self._streak = self._streak + 1 if self._shows_depth(fit) else 0
        return self._streak >= _FRAMES

    def _start_from(self, patch: Patch) -> None:
        left_eye, right_eye, tip = patch.landmarks_xy[:3] + np.array([(0, 0), (0, 0), (0, 1)])
        bridge = (2 * tip + left_eye + right_eye) / 4
        sockets = bump(left_eye, 6, 4) + bump(right_eye, 6, 4)
        nose = 0.8 * bump(tip, 5.5, 4.5) + 0.5 * bump(bridge, 3.5, 6.5) - 0.2 * sockets
        # The jaw has its own shape, so that speech does not spoil the fit.
        mouth_x, mouth_y = patch.mouth_xy
        jaw = np.exp(-0.5 * ((X - mouth_x) / 11) ** 2) / (1 + np.exp((mouth_y + 0.5 - Y) / 1.2))
        self._mask: np.ndarray = patch.outline(0)
        self._motion = Motion(patch, self._mask, np.stack([*_SMOOTH, jaw, nose]), _STIFFNESS)
        self._nose_leverage = self._motion.leverage[0, _NOSE]
        self._streak = 0

    def _shows_depth(self, fit: Fit) -> bool:
        nose_px, cheeks_px = fit.amounts_px[0, [_NOSE, _CHEEKS]]
        mask = self._mask
        spot = spots(fit.error, mask) / (spots(fit.energy, mask) + fit.energy[mask].mean() / 2)
        return bool(
            abs(nose_px) > _MIN_NOSE_PX
            and -np.sign(nose_px) * cheeks_px > _MIN_CHEEKS_PX
            and nose_px**2 * self._nose_leverage > _MIN_NOSE_SHARE * fit.error[mask].sum()
            and spot[mask].max() < _MAX_SPOT
        )
