"""A face reduced to its texture, so that two frames compare whatever the light does."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.align import TEMPLATE_XY, similarity

_SIDE_PX = 96
_TEMPLATE_XY = TEMPLATE_XY * 84 + (6, 2)  # one pixel is about 2.4 mm
COARSE_BAND, FINE_BAND = (1.6, 3.5), (0.8, 2.2)

# The part of the patch that is compared, brows to chin. Every mask has this shape.
WINDOW = np.s_[26:90, 22:74]
Y, X = np.mgrid[WINDOW].astype(np.float32)


@dataclass(frozen=True)
class Patch:
    tones: np.ndarray  # the logarithm of the brightness
    levels: tuple[np.ndarray, np.ndarray]  # coarse, then fine
    landmarks_xy: np.ndarray
    time_sec: float

    @classmethod
    def of(cls, picture: Picture, landmarks_xy: np.ndarray, time_sec: float) -> "Patch":
        to_patch = similarity(landmarks_xy, _TEMPLATE_XY)
        tones = np.log(picture.crop_grey(to_patch, (_SIDE_PX, _SIDE_PX)) + np.float32(10))
        levels = band(tones, COARSE_BAND), band(tones, FINE_BAND)
        landmarks = cv2.transform(landmarks_xy[None], to_patch)[0]
        return cls(tones, levels, landmarks, time_sec)

    @property
    def log_level(self) -> float:
        return float(self.tones[WINDOW].mean())

    @property
    def mouth_xy(self) -> np.ndarray:
        return self.landmarks_xy[3:].mean(axis=0)

    def outline(self, margin_px: int) -> np.ndarray:
        """A mask round the features. With no margin it stays clear of the face's edge."""
        left_eye, right_eye, nose, left_corner, right_corner = self.landmarks_xy
        points = []
        for side, eye, corner in ((-1, left_eye, left_corner), (1, right_eye, right_corner)):
            anchors = np.array([eye, eye, nose, corner, self.mouth_xy])
            reach = np.array([(2, -10), (5, 0), (5, 0), (2, 2), (6, 9)], float)
            reach += margin_px * np.array([(0.75, -0.5), (1, 0), (0, 0), (1.5, -0.5), (0.5, 1.5)])
            points.append(anchors + reach * (side, 1))
        hull = cv2.convexHull(np.round(np.vstack(points) - (X[0, 0], Y[0, 0])).astype(np.int32))
        return cv2.fillConvexPoly(np.zeros(X.shape, np.uint8), hull, (1,)) > 0


def band(tones: np.ndarray, sigmas_px: tuple[float, float]) -> np.ndarray:
    """In a band of the logarithm, a change of gain or of smooth shading cancels."""
    low, high = sigmas_px
    return cv2.GaussianBlur(tones, (0, 0), low) - cv2.GaussianBlur(tones, (0, 0), high)


def oval(centre_xy: np.ndarray, half_width: float, half_height: float) -> np.ndarray:
    return _squared_distance(centre_xy, half_width, half_height) < 1


def bump(centre_xy: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(_squared_distance(centre_xy, width, height), 60))


def _squared_distance(centre_xy: np.ndarray, width: float, height: float) -> np.ndarray:
    return ((X - float(centre_xy[0])) / width) ** 2 + ((Y - float(centre_xy[1])) / height) ** 2
