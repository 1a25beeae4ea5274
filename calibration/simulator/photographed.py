"""A head that follows prompts, morphed between real photographs of it from three sides.

Each turn ends in a real three-quarter view. The frames on the way there are not real.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.simulator.follower import Follower
from edge_runtime.access.prompts import Prompt
from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Detector

_SIDE_PX = 320
_EYES_TO_MOUTH_PX = 50
_LANDMARK_REACH_PX = 70
_GRID_XY = np.dstack(np.meshgrid(*[np.arange(_SIDE_PX, dtype=np.float32)] * 2))


class Photographed:
    def __init__(self, views: Sequence[Picture], detector: Detector, seed: int) -> None:
        """`views` face the picture's left at three quarters, the front, and then its right."""
        self._rng = np.random.default_rng(seed)
        self.follower = Follower(self._rng)
        placed = [_placed(view, detector) for view in views]
        self._front, front_xy = placed[1]
        self._sides = {
            side: (image, _flow(front_xy, side_xy))
            for side, (image, side_xy) in ((-1, placed[0]), (1, placed[2]))
        }

    def frame(self, time_sec: float, prompt: Prompt | None) -> np.ndarray:
        yaw_deg = self.follower.yaw_deg(time_sec, prompt)
        share = min(abs(yaw_deg) / self.follower.reach_deg, 1)
        side, flow_xy = self._sides[1 if yaw_deg > 0 else -1]
        front = _sampled(self._front, _GRID_XY - share * flow_xy)
        side = _sampled(side, _GRID_XY + (1 - share) * flow_xy)
        return cv2.addWeighted(front, 1 - share, side, share, 0)

    def empty(self) -> np.ndarray:
        return np.full_like(self._front, self._front[0, 0])


def _placed(view: Picture, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
    """The view at one scale with its face in the middle, and its landmarks there."""
    face = detector.detect(view)[0]
    eyes_xy, mouth_xy = face.landmarks_xy[:2].mean(axis=0), face.landmarks_xy[3:].mean(axis=0)
    scale = _EYES_TO_MOUTH_PX / np.linalg.norm(mouth_xy - eyes_xy)
    to_frame = np.column_stack([scale * np.eye(2), _SIDE_PX / 2 - scale * face.centre_xy])
    landmarks_xy = cv2.transform(face.landmarks_xy[None], to_frame)[0]
    return view.crop_rgb(to_frame, (_SIDE_PX, _SIDE_PX)), landmarks_xy


def _flow(from_xy: np.ndarray, to_xy: np.ndarray) -> np.ndarray:
    """A smooth motion that carries each landmark to its place, and leaves the backdrop still."""
    middle_xy = (from_xy + to_xy) / 2

    def nearness(points_xy: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(points_xy[..., None, :] - middle_xy, axis=-1)
        return np.exp(-distances / _LANDMARK_REACH_PX)

    weights = np.linalg.solve(nearness(middle_xy), to_xy - from_xy)
    return (nearness(_GRID_XY) @ weights).astype(np.float32)


def _sampled(image: np.ndarray, at_xy: np.ndarray) -> np.ndarray:
    at_x, at_y = cv2.split(at_xy.astype(np.float32))
    return cv2.remap(image, at_x, at_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
