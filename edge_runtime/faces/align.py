"""Turns and scales a face onto a template of five landmarks."""

import numpy as np

from edge_runtime.base.picture import Picture

# Where SFace, and the InsightFace family, expect the landmarks, as fractions of the crop's side.
TEMPLATE_XY = (
    np.array(
        [
            [38.2946, 51.6963],
            [73.5318, 51.5014],
            [56.0252, 71.7366],
            [41.5493, 92.3655],
            [70.7299, 92.2041],
        ]
    )
    / 112
)


def similarity(source_xy: np.ndarray, target_xy: np.ndarray) -> np.ndarray:
    """The 2x3 rotation, scale and shift that best carries one set of points onto the other."""
    source, target = source_xy @ (1, 1j), target_xy @ (1, 1j)
    source_mean, target_mean = source.sum() / len(source), target.sum() / len(target)
    spread = source - source_mean
    turn = np.vdot(spread, target - target_mean) / np.vdot(spread, spread)
    shift = target_mean - turn * source_mean
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def aligned(
    picture: Picture,
    landmarks_xy: np.ndarray,
    side_px: int,
    colour: bool = False,
    template_xy: np.ndarray = TEMPLATE_XY,
) -> np.ndarray:
    """The face as a square uint8 crop: (side, side) grey, or (side, side, 3) RGB."""
    to_crop = similarity(landmarks_xy, template_xy * side_px)
    crop = picture.crop_rgb if colour else picture.crop_grey
    return crop(to_crop, (side_px, side_px))
