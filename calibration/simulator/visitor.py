"""Someone at the door who sees its prompts, and a screen that shows such a person."""

from collections.abc import Callable

import cv2
import numpy as np

from calibration.simulator.camera import NightCamera, Pose
from calibration.simulator.follower import Follower
from calibration.simulator.portrait import Portrait
from calibration.simulator.scenes import Print
from calibration.simulator.surfaces import Surface, head, watching
from edge_runtime.access.prompts import Prompt

_SIZE_WH = (416, 320)
_FACE_RANGE_PX = (80, 120)
# How far a standing person sways: pitch, yaw and roll in degrees; right, down and nearer in mm.
_STANDING_SWAY = np.array([1.5, 1.5, 1, 5, 2, 6])
# How far a held screen drifts: right and down in face widths, then roll in degrees.
_HAND_SWAY = np.array([0.04, 0.04, 1])
_BEZEL_PX = 5


class Visitor:
    """A head that follows prompts, or a print that is turned as that head would turn."""

    def __init__(
        self,
        portrait: Portrait,
        seed: int,
        colour: bool = False,
        textured: bool = True,
        attack: Print | None = None,
        size_wh: tuple[int, int] = _SIZE_WH,
    ) -> None:
        """The scene is a furnished room if `textured`, and otherwise a plain wall."""
        rng = np.random.default_rng(seed)
        face = head(portrait, rng, colour)
        self.camera = NightCamera(size_wh, rng, _FACE_RANGE_PX)
        self.follower = Follower(rng)
        self.room = cv2.merge([self.camera.wall] * 3) if colour else self.camera.wall
        if textured:
            self.room = furnished(self.room, rng)
        self._sway_at = _sway(_STANDING_SWAY, rng)
        live = watching(face, portrait)
        self._surface_at: Callable[[float], Surface] = lambda time_sec: live
        if attack:
            self._surface_at = attack.surfaces(face, portrait, rng)

    def frame(self, time_sec: float, prompt: Prompt | None) -> np.ndarray:
        """A grey or RGB uint8 frame. `prompt` is what the door shows at this time."""
        return self.turned(time_sec, self.follower.yaw_deg(time_sec, prompt))

    def turned(self, time_sec: float, yaw_deg: float) -> np.ndarray:
        """A frame of the head turned to its own left by `yaw_deg`, whatever the door asks."""
        sway = self._sway_at(time_sec)
        pose = Pose(sway[:3] + np.array([0, yaw_deg, 0]), sway[3:])
        return self.camera.expose(self.camera.render(self._surface_at(time_sec), pose, self.room))

    def empty(self) -> np.ndarray:
        """A frame of the scene with nobody in it."""
        return self.camera.expose(self.room)


class Screen:
    """A screen before a furnished scene. What it shows is steered to follow the prompts."""

    def __init__(self, shown: Visitor, seed: int, hand_held: bool = True) -> None:
        rng = np.random.default_rng([seed, 1])
        self._shown = shown
        self._room = furnished(np.full_like(shown.room, 0.3), rng)
        height, width = shown.room.shape[:2]
        self._centre_xy = (width / 2, height / 2)
        # From a phone on which the head fills most of the width, to a tablet.
        half_wh = shown.camera.face_px * rng.uniform((0.9, 1.1), (1.9, 1.6))
        left, top = np.maximum(self._centre_xy - half_wh, _BEZEL_PX).astype(int)
        self._glass = np.s_[top : height - top, left : width - left]
        self._outline = np.zeros((height, width), np.float32)
        top, left = top - _BEZEL_PX, left - _BEZEL_PX
        self._outline[top : height - top, left : width - left] = 1
        reach = _HAND_SWAY * (shown.camera.face_px, shown.camera.face_px, 1)
        self._sway_at = _sway(reach * rng.uniform(0.5, 1.5) if hand_held else 0 * reach, rng)

    def frame(self, time_sec: float, prompt: Prompt | None) -> np.ndarray:
        video = self._shown.frame(time_sec, prompt)
        device = np.full_like(video, 8)
        device[self._glass] = video[self._glass]
        right_px, down_px, roll_deg = self._sway_at(time_sec)
        placing = cv2.getRotationMatrix2D(self._centre_xy, roll_deg, 1)
        placing[:, 2] += right_px, down_px
        size_wh = self._outline.shape[::-1]
        cover = cv2.warpAffine(self._outline, placing, size_wh)
        device = cv2.warpAffine(device, placing, size_wh)
        return cv2.blendLinear(device, self.empty(), cover, 1 - cover)

    def empty(self) -> np.ndarray:
        return self._shown.camera.expose(self._room)


def furnished(wall: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A wall with rectangles of many sizes and tones on it, like shelves, frames and bricks."""
    room = wall.copy()
    height, width = wall.shape[:2]
    for side_px in sorted(rng.uniform(8, 60, width * height // 900), reverse=True):
        left, top = rng.integers((width, height))
        wide, high = (side_px * rng.uniform(0.5, 1.5, 2)).astype(int)
        tint = rng.uniform(0.7, 1.3, wall.shape[2:])
        room[top : top + high, left : left + wide] = rng.uniform(0.1, 0.8) * tint
    return room


def _sway(reach: np.ndarray, rng: np.random.Generator) -> Callable[[float], np.ndarray]:
    hertz = rng.uniform(0.15, 0.5, len(reach))
    phase = rng.uniform(0, 2 * np.pi, len(reach))
    return lambda time_sec: reach * np.sin(2 * np.pi * hertz * time_sec + phase)
