"""Finds faces in two passes: the whole picture reduced, then a close look at each find.

The close look sees every face upright and at one size. That makes landmarks as good for a far
face as for a near one, and the same for a photo as for a frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.inference.runner import MAX_SIDE_PX, Runner

MAX_FACES = 16
CLOSE_SIDE_PX = 128
CLOSE_FACE_PX = 76
_WINDOW_FACE_PX = 48  # leaves a face room for the longest step that a track allows
_MAX_SHORT_SIDE_PX = 384  # YuNet misses a face that is much larger than this
_MIN_LONG_SIDE_PX = 320
CANDIDATE_SCORE, FACE_SCORE = 0.5, 0.7
SAME_FACE_IOU = 0.3
WEIGHT_POWER = 8  # of a cell's score, in the mean over the cells that see one face
_STRIDES = (8, 16, 32)
EYES_TO_MOUTH = np.array([-0.5, -0.5, 0, 0.5, 0.5])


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
        finest = min(1, MAX_SIDE_PX / max(picture.shape))
        scale = scan_scale(picture.shape)
        faces = self._find(picture, scale)
        return self._find(picture, finest) if thorough and not faces and finest > scale else faces

    def find_near(self, picture: Picture, faces: Sequence[Face]) -> list[Face]:
        """Like `detect`, but it scans only a small window around each of `faces`."""
        side, scale = CLOSE_SIDE_PX, scan_scale(picture.shape)
        zooms = [min(scale, _WINDOW_FACE_PX / face.width_px) for face in faces]
        shifts = [side / 2 - zoom * face.centre_xy for zoom, face in zip(zooms, faces, strict=True)]
        windows = [
            picture.crop_grey(np.column_stack([zoom * np.eye(2), shift]), (side, side))[None, None]
            for zoom, shift in zip(zooms, shifts, strict=True)
        ]
        found = []
        for output, zoom, shift in zip(self._runner.run_each(windows), zooms, shifts, strict=True):
            found += _candidates(output, (side, side), zoom, shift)
        distinct = _distinct(found) if len(found) > 1 else found
        return self.follow(picture, _largest_first(distinct)[:MAX_FACES])

    def follow(self, picture: Picture, faces: Sequence[Face]) -> list[Face]:
        """Those of `faces` that are still about there, by the close look alone."""
        maps = [_to_close(face) for face in faces]
        crops = [picture.crop_grey(each, (CLOSE_SIDE_PX, CLOSE_SIDE_PX)) for each in maps]
        outputs = self._runner.run_each([crop[None, None] for crop in crops])
        found = [face for each in zip(outputs, maps, strict=True) if (face := _central(*each))]
        return _largest_first(_distinct(found)) if len(found) > 1 else found

    def look_widened(self, picture: Picture, face: Face, widening: float) -> Face | None:
        """The close look at a face that is first stretched sideways. Only its landmarks serve."""
        stretch = np.diag([widening**0.5, widening**-0.5])
        to_close = stretch @ _to_close(face)
        to_close[:, 2] += (1 - stretch.diagonal()) * CLOSE_SIDE_PX / 2
        crop = picture.crop_grey(to_close, (CLOSE_SIDE_PX, CLOSE_SIDE_PX))
        return _central(self._runner.run(crop[None, None]), to_close)

    def self_test(self, face: np.ndarray) -> None:
        """At each size that the runner keeps an engine for, which also builds those."""
        for height, width in self._runner.sizes_hw:
            picture = Picture(np.pad(face, ((0, height - len(face)), (0, width - len(face)))))
            if len(found := self._scan(picture, 1)) != 1 or found[0].centre_xy.max() > len(face):
                raise NightgateError(f"The detector failed its self-test at {width}x{height}.")

    def _find(self, picture: Picture, scale: float) -> list[Face]:
        return self.follow(picture, _largest_first(self._scan(picture, scale))[:MAX_FACES])

    def _scan(self, picture: Picture, scale: float) -> list[Face]:
        height, width = (max(1, round(side * scale)) for side in picture.shape)
        fitting = (hw for hw in self._runner.sizes_hw if hw[0] >= height and hw[1] >= width)
        # The network needs multiples of 32.
        padded = np.zeros(next(fitting, (-height // 32 * -32, -width // 32 * -32)), np.uint8)
        padded[:height, :width] = picture.reduced((width, height))
        return _candidates(self._runner.run(padded[None, None]), padded.shape, scale, np.zeros(2))


def scan_scale(shape: tuple[int, ...]) -> float:
    """How much the first pass reduces a picture of this shape."""
    short, long = sorted(shape)
    return min(
        1, MAX_SIDE_PX / long, max(0.5, _MIN_LONG_SIDE_PX / long), _MAX_SHORT_SIDE_PX / short
    )


def _candidates(
    output: np.ndarray, size_hw: tuple[int, ...], zoom: float, shift_xy: np.ndarray
) -> list[Face]:
    """The faces in a scan, which showed the picture's pixel p at zoom * p + shift."""
    scores, boxes, points = _decode(output, *size_hw)
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, SAME_FACE_IOU)
    boxes[:, :2] -= shift_xy
    return [Face(boxes[i] / zoom, (points[i] - shift_xy) / zoom, float(scores[i])) for i in kept]


