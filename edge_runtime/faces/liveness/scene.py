"""Whether a face has brought its own surroundings, as one on a screen or a print does.

A door's camera is fixed. Beside and above a real head the scene shows, and stays still. The check
only ever adds doubt: a plain wall or a black night gives no evidence either way.
"""

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness.moves import TURNED
from edge_runtime.faces.pose import turn_of

# The view is scaled to a face of one width, and reaches from above the hair down to the mouth.
_FACE_PX = 64
_VIEW_WH = (416, 144)
_CENTRE_XY = np.array([208, 128])
_Y, _X = np.mgrid[: _VIEW_WH[1], : _VIEW_WH[0]]
# Distance from the face's centre in face widths, on an oval that is taller, as a head is.
_DISTANCE = np.hypot(_X - _CENTRE_XY[0], (_Y - _CENTRE_XY[1]) / 1.3) / _FACE_PX
_RING = (_DISTANCE > 0.85) & (_DISTANCE < 1.6)
_NEAR = (_DISTANCE > 0.85) & (_DISTANCE < 1.2)

_EVERY_SEC = 0.15
_MIN_CORNER_STRENGTH = 0.002
_MOVED_PX = 1.0
_MIN_CORNERS = 8
_MIN_CORNERS_A_SIDE = 2
_MIN_SHEET_SHARE = 0.35
_SHEET_LOOKS = 2

_WINDOW_WH = (11, 11)
_MIN_CONTRAST = 8
_MIN_AREA_PX = 1200
_MIN_HIDDEN_SHARE = 0.7

_EMPTY_SEC = 1
_STILL_LEVELS = 6


class EmptyScene:
    """One camera's last picture in which nothing moved and no face showed."""

    def __init__(self) -> None:
        self.picture: Picture | None = None
        self._candidate: Picture | None = None
        self._candidate_sec = 0.0

    def watch(self, picture: Picture, time_sec: float, occupied: bool) -> None:
        if occupied:
            self._candidate = None
        elif self._candidate is None or abs(time_sec - self._candidate_sec) >= _EMPTY_SEC:
            if self._candidate and _alike(self._candidate, picture):
                self.picture = self._candidate
            self._candidate = picture
            self._candidate_sec = time_sec


class SceneCheck:
    def __init__(self, picture: Picture, face: Face, empty: Picture | None) -> None:
        """Takes a frame in which the head faces the camera."""
        scale = _FACE_PX / face.width_px
        self._to_view = np.column_stack([scale * np.eye(2), _CENTRE_XY - scale * face.centre_xy])
        self._first = self._texture(picture)
        self._first_turn = turn_of(face)
        self._looked_sec = -np.inf
        self._sheet_looks = 0
        inside = self._inside(picture)
        self._corners_xy = _corners(self._first, _RING & inside)
        self._hides_scene = False
        if empty is not None and empty.shape == picture.shape:
            self._hides_scene = _hides(self._first, self._texture(empty), inside)

    @property
    def doubted(self) -> bool:
        return self._hides_scene or self._sheet_looks >= _SHEET_LOOKS

    def watch(self, picture: Picture, face: Face, time_sec: float) -> None:
        # Only a turned head is judged. One that sways carries its hair or hat along as one sheet.
        turned = abs(turn_of(face) - self._first_turn) > TURNED
        due = time_sec - self._looked_sec >= _EVERY_SEC
        if turned and due and len(self._corners_xy) >= _MIN_CORNERS and not self.doubted:
            self._looked_sec = time_sec
            self._sheet_looks += self._moved_as_a_sheet(self._texture(picture))

    def _moved_as_a_sheet(self, texture: np.ndarray) -> bool:
        start_xy = self._corners_xy
        end_xy, found, _ = cv2.calcOpticalFlowPyrLK(
            self._first, texture, start_xy, start_xy.copy(), winSize=(11, 11), maxLevel=2
        )
        moved = (found.ravel() > 0) & (np.linalg.norm(end_xy - start_xy, axis=1) > _MOVED_PX)
        if moved.sum() < _MIN_CORNERS:
            return False
        # A shift, a roll and a zoom. Hair on a turning head is squeezed sideways as well.
        _, agreeing = cv2.estimateAffinePartial2D(
            start_xy[moved], end_xy[moved], ransacReprojThreshold=0.7, maxIters=100
        )
        sheet_x = start_xy[moved][agreeing.ravel() > 0, 0] - _CENTRE_XY[0]
        fewer_side = min((sheet_x < -_FACE_PX / 2).sum(), (sheet_x > _FACE_PX / 2).sum())
        enough = max(_MIN_CORNERS, _MIN_SHEET_SHARE * len(start_xy))
        return bool(len(sheet_x) >= enough and fewer_side >= _MIN_CORNERS_A_SIDE)

    def _texture(self, picture: Picture) -> np.ndarray:
        """A band of the logarithm, which a change of exposure leaves as it is."""
        tones = np.log(picture.crop_grey(self._to_view, _VIEW_WH) + np.float32(30))
        band = cv2.GaussianBlur(tones, (5, 5), 1) - cv2.blur(tones, (9, 9))
        return np.clip(128 + 250 * band, 0, 255).astype(np.uint8)

    def _inside(self, picture: Picture) -> np.ndarray:
        """The part of the view that is well within the picture."""
        left, top = self._to_view @ (0, 0, 1) + 6
        right, bottom = self._to_view @ (*picture.shape[::-1], 1) - 6
        return (left < _X) & (right > _X) & (top < _Y) & (bottom > _Y)


def _alike(first: Picture, second: Picture) -> bool:
    return cv2.norm(first.thumbnail, second.thumbnail, cv2.NORM_INF) < _STILL_LEVELS


def _corners(texture: np.ndarray, where: np.ndarray) -> np.ndarray:
    """(n, 2). The strength is absolute, so that noise on a plain wall gives none."""
    strong = where & (cv2.cornerMinEigenVal(texture, 5) > _MIN_CORNER_STRENGTH)
    found = cv2.goodFeaturesToTrack(
        texture, 80, 0.001, 6, mask=strong.astype(np.uint8), blockSize=5
    )
    return np.zeros((0, 2), np.float32) if found is None else found[:, 0]


def _hides(texture: np.ndarray, empty: np.ndarray, inside: np.ndarray) -> bool:
    """Whether the empty scene is hidden all round the head, and still shows further out."""
    now = texture - np.float32(128)
    then = empty - np.float32(128)
    energy_now = cv2.blur(now * now, _WINDOW_WH)
    energy_then = cv2.blur(then * then, _WINDOW_WH)
    shows = cv2.blur(now * then, _WINDOW_WH) > 0.6 * np.sqrt(np.abs(energy_now * energy_then))
    textured = inside & (energy_then > _MIN_CONTRAST**2)
    near = shows[textured & _NEAR]
    # If nothing shows any more, the light or the scene has changed, and that is no evidence.
    further = shows[textured & (_DISTANCE > 1.2)]
    if len(near) < _MIN_AREA_PX or further.sum() < _MIN_AREA_PX / 2:
        return False
    return bool(1 - near.mean() >= _MIN_HIDDEN_SHARE)
