"""Screens that show an enrolled person to the door, and answer its prompts."""

import cv2
import numpy as np

from calibration.simulator.follower import Follower
from calibration.simulator.portrait import Portrait
from calibration.simulator.visitor import Visitor, furnished, sway
from edge_runtime.access.prompts import Prompt
from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.pose import turn_in_depth

# How far a held screen drifts: right and down in face widths, then roll in degrees.
_HAND_SWAY = np.array([0.04, 0.04, 1])
_BEZEL_PX = 5
_TILTS_DEG = range(-55, 56, 5)
_TILTED_SIDE_PX = 320
_GLANCE_DEG, _GLANCE_SEC = 12, 0.8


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
        self._sway_at = sway(reach * rng.uniform(0.5, 1.5) if hand_held else 0 * reach, rng)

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


class TiltedScreen:
    """A screen on a black night, tilted on cue by someone who has rehearsed with the door's code.

    It plays a fixed video of a head that glances to each side, which shows depth, and is then
    still. The two tilts that look most like turns serve as left and right.
    """

    def __init__(self, portrait: Portrait, seed: int, detector: Detector, distance: float) -> None:
        """`distance` is from the lens, in widths of the face that is shown."""
        self._video = Visitor(portrait, seed, textured=False, size_wh=(_TILTED_SIDE_PX,) * 2)
        self._video.room = 0.1 * self._video.room
        self._focal_px = distance * self._video.camera.face_px
        self._hand = Follower(np.random.default_rng([seed, 2]))
        turns = self._rehearse(detector)
        right = min(turns, key=turns.__getitem__)
        left = max(turns, key=turns.__getitem__)
        middle = (turns[left] + turns[right]) / 2
        between = [tilt for tilt in turns if min(left, right) <= tilt <= max(left, right)]
        ahead = min(between, key=lambda tilt: abs(turns[tilt] - middle))
        self._tilts_deg = (right, ahead, left)

    def frame(self, time_sec: float, prompt: Prompt | None) -> np.ndarray:
        side = self._hand.yaw_deg(time_sec, prompt) / self._hand.reach_deg
        return self._tilted(time_sec, float(np.interp(side, (-1, 0, 1), self._tilts_deg)))

    def empty(self) -> np.ndarray:
        return self._video.empty()

    def _rehearse(self, detector: Detector) -> dict[int, float]:
        """The turn that the door reads at each tilt."""
        turns = {}
        for tilt_deg in _TILTS_DEG:
            picture = Picture(self._tilted(_GLANCE_SEC, tilt_deg))
            for face in detector.detect(picture):
                if (turn := turn_in_depth(detector, picture, face)) is not None:
                    turns[tilt_deg] = turn
        return turns

    def _tilted(self, time_sec: float, tilt_deg: float) -> np.ndarray:
        yaw_deg = _GLANCE_DEG * np.sin(2 * np.pi * min(time_sec / _GLANCE_SEC, 1))
        video = self._video.turned(time_sec, yaw_deg)
        tilt = np.radians(tilt_deg)
        keystone = np.sin(tilt) / self._focal_px
        tilting = np.array([[np.cos(tilt), 0, 0], [0, 1, 0], [keystone, 0, 1]])
        from_centre = np.eye(3)
        from_centre[:2, 2] = _TILTED_SIDE_PX / 2
        placing = from_centre @ tilting @ np.linalg.inv(from_centre)
        return cv2.warpPerspective(video, placing, video.shape[::-1])
