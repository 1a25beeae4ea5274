"""What stands before the camera: a head with depth, or a sheet with its picture."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from calibration.simulator.portrait import (
    CANVAS_WH,
    PX_PER_MM,
    X_MM,
    Y_MM,
    Portrait,
    blob,
    blurred,
    skull_x_mm,
)
from calibration.simulator.spectrum import infrared_tones

_SHEET_HALF_WH_MM = (105, 148)  # A4
_RGB_PER_TONE = 185  # about the level that a tone of 1 is exposed at

Fold = Literal["tent", "pleat", "wedge"]


@dataclass(frozen=True)
class Surface:
    """Canvas-sized float32 maps."""

    tones: np.ndarray
    opacity: np.ndarray
    relief_mm: np.ndarray  # towards the camera, from the axis that the surface turns about


def head(portrait: Portrait, rng: np.random.Generator, colour: bool = False) -> Surface:
    """Proportions vary from seed to seed, so that no check can learn one head."""
    left_eye, right_eye, nose, *mouth_corners = portrait.landmarks_mm
    mouth = np.mean(mouth_corners, axis=0)
    across = (X_MM - skull_x_mm(portrait.landmarks_mm)) / rng.uniform(78, 90)
    down = (Y_MM - 15) / rng.uniform(125, 145)
    skull = rng.uniform(60, 80) * np.sqrt(np.maximum(1 - np.abs(across) ** 2.5 - down**4, 0))
    relief = blurred(skull.astype(np.float32), 5)
    nose_mm = rng.uniform(14, 24)
    relief += 0.75 * nose_mm * blob(nose, rng.uniform(9, 12), 9)
    relief += 0.55 * nose_mm * blob(nose * 0.55, rng.uniform(6, 8), 15)
    relief += rng.uniform(3, 9) * blob(mouth, 20, 12)
    socket_mm = rng.uniform(5, 11)
    for eye in (left_eye, right_eye):
        relief -= socket_mm * blob(eye, 15, 10)
    tones = portrait.rgb / np.float32(_RGB_PER_TONE) if colour else infrared_tones(portrait, rng)
    return Surface(tones, portrait.opacity, relief)


def watching(surface: Surface, portrait: Portrait) -> Surface:
    """With eyes that stay on the door while the head turns.

    Each iris then moves as the centre of its eyeball does, which is 12 mm further back.
    """
    irises = sum(blob(eye, 7, 5) for eye in portrait.landmarks_mm[:2])
    relief_mm = surface.relief_mm - 12 * irises
    # That depth is only apparent, so the shade that it would cast is taken out again.
    ahead = np.array([0, 0, 1.0])
    unshaded = shading(surface.relief_mm, ahead) / shading(relief_mm, ahead)
    tones = surface.tones * (unshaded if surface.tones.ndim == 2 else unshaded[..., None])
    return replace(surface, tones=tones, relief_mm=relief_mm)


def sheet(face: Surface, bend_mm: float, rng: np.random.Generator) -> Surface:
    """A perfect print of a night picture of `face`, bowed by `bend_mm` about a random axis."""
    half_width, half_height = _SHEET_HALF_WH_MM
    paper = (np.abs(X_MM) < half_width) & (np.abs(Y_MM - 15) < half_height)
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], p=[0.6, 0.2, 0.2])
    along = (X_MM * np.cos(angle) + (Y_MM - 15) * np.sin(angle)) / half_width
    relief = bend_mm * (1 - np.minimum(along**2, 2))
    tones = face.tones * shading(face.relief_mm, np.array([0, 0, 1.0]))
    tones = 0.15 + (tones - 0.15) * face.opacity
    return Surface(tones, blurred(paper.astype(np.float32), 0.7), relief.astype(np.float32))


def folded(paper: Surface, portrait: Portrait, fold: Fold, rng: np.random.Generator) -> Surface:
    """A print whose nose stands out by as much as a real one.

    A tent is one crease down the middle. A pleat is a narrow ridge from top to bottom. A wedge
    is a ridge that rises from between the eyes, and is cut free under the nose.
    """
    nose_x, nose_y = portrait.landmarks_mm[2].astype(np.float32)
    from_crease_mm = np.abs(X_MM - nose_x) + np.zeros_like(Y_MM)
    nose_mm = rng.uniform(14, 24)
    if fold == "tent":
        relief = 50 - from_crease_mm * nose_mm / 30
    else:
        relief = nose_mm * np.maximum(1 - from_crease_mm / rng.uniform(15, 22), 0)
    if fold == "wedge":
        rise = np.clip(Y_MM / nose_y, 0, 1) * (nose_y + 8 > Y_MM)
        relief = np.maximum(relief - nose_mm * (1 - rise), 0)
    return replace(paper, relief_mm=paper.relief_mm + blurred(relief.astype(np.float32), 1))


def with_eye_holes(paper: Surface, portrait: Portrait, closed: bool) -> Surface:
    """A print with someone's eyes just behind two holes. Their lids are plain skin."""
    holes = np.zeros_like(paper.opacity)
    for eye_x, eye_y in portrait.landmarks_mm[:2]:
        holes += np.hypot((X_MM - eye_x) / 15, (Y_MM - eye_y) / 8) < 1
    holes = blurred(holes, 0.7)
    tones = paper.tones + holes * (0.9 - paper.tones) if closed else paper.tones
    return watching(replace(paper, tones=tones, relief_mm=paper.relief_mm - 3 * holes), portrait)


def shading(relief_mm: np.ndarray, to_light: np.ndarray) -> np.ndarray:
    """Darkening where a surface slopes away from the LED. Mild: a portrait has its own already."""
    step = 3
    relief_mm = relief_mm[1::step, 1::step]
    slope_y, slope_x = np.gradient(relief_mm, step / PX_PER_MM)
    x, y, z = to_light.astype(np.float32)
    facing = (z - slope_x * x - slope_y * y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    return cv2.resize(np.maximum(facing, 0.05) ** 0.2, CANVAS_WH)


@dataclass(frozen=True)
class Finger:
    """A finger that reaches in from outside the sheet."""

    direction_xy: np.ndarray  # from the tip towards the hand
    half_width_mm: float
    skin: np.ndarray  # canvas-sized tones, which travel with the tip

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Finger":
        angle = rng.uniform(-0.3, np.pi + 0.3)
        grain = blurred(rng.standard_normal(CANVAS_WH[::-1], np.float32), rng.uniform(0.8, 2.5))
        skin = rng.uniform(0.75, 1.15) + grain * np.float32(rng.uniform(0.02, 0.1) / grain.std())
        return cls(np.array([np.cos(angle), np.sin(angle)]), rng.uniform(7, 10), skin)

    def over(self, surface: Surface, tip_mm: np.ndarray) -> Surface:
        x, y = X_MM - np.float32(tip_mm[0]), Y_MM - np.float32(tip_mm[1])
        to_x, to_y = self.direction_xy.astype(np.float32)
        along = np.maximum(x * to_x + y * to_y, 0)
        off_axis = np.hypot(x - along * to_x, y - along * to_y) / np.float32(self.half_width_mm)
        cover = np.clip((1 - off_axis) * 8, 0, 1)
        shift = np.column_stack([np.eye(2), tip_mm * PX_PER_MM])
        skin = cv2.warpAffine(self.skin, shift, CANVAS_WH, borderMode=cv2.BORDER_WRAP)
        skin *= 1 - 0.2 * np.minimum(off_axis, 1) ** 2
        return replace(surface, tones=surface.tones + cover * (skin - surface.tones))