def _to_close(face: Face) -> np.ndarray:
    x, y, width, height = face.box_xywh.tolist()
    # Eyes to mouth, since the line between the eyes shrinks to nothing in a profile.
    down_x, down_y = (EYES_TO_MOUTH @ face.landmarks_xy).tolist()
    roll_deg = math.degrees(math.atan2(-down_x, down_y))
    zoom = CLOSE_FACE_PX / math.sqrt(width * height)
    centre = x + width / 2, y + height / 2
    to_close = cv2.getRotationMatrix2D(centre, roll_deg, zoom)
    to_close[:, 2] += CLOSE_SIDE_PX / 2 - centre[0], CLOSE_SIDE_PX / 2 - centre[1]
    return to_close


def _central(output: np.ndarray, to_close: np.ndarray) -> Face | None:
    """The face in the middle of a close look, in the picture's own pixels."""
    scores, boxes, points = _decode(output, CLOSE_SIDE_PX, CLOSE_SIDE_PX)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    scores *= np.abs(centres - CLOSE_SIDE_PX / 2).max(axis=1) < CLOSE_FACE_PX / 4
    if not (best := float(scores.max(initial=0))) >= FACE_SCORE:
        return None
    # Several cells see the face; their mean is steadier than the best one.
    weights = scores**WEIGHT_POWER
    weights /= weights.sum()
    back = cv2.invertAffineTransform(to_close)
    centre = back[:, :2] @ (weights @ centres) + back[:, 2]
    size = (weights @ boxes[:, 2:]) * math.hypot(back[0, 0], back[0, 1])
    landmarks = (weights @ points.reshape(-1, 10)).reshape(5, 2) @ back[:, :2].T + back[:, 2]
    return Face(np.concatenate([centre - size / 2, size]), landmarks, best)


def _decode(output: np.ndarray, height: int, width: int) -> tuple[np.ndarray, ...]:
    """Scores (n,), xywh boxes (n, 4) and landmarks (n, 5, 2) of the cells that see a face."""
    squared_scores = output[0, :, 0] * output[0, :, 1]
    (hits,) = (squared_scores > CANDIDATE_SCORE**2).nonzero()
    grid = cell_grid(height, width)[hits]
    # After the two scores come seven pairs: the centre, the size's logarithm, and the landmarks.
    pairs = output[0, hits, 2:].reshape(-1, 7, 2)
    sizes, places = np.exp(pairs[:, 1]) * grid[:, 2:], pairs * grid[:, None, 2:] + grid[:, None, :2]
    boxes = np.concatenate([places[:, 0] - sizes / 2, sizes], axis=1)
    return np.sqrt(squared_scores[hits]), boxes, places[:, 2:]


@cache
def cell_grid(height: int, width: int) -> np.ndarray:
    """The x, y and stride of each output cell, in the network's order."""
    levels = []
    for stride in _STRIDES:
        y, x = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
        levels.append(np.column_stack([x, y, np.full_like(x, stride)]))
    return np.vstack(levels).astype(np.float32)


def _distinct(faces: list[Face]) -> list[Face]:
    boxes, scores = [face.box_xywh.tolist() for face in faces], [face.score for face in faces]
    return [faces[i] for i in cv2.dnn.NMSBoxes(boxes, scores, 0, SAME_FACE_IOU)]


def _largest_first(faces: list[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: -face.width_px)
