"""A portrait laid upright on a canvas measured in millimetres, and cut from its background."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.align import similarity

PX_PER_MM = 1.5
CANVAS_WH = (540, 600)
ORIGIN_XY = np.array([270.0, 225.0])  # between the eyes
_EYES_TO_MOUTH_MM = 68

# Every canvas pixel's position: x to the right, y down.
X_MM = ((np.arange(CANVAS_WH[0]) - ORIGIN_XY[0]) / PX_PER_MM).astype(np.float32)[None, :]
Y_MM = ((np.arange(CANVAS_WH[1]) - ORIGIN_XY[1]) / PX_PER_MM).astype(np.float32)[:, None]


def blob(centre_mm: np.ndarray | tuple[float, float], width: float, height: float) -> np.ndarray:
    """A Gaussian of peak 1 over the canvas, with these deviations in millimetres."""
    across = np.exp(-0.5 * np.minimum(((X_MM - centre_mm[0]) / width) ** 2, 60))
    down = np.exp(-0.5 * np.minimum(((Y_MM - centre_mm[1]) / height) ** 2, 60))
    return across.astype(np.float32) * down.astype(np.float32)


def blurred(image: np.ndarray, sigma_mm: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_mm * PX_PER_MM)


@dataclass(frozen=True)
class Portrait:
    rgb: np.ndarray  # canvas-sized, uint8
    opacity: np.ndarray  # 1 on the person, 0 behind them
    landmarks_mm: np.ndarray  # (5, 2)

    @classmethod
    def from_picture(cls, picture: Picture, landmarks_xy: np.ndarray) -> "Portrait":
        axis = np.stack([landmarks_xy[:2].mean(axis=0), landmarks_xy[3:].mean(axis=0)])
        upright = ORIGIN_XY + np.array([[0, 0], [0, _EYES_TO_MOUTH_MM * PX_PER_MM]])
        to_canvas = similarity(axis, upright)
        landmarks_mm = (cv2.transform(landmarks_xy[None], to_canvas)[0] - ORIGIN_XY) / PX_PER_MM
        rgb = picture.crop_rgb(to_canvas, CANVAS_WH)
        return cls(rgb, _cut_out(rgb, skull_x_mm(landmarks_mm)), landmarks_mm)


def skull_x_mm(landmarks_mm: np.ndarray) -> float:
    """The middle of the skull, which in a turned head lies opposite the nose."""
    return -1.5 * float(landmarks_mm[2, 0])


def _cut_out(rgb: np.ndarray, skull_x: float) -> np.ndarray:
    def oval(x: float, y: float, half_width: float, half_height: float) -> np.ndarray:
        return np.hypot((X_MM - x) / half_width, (Y_MM - y) / half_height) < 1

    labels: np.ndarray = np.full(rgb.shape[:2], cv2.GC_BGD, np.uint8)
    labels[oval(skull_x, 10, 125, 160) | oval(skull_x, 260, 175, 170)] = cv2.GC_PR_BGD
    labels[oval(skull_x, 0, 85, 120)] = cv2.GC_PR_FGD
    labels[oval(skull_x / 2, 0, 63, 102) | oval(skull_x, 170, 40, 110)] = cv2.GC_FGD
    small_wh = (CANVAS_WH[0] // 4, CANVAS_WH[1] // 4)
    labels = cv2.resize(labels, small_wh, interpolation=cv2.INTER_NEAREST)
    small = cv2.resize(rgb, small_wh, interpolation=cv2.INTER_AREA)
    cv2.setRNGSeed(0)  # GrabCut starts from k-means
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(small, labels, (0, 0, 0, 0), *models, 2, cv2.GC_INIT_WITH_MASK)
    person = cv2.resize(np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.float32), CANVAS_WH)
    # Pale clothes merge with a pale wall, so the shoulders are drawn rather than found.
    person = np.maximum(person, oval(skull_x, 270, 165, 130))
    return np.clip(2 * blurred(person, 2) - 1, 0, 1)
