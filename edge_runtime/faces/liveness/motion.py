"""Fits the motion between two patches as a sum of given shapes, by Gauss-Newton on the pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_runtime.faces.liveness.patch import WINDOW, Patch, X, Y

U, V = (X - 48) / 24, (Y - 56) / 30  # about -1..1 across the face
AFFINE = (np.ones_like(U), U, V)
_STEPS = (3, 4)  # at the coarse level, then the fine
_SPOT_PX = 7
_TINY = 1e-9


@dataclass(frozen=True)
class Fit:
    amounts_px: np.ndarray  # (2, shapes): of each shape, in x and in y
    error: np.ndarray  # squared, per pixel, after undoing the motion
    energy: np.ndarray  # both patches squared, per pixel

    def unexplained(self, mask: np.ndarray) -> float:
        """0 where the patches agree, about 1 where they are unrelated."""
        return float(self.error[mask].sum() / (self.energy[mask].sum() + _TINY))


def spots(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Local means of the masked values, over about a finger's width."""
    return cv2.blur(values * mask, (_SPOT_PX, _SPOT_PX), borderType=cv2.BORDER_CONSTANT)


class Motion:
    def __init__(
        self, first: Patch, mask: np.ndarray, shapes: np.ndarray, stiffness: np.ndarray
    ) -> None:
        """`shapes` is (n, height, width). `stiffness`, (2, n), pulls each amount towards 0."""
        self._mask = mask.astype(np.float32)
        self._shapes = shapes.reshape(len(shapes), -1).astype(np.float32)
        self._levels = []
        for level in first.levels:
            target = level[WINDOW]
            slope_y, slope_x = (slope[WINDOW].ravel() for slope in np.gradient(level))
            # The last row lets contrast vary without being mistaken for motion.
            rows = np.vstack([self._shapes * slope_x, self._shapes * slope_y, target.ravel()])
            rows *= self._mask.ravel()
            normal = (rows @ rows.T).astype(float)
            pull = np.append(stiffness, 0) * normal[0, 0] + _TINY
            inverse = np.linalg.inv(normal + np.diag(pull))[:-1, :]
            self._levels.append((target, rows, inverse, pull))
        self._amounts = np.zeros(stiffness.size)

    def fit(self, later: Patch) -> Fit:
        """Starts from the last fit, so it can follow a large motion frame by frame."""
        for level, steps, (target, rows, inverse, pull) in zip(
            later.levels, _STEPS, self._levels, strict=True
        ):
            for _ in range(steps):
                difference = (self._moved_back(level, target) - target).ravel()
                self._amounts -= inverse @ (rows @ difference + pull * np.append(self._amounts, 0))
        moved = self._moved_back(level, target)
        return Fit(self._amounts.reshape(2, -1).copy(), (moved - target) ** 2, moved**2 + target**2)

    def _moved_back(self, level: np.ndarray, target: np.ndarray) -> np.ndarray:
        amounts = np.clip(self._amounts, -100, 100).reshape(2, -1).astype(np.float32)
        flow_x, flow_y = (amounts @ self._shapes).reshape(2, *X.shape)
        moved = cv2.remap(
            level, X + flow_x, Y + flow_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        wanted, got = (float(np.vdot(x * self._mask, x)) for x in (target, moved))
        return moved * (wanted / (got + _TINY)) ** 0.5
