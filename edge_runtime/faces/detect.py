"""Finds faces in two passes: the whole picture reduced, then a close look at each find.

The close look sees every face upright and at one size. That makes landmarks as good for a far
face as for a near one, and the same for a photo as for a frame.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge_runtime.inference.runner import MAX_SIDE_PX, Runner
from edge_runtime.picture import Picture

MAX_FACES = 16
CLOSE_SIDE_PX = 128
_CLOSE_FACE_PX = 76
_MAX_SHORT_SIDE_PX = 384  # YuNet misses a face that is much larger than this
_MIN_LONG_SIDE_PX = 320
_CANDIDATE_SCORE, _FACE_SCORE = 0.5, 0.7
_SAME_FACE_IOU = 0.3
_STRIDES = (8, 16, 32)


@dataclass(frozen=True)
class Face:
    box_xywh: np.ndarray  # (4,)
    landmarks_xy: np.ndarray  # (5, 2): eyes, nose tip, mouth corners; left in the picture first
    score: float

    @property
    def centre_xy(self) -> np.ndarray:
        return self.box_xywh[:2] + self.box_xywh[2:] / 2

    @property
    def width_px(self) -> float:
        return float(self.box_xywh[2])


class Detector:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def detect(self, picture: Picture, thorough: bool = False) -> list[Face]:
        """Up to `MAX_FACES`, largest first. `thorough` looks harder if it finds none."""
        short, long = sorted(picture.grey.shape)
        finest = min(1, MAX_SIDE_PX / long)
        scale = min(finest, max(0.5, _MIN_LONG_SIDE_PX / long), _MAX_SHORT_SIDE_PX / short)
        faces = self._find(picture, scale)
        return self._find(picture, finest) if thorough and not faces and finest > scale else faces

    def _find(self, picture: Picture, scale: float) -> list[Face]:
        candidates = _largest_first(self._scan(picture.grey, scale))[:MAX_FACES]
        faces = [self._look_closely(picture, candidate) for candidate in candidates]
        return _largest_first(_distinct([face for face in faces if face]))

    def _scan(self, grey: np.ndarray, scale: float) -> list[Face]:
        height, width = (max(1, round(side * scale)) for side in grey.shape)
        # The network needs multiples of 32.
        padded = np.zeros((-height // 32 * -32, -width // 32 * -32), np.uint8)
        padded[:height, :width] = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
        scores, boxes, points = self._decode(padded, _CANDIDATE_SCORE)
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, _SAME_FACE_IOU)
        return [Face(boxes[i] / scale, points[i] / scale, float(scores[i])) for i in kept]

    def _look_closely(self, picture: Picture, face: Face) -> Face | None:
        # Eyes to mouth, since the line between the eyes shrinks to nothing in a profile.
        down = face.landmarks_xy[3:].mean(axis=0) - face.landmarks_xy[:2].mean(axis=0)
        roll_deg = float(np.degrees(np.arctan2(-down[0], down[1])))
        zoom = _CLOSE_FACE_PX / float(np.sqrt(face.box_xywh[2] * face.box_xywh[3]))
        to_close = cv2.getRotationMatrix2D(face.centre_xy.tolist(), roll_deg, zoom)
        to_close[:, 2] += CLOSE_SIDE_PX / 2 - face.centre_xy
        close = picture.crop_grey(to_close, (CLOSE_SIDE_PX, CLOSE_SIDE_PX))

        scores, boxes, points = self._decode(close, _CANDIDATE_SCORE)
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        central = np.abs(centres - CLOSE_SIDE_PX / 2).max(axis=1) < _CLOSE_FACE_PX / 4
        if not central.any() or scores[central].max() < _FACE_SCORE:
            return None
        # Several cells see the face; their mean is steadier than the best one.
        weights = scores**8 * central
        weights /= weights.sum()
        back = cv2.invertAffineTransform(to_close)
        centre = back[:, :2] @ (weights @ centres) + back[:, 2]
        size = weights @ boxes[:, 2:] / zoom
        landmarks = np.tensordot(weights, points, 1) @ back[:, :2].T + back[:, 2]
        return Face(np.append(centre - size / 2, size), landmarks, float(scores[central].max()))

    def _decode(self, grey: np.ndarray, min_score: float) -> tuple[np.ndarray, ...]:
        """Scores (n,), xywh boxes (n, 4) and landmarks (n, 5, 2) of the cells that see a face."""
        cells = self._runner.run(grey[None, None])[0]
        squared_scores = cells[:, 0] * cells[:, 1]
        hits = np.flatnonzero(squared_scores > min_score**2)
        cells, grid = cells[hits], _grid(*grey.shape)[hits]
        origins, strides = grid[:, :2], grid[:, 2:]
        sizes = np.exp(cells[:, 4:6]) * strides
        corners = origins + cells[:, 2:4] * strides - sizes / 2
        points = origins[:, None] + cells[:, 6:].reshape(-1, 5, 2) * strides[:, None]
        return np.sqrt(squared_scores[hits]), np.hstack([corners, sizes]), points


@cache
def _grid(height: int, width: int) -> np.ndarray:
    """The x, y and stride of each output cell, in the network's order."""
    levels = []
    for stride in _STRIDES:
        y, x = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
        levels.append(np.column_stack([x, y, np.full_like(x, stride)]))
    return np.vstack(levels).astype(np.float32)


def _distinct(faces: list[Face]) -> list[Face]:
    boxes, scores = [face.box_xywh.tolist() for face in faces], [face.score for face in faces]
    return [faces[i] for i in cv2.dnn.NMSBoxes(boxes, scores, 0, _SAME_FACE_IOU)]


def _largest_first(faces: list[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: -face.width_px)
