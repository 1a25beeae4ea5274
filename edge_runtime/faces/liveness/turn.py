"""Evidence that a turning face has the depth of a face, and is not a sheet.

Paper bends and folds along straight lines only, so a print moves by a smooth warp and creases.
In a face, beyond all that, the nose slides one way and the eyes, which lie deep, slide the other.
A nose stuck on a print gives only the first, and eyes behind holes give only the second.
"""

import numpy as np

from edge_runtime.faces.liveness.motion import AFFINE, Fit, Motion, U, V, spots
from edge_runtime.faces.liveness.patch import Patch, X, Y, bump

# How hard the fit pulls each shape's amount towards 0, sideways and up or down. These were set by
# hand on simulated heads and prints: what a turning head does is nearly free, the rest is stiff.
_STIFFNESS = {
    "shift": (0, 0),
    "stretch": (0, 0),
    "shear": (0, 0),
    "bow": (1, 1),
    "twist": (1, 1),
    "arch": (1, 10),
    "ripple across": (200, 200),
    "bow that varies": (200, 200),
    "arch that varies": (200, 200),
    "ripple down": (200, 2000),
    "jaw": (1e6, 1),
    "crease": (3, 1000),
    "pleat": (3, 1000),
    "left socket": (1, 30),
    "right socket": (1, 30),
    "bridge": (1, 30),
    "nose": (1, 30),
}
_STIFFNESS_UNIT = 1e-4
_BRIDGE_SHARE = 0.5  # of the nose's shape

# In the patch's pixels. They lie between simulated heads and prints of the tuning people.
_MIN_CURVE_PX = 1.0
_MIN_NOSE_PX = 0.4
_MIN_NOSE_OVER_CURVE = 0.3
_MIN_BRIDGE_OVER_CURVE = 0.15  # measured from the sockets; one real head gave 0.8 or more
_MIN_SOCKETS_PX = 0.5
_MIN_EACH_SOCKET_PX = 0.1
_SOCKETS_PX_PER_SPOT = 4  # a poor fit moves them by chance
_PLAIN_PX = 0.9
_MAX_SPOT = 0.3  # a finger leaves a spot that no motion explains
_MAX_SPOT_PER_CURVE_PX = 0.13  # and only a large turn excuses a poor fit
_LOST_SPOT = 0.35
_RESTART_CURVE_PX = 3
_RESTART_SEC = 1.2  # an expression drifts, so the first patch does not serve for long


class TurnCue:
    def __init__(self) -> None:
        self._motion: Motion | None = None
        self._mask = np.zeros(X.shape, bool)
        self._started_sec = 0.0

    def watch(self, patch: Patch) -> int:
        """How much depth this frame shows against an earlier one: 0, 1, or 2 if it is plain."""
        if self._motion is None:
            self._start_from(patch)
            return 0
        fit = self._motion.fit(patch)
        spot = self._worst_spot(fit)
        sideways_px = dict(zip(_STIFFNESS, fit.amounts_px[0].tolist(), strict=True))
        # How far the middle of the face has slid against its sides. The sign is that of the turn.
        curve_px = 0.8 * sideways_px["crease"] - sideways_px["bow"]
        old = patch.time_sec - self._started_sec > _RESTART_SEC
        if old or abs(curve_px) > _RESTART_CURVE_PX or not spot < _LOST_SPOT:
            self._start_from(patch)
        return _depth_shown(sideways_px, curve_px, spot) if spot < _MAX_SPOT else 0

    def _start_from(self, patch: Patch) -> None:
        shapes = _shapes(patch)
        stiffness = _STIFFNESS_UNIT * np.array(list(_STIFFNESS.values())).T
        self._mask = patch.outline(0)
        self._motion = Motion(patch, self._mask, np.stack(shapes), stiffness)
        self._started_sec = patch.time_sec

    def _worst_spot(self, fit: Fit) -> float:
        mask = self._mask
        energy = spots(fit.energy, mask) + fit.energy[mask].mean() / 2
        return float((spots(fit.error, mask) / (energy + 1e-12))[mask].max())


def _depth_shown(sideways_px: dict[str, float], curve_px: float, spot: float) -> int:
    direction = 1 if curve_px > 0 else -1
    nose_px = direction * sideways_px["nose"]
    sockets_px = [direction * sideways_px[name] for name in ("left socket", "right socket")]
    # A paper wedge can lend the eyes a slide, but its fit then leaves no bridge between them.
    bridge_px = direction * (sideways_px["bridge"] + sideways_px["pleat"]) + _BRIDGE_SHARE * nose_px
    like_a_face = (
        abs(curve_px) > max(_MIN_CURVE_PX, spot / _MAX_SPOT_PER_CURVE_PX)
        and nose_px > max(_MIN_NOSE_PX, _MIN_NOSE_OVER_CURVE * abs(curve_px))
        and sum(sockets_px) / 2 > max(_MIN_SOCKETS_PX, _SOCKETS_PX_PER_SPOT * spot)
        and min(sockets_px) > _MIN_EACH_SOCKET_PX
        and bridge_px + sum(sockets_px) / 2 > _MIN_BRIDGE_OVER_CURVE * abs(curve_px)
    )
    if not like_a_face:
        return 0
    return 2 if min(nose_px, *sockets_px) > _PLAIN_PX else 1


def _shapes(patch: Patch) -> list[np.ndarray]:
    """In the order of `_STIFFNESS`. Sizes are an adult's, at 2.4 mm a pixel."""
    left_eye, right_eye, nose_xy = patch.landmarks_xy[:3]
    tip = nose_xy + np.array([0, 1])
    mouth_x, mouth_y = patch.mouth_xy
    from_middle = np.abs(X - float(tip[0]))

    smooth = [*AFFINE, U * U, U * V, V * V, U**3, U * U * V, U * V * V, V**3]
    # The jaw has its own shape, so that speech does not spoil the fit.
    jaw = np.exp(-0.5 * ((X - mouth_x) / 11) ** 2) / (1 + np.exp((mouth_y + 0.5 - Y) / 1.2))
    crease = -from_middle / 24
    pleat = np.maximum(1 - from_middle / 8, 0)
    sockets = [-bump(left_eye, 6, 4), -bump(right_eye, 6, 4)]
    # The bridge is also free on its own, or a sharp fold there would be taken for the sockets.
    bridge = bump((2 * tip + left_eye + right_eye) / 4, 3.5, 6.5)
    nose = 0.8 * bump(tip, 5.5, 4.5) + _BRIDGE_SHARE * bridge
    return [*smooth, jaw, crease, pleat, *sockets, bridge, nose]
