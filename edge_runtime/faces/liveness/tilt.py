"""Whether a face that seems to turn is only a flat picture being tilted.

A screen that is close to the lens looks turned to the detector when it is tilted, because its near
side grows. One homography undoes any tilt of a plane. It cannot put a real nose back in its place.
The check only ever adds doubt: a face that no homography fits gives no evidence.
"""

import itertools
from typing import Any

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness.patch import COARSE_BAND, FINE_BAND, Patch, band

_COMPARED = np.s_[26:82, 24:72]  # brows to lips
_SEARCH_XY = (6, 4)
_CENTRE_XY = (48, 54)
_EYES_AND_MOUTH = [0, 1, 3, 4]
# The landmarks show too little of a tilt, so these further squeezes and keystones are tried.
_SQUEEZES = (0.75, 0.87, 1, 1.15, 1.3)
_KEYSTONES = (-0.01, -0.005, 0, 0.005, 0.01)
_ECC_STEPS = (15, 10)
_NOSE_HALF_WH = (8, 6)
_NOSE_SEARCH_PX = 6

# Set on the tuning people. No simulated head's nose slid less than this share of what its turn
# claimed. A tilted screen gives about a twentieth.
_MAX_NOSE_SHARE = 0.2
_FLAT_LOOKS = 3
_MIN_FIT = 0.8
_MIN_NOSE_FIT = 0.8
_EVERY_SEC = 0.15
_NEAR_AHEAD = 0.05


class TiltCheck:
    """Compares each turned view with the one in which the head last passed nearest to ahead.

    Against the first view alone, one real turn in a video would excuse every later tilt.
    """

    def __init__(self, patch: Patch, turn: float) -> None:
        """Takes the frame that the challenge counts its turns from."""
        self._first_turn = turn
        self._ahead = patch
        self._ahead_turn = turn
        self._nearest = 0.0  # how near to the first turn a view must be to replace that one
        self._looked_sec = -np.inf
        self._flat_looks = 0

    @property
    def doubted(self) -> bool:
        return self._flat_looks >= _FLAT_LOOKS

    def watch(
        self, picture: Picture, face: Face, time_sec: float, turn: float, aside: bool
    ) -> None:
        """`aside` says that the challenge takes the head to be at a side."""
        offset = abs(turn - self._first_turn)
        if offset < self._nearest:
            self._ahead = Patch.of(picture, face.landmarks_xy, time_sec)
            self._ahead_turn = turn
            self._nearest = offset
        elif offset >= _NEAR_AHEAD and aside:
            self._nearest = _NEAR_AHEAD
            claimed = turn - self._ahead_turn
            if abs(claimed) >= _NEAR_AHEAD and time_sec - self._looked_sec >= _EVERY_SEC:
                self._looked_sec = time_sec
                self._look(Patch.of(picture, face.landmarks_xy, time_sec), claimed)

    def _look(self, patch: Patch, claimed_turn: float) -> None:
        slid_px = nose_parallax_px(self._ahead, patch)
        if slid_px is None:
            return
        left_eye, right_eye = self._ahead.landmarks_xy[:2]
        claimed_px = claimed_turn * float(np.linalg.norm(right_eye - left_eye))
        if slid_px / claimed_px < _MAX_NOSE_SHARE:
            self._flat_looks += 1
        elif not self.doubted:  # a small turn of a real head now and then looks flat
            self._flat_looks = max(self._flat_looks - 1, 0)


def nose_parallax_px(first: Patch, later: Patch) -> float | None:
    """How far right of its first place the nose is, once the best homography is undone."""
    homography = _fit_homography(first, later)
    if homography is None:
        return None
    undone = band(_undone(later, homography), FINE_BAND)
    tip_xy = first.landmarks_xy[2].round().tolist()
    half_width, half_height = _NOSE_HALF_WH
    nose = cv2.getRectSubPix(first.levels[1], (2 * half_width + 1, 2 * half_height + 1), tip_xy)
    around_wh = nose.shape[1] + 2 * _NOSE_SEARCH_PX, nose.shape[0]
    around = cv2.getRectSubPix(undone, around_wh, tip_xy)
    [fits] = cv2.matchTemplate(around, nose, cv2.TM_CCOEFF_NORMED)
    best = int(fits.argmax())
    if not fits[best] >= _MIN_NOSE_FIT or best in (0, len(fits) - 1):
        return None
    # The peak of the parabola through the best fit and its neighbours.
    before, peak, after = fits[best - 1 : best + 2].tolist()
    return best - _NOSE_SEARCH_PX + (before - after) / (2 * (before - 2 * peak + after) - 1e-9)


def _fit_homography(first: Patch, later: Patch) -> np.ndarray | None:
    """From the first patch's pixels to the later one's."""
    target = first.levels[0][_COMPARED].copy()
    start = _shift(_COMPARED[1].start, _COMPARED[0].start).astype(np.float32)
    no_mask: Any = None
    homography = _best_guess(first, later)
    # Twice, since the bands of two pictures agree only once they are filtered at the same scale.
    for steps in _ECC_STEPS:
        undone = band(_undone(later, homography), COARSE_BAND)
        until = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, steps, 5e-4
        try:
            fit, change = cv2.findTransformECC(
                target, undone, start.copy(), cv2.MOTION_HOMOGRAPHY, until, no_mask, 1
            )
        except cv2.error:  # how it says that it did not converge
            return None
        homography = homography @ change @ np.linalg.inv(start)
    return homography if fit >= _MIN_FIT else None


def _best_guess(first: Patch, later: Patch) -> np.ndarray:
    first_xy = np.column_stack([first.landmarks_xy[_EYES_AND_MOUTH], np.ones(4)])
    affine = np.eye(3)
    affine[:2] = np.linalg.lstsq(first_xy, later.landmarks_xy[_EYES_AND_MOUTH], rcond=None)[0].T
    rows, columns = _COMPARED
    reach_x, reach_y = _SEARCH_XY
    searched = np.s_[
        rows.start - reach_y : rows.stop + reach_y, columns.start - reach_x : columns.stop + reach_x
    ]
    from_centre = _shift(*_CENTRE_XY)
    guesses = []
    for squeeze, keystone in itertools.product(_SQUEEZES, _KEYSTONES):
        tilt = np.array([[squeeze, 0, 0], [0, 1, 0], [keystone, 0, 1]])
        guess = affine @ from_centre @ tilt @ np.linalg.inv(from_centre)
        undone = band(_undone(later, guess), COARSE_BAND)
        fits = cv2.matchTemplate(undone[searched], first.levels[0][_COMPARED], cv2.TM_CCOEFF_NORMED)
        _, fit, _, (x, y) = cv2.minMaxLoc(fits)
        guesses.append((fit, guess @ _shift(x - reach_x, y - reach_y)))
    return max(guesses, key=lambda each: each[0])[1]


def _undone(patch: Patch, homography: np.ndarray) -> np.ndarray:
    return cv2.warpPerspective(
        patch.tones,
        homography,
        patch.tones.shape,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _shift(right_px: float, down_px: float) -> np.ndarray:
    return np.array([[1, 0, right_px], [0, 1, down_px], [0, 0, 1]], float)
