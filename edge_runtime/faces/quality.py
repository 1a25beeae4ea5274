"""Whether a face is good enough to trust a score from, and whether it is in colour."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.faces.align import TEMPLATE_XY, similarity
from edge_runtime.faces.detect import Face

MIN_WIDTH_PX = 40
# Brows to lips, clear of hair and background, in a face of 112 px.
_FEATURES_XY, _FEATURES_WH = TEMPLATE_XY * 112 - (28, 36), (56, 68)
_MIN_LEVEL, _MIN_CONTRAST, _MAX_CLIPPED = 20, 3, 0.4


@dataclass(frozen=True)
class Limits:
    # The eyes' spacing over their height above the mouth: 1 from the front, 0.7 at three quarters.
    min_eye_spacing: float
    # Fine detail over coarse, which does not depend on contrast: 0.75 when sharp.
    min_sharpness: float


FRAME_LIMITS = Limits(min_eye_spacing=0.55, min_sharpness=0.52)
PHOTO_LIMITS = Limits(min_eye_spacing=0.55, min_sharpness=0.6)


def feature_tones(picture: Picture, face: Face) -> np.ndarray:
    """The aligned face from brows to lips, as floats."""
    to_crop = similarity(face.landmarks_xy, _FEATURES_XY)
    return picture.crop_grey(to_crop, _FEATURES_WH).astype(np.float32)


def flaw(picture: Picture, face: Face, limits: Limits = FRAME_LIMITS) -> Reason | None:
    """The first thing wrong with the face, or None."""
    points = face.landmarks_xy
    left, right, _, *corners = (points @ (1, 1j)).tolist()
    spacing = abs(right - left) / (abs(sum(corners) - left - right) / 2 + 1e-6)
    if not limits.min_eye_spacing <= spacing <= 1.5:
        return Reason.POSE
    if face.width_px < MIN_WIDTH_PX:
        return Reason.TOO_SMALL
    if (points < 0).any() or (points >= picture.shape[::-1]).any():
        return Reason.CUT_OFF

    tones = feature_tones(picture, face)
    level, contrast = (float(x[0, 0]) for x in cv2.meanStdDev(tones))
    if level < _MIN_LEVEL or contrast < _MIN_CONTRAST or (tones > 250).mean() > _MAX_CLIPPED:
        return Reason.EXPOSURE
    return Reason.BLURRED if sharpness(tones) < limits.min_sharpness else None


def sharpness(tones: np.ndarray) -> float:
    fine, middle, coarse = (cv2.GaussianBlur(tones, (0, 0), sigma) for sigma in (1, 2, 4))
    detail, shape = (cv2.meanStdDev(x)[1].item() for x in (fine - middle, middle - coarse))
    return detail / (shape + 1e-6)


def in_colour(picture: Picture, face: Face) -> bool:
    """Whether the skin has a hue that skin has by visible light. NIR is grey, purple or pink."""
    if picture.chroma is None:
        return False
    # The nose and inner cheeks, sampled sparsely: the mean is all that is needed.
    middle = picture.crop_rgb(similarity(face.landmarks_xy, TEMPLATE_XY * 40 - (12, 18)), (16, 12))
    red, green, blue = cv2.mean(middle)[:3]
    # Under white light all skin is redder than green, and has no more blue than green, because
    # blood and melanin both absorb short waves. NIR passes the red and blue filters alike, so its
    # tint lifts the two together. The two limits were set by hand, to leave room for white balance.
    return red - green > 6 and blue - green < 0.35 * (red - green)
