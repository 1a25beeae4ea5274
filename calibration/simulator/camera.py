"""A pinhole camera with an LED beside its lens."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from calibration.simulator.portrait import ORIGIN_XY, PX_PER_MM
from calibration.simulator.surfaces import Surface, shading

_FACE_WIDTH_MM = 145
_RAY_STEP_PX = 4  # rays are cast on a coarser grid, and interpolated
_GAMMA = 2.2


@dataclass(frozen=True)
class Pose:
    turn_deg: np.ndarray = field(default_factory=lambda: np.zeros(3))  # pitch, yaw, roll
    shift_mm: np.ndarray = field(default_factory=lambda: np.zeros(3))  # right, down, nearer


class NightCamera:
    def __init__(
        self,
        size_wh: tuple[int, int],
        rng: np.random.Generator,
        face_range_px: tuple[float, float] = (95, 170),
    ) -> None:
        self._rng = rng
        self._size_wh = size_wh
        self._distance_mm = rng.uniform(550, 850)
        self.face_px = rng.uniform(*face_range_px)
        self._px_per_mm = self.face_px / _FACE_WIDTH_MM
        self._skin_level = rng.uniform(165, 212)
        self._blur_px = rng.uniform(0.4, 0.8)
        self._noise_level = rng.uniform(0.8, 2.2)

        width, height = size_wh
        self._grid_wh = (-(-width // _RAY_STEP_PX), -(-height // _RAY_STEP_PX))
        x, y = np.meshgrid(
            *(
                ((np.arange(cells) + 0.5) / cells - 0.5) * side
                for cells, side in zip(self._grid_wh, size_wh, strict=True)
            )
        )
        focal_px = self._px_per_mm * self._distance_mm
        self._rays = np.dstack([x / focal_px, y / focal_px, -np.ones_like(x)]).astype(np.float32)
        beam = 1 / (1 + rng.uniform(0.5, 1.5) * (x**2 + y**2) / focal_px**2)
        self._beam = beam.astype(np.float32)
        wall = cv2.resize(rng.uniform(0.05, 0.45, (5, 6)), self._grid_wh) * beam
        self.wall = cv2.resize(wall.astype(np.float32), size_wh)
        # Fresh Gaussian noise would cost more than all the rest; each frame takes a random window.
        self._noise = rng.standard_normal((2 * height, 2 * width), np.float32)

    def shoot(
        self, surface: Surface | None, pose: Pose, light: float = 1, noise: float = 1
    ) -> np.ndarray:
        """One (height, width) uint8 frame. `light` and `noise` scale the LED and the sensor's."""
        scene = self.wall if surface is None else self.render(surface, pose, self.wall)
        return self.expose(scene, light, noise)

    def expose(self, scene: np.ndarray, light: float = 1, noise: float = 1) -> np.ndarray:
        """From the tones of a scene, grey or RGB, to a uint8 frame."""
        scene = cv2.GaussianBlur(scene, (0, 0), self._blur_px)
        width, height = self._size_wh
        top, left = self._rng.integers(height), self._rng.integers(width)
        grain = self._noise[top : top + height, left : left + width]
        if scene.ndim == 3:
            grain = np.dstack([grain] * 3)
        gain = self._skin_level * light ** (1 / _GAMMA)
        return cv2.addWeighted(scene, gain, grain, self._noise_level * noise, 0, dtype=cv2.CV_8U)

    def render(self, surface: Surface, pose: Pose, behind: np.ndarray) -> np.ndarray:
        """The tones of the surface, before a scene that has as many channels as it has."""
        to_surface = cv2.Rodrigues(np.radians(pose.turn_deg))[0].T.astype(np.float32)
        lens = to_surface @ (np.array([0, 20, self._distance_mm]) - pose.shift_mm)
        lens = lens.astype(np.float32)
        canvas_xy, range_mm = _cast(lens, cv2.transform(self._rays, to_surface), surface.relief_mm)

        # The inverse square of distance, as the camera's gamma shows it.
        lit = self._beam * (np.float32(self._distance_mm - 60) / range_mm) ** (2 / _GAMMA)
        shade = shading(surface.relief_mm, lens / np.linalg.norm(lens))
        tones = cv2.multiply(surface.tones, _with_channels_of(behind, shade))
        if (shrink := PX_PER_MM / self._px_per_mm) > 1.3:
            tones = cv2.GaussianBlur(tones, (0, 0), 0.35 * shrink)
        canvas_xy = cv2.resize(canvas_xy, self._size_wh)
        light = _with_channels_of(behind, cv2.resize(lit, self._size_wh))
        opacity = _with_channels_of(behind, _sample(surface.opacity, canvas_xy))
        return behind + opacity * (_sample(tones, canvas_xy) * light - behind)


def _with_channels_of(image: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return plane if image.ndim == 2 else cv2.merge([plane] * 3)


def _cast(
    lens: np.ndarray, rays: np.ndarray, relief_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each ray meets the relief: canvas pixels (h, w, 2) and range along the axis (h, w)."""
    height_mm = np.full(rays.shape[:2], relief_mm.max(), np.float32)
    for _ in range(12):
        range_mm = (height_mm - lens[2]) / np.minimum(rays[..., 2], -0.05)
        canvas_xy = cv2.merge(
            [(lens[i] + range_mm * rays[..., i]) * PX_PER_MM + float(ORIGIN_XY[i]) for i in (0, 1)]
        )
        # Half steps, from the front, so that a steep side does not make the search oscillate.
        height_mm += 0.5 * (_sample(relief_mm, canvas_xy) - height_mm)
    return canvas_xy, range_mm


def _sample(layer: np.ndarray, xy: np.ndarray) -> np.ndarray:
    no_second_map: Any = None
    return cv2.remap(layer, xy, no_second_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
