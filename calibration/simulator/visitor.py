"""Someone at the door who sees its prompts."""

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
        self._sway_at = sway(_STANDING_SWAY, rng)
        live = watching(face, portrait)
        self._surface_at: Callable[[float], Surface] = lambda time_sec: live
        if attack:
            self._surface_at = attack.surfaces(face, portrait, rng)

    def frame(self, time_sec: float, prompt: Prompt | None) -> np.ndarray:
        """A grey or RGB uint8 frame. `prompt` is what the door shows at this time."""
        return self.turned(time_sec, self.follower.yaw_deg(time_sec, prompt))

    def turned(self, time_sec: float, yaw_deg: float) -> np.ndarray:
        """A frame of the head turned to its own left by `yaw_deg`, whatever the door asks."""
        swayed = self._sway_at(time_sec)
        pose = Pose(swayed[:3] + np.array([0, yaw_deg, 0]), swayed[3:])
        return self.camera.expose(self.camera.render(self._surface_at(time_sec), pose, self.room))

    def empty(self) -> np.ndarray:
        """A frame of the scene with nobody in it."""
        return self.camera.expose(self.room)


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


def sway(reach: np.ndarray, rng: np.random.Generator) -> Callable[[float], np.ndarray]:
    hertz = rng.uniform(0.15, 0.5, len(reach))
    phase = rng.uniform(0, 2 * np.pi, len(reach))
    return lambda time_sec: reach * np.sin(2 * np.pi * hertz * time_sec + phase)
