"""An image as cameras deliver it: brightness at full size, colour apart and optional."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from edge_runtime.base.errors import NightgateError

MAX_PIXELS = 120_000_000
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_FULL_RANGE = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


def rgb_matrix(bt709: bool = False, gain: float = 1) -> np.ndarray:
    """The 3x4 map from (Y, Cb, Cr, 1) to RGB. The defaults are JPEG's; `gain` stretches chroma."""
    red_share, blue_share = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    green_share = 1 - red_share - blue_share
    red, blue = 2 * (1 - red_share) * gain, 2 * (1 - blue_share) * gain
    chroma = np.array(
        [[0, red], [-blue * blue_share / green_share, -red * red_share / green_share], [blue, 0]]
    )
    return np.column_stack([np.ones(3), chroma, -128 * chroma.sum(axis=1)])


@dataclass(frozen=True)
class Picture:
    """Colour and full range are worked out for crops and thumbnails, and seldom for the whole."""

    luma: np.ndarray  # (height, width) uint8
    chroma: tuple[np.ndarray, np.ndarray] | None = None  # Cb and Cr, at any resolution
    to_rgb: np.ndarray = field(default_factory=rgb_matrix)
    limited: bool = False  # whether `luma` runs from 16 to 235, as in most video

    @property
    def shape(self) -> tuple[int, ...]:
        return self.luma.shape

    @cached_property
    def grey(self) -> np.ndarray:
        return self._full_range(self.luma)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        return self._full_range(thumbnail(self.luma)).astype(np.float32)

    def reduced(self, size_wh: tuple[int, int]) -> np.ndarray:
        """The whole of `grey`, smaller."""
        plane, step = self.luma, self.shape[1] // size_wh[0]
        # A box filter is quick only at a whole step. What is left is too little to alias.
        if step > 1:
            rows, columns = (max(side // step, 1) for side in self.shape)
            whole = plane[: rows * step, : columns * step]
            plane = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
        return self._full_range(
            plane if plane.shape == size_wh[::-1] else cv2.resize(plane, size_wh)
        )

    @classmethod
    def from_array(cls, image: np.ndarray) -> "Picture":
        """From a uint8 array: (height, width) grey or (height, width, 3) RGB."""
        if image.dtype != np.uint8 or not image.size or image.ndim < 2:
            raise NightgateError(f"Expected a uint8 image, got {image.dtype} {image.shape}.")
        if image.shape[2:] in ((), (1,)):
            return cls(np.ascontiguousarray(image.reshape(image.shape[:2])))
        if image.shape[2:] != (3,):
            raise NightgateError(f"Expected a grey or RGB image, got shape {image.shape}.")
        grey, cr, cb = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
        return cls(grey, (cb, cr))

    def crop_grey(self, to_crop: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
        """The brightness under a 2x3 affine map from this picture's pixels to the crop's."""
        return self._full_range(_warp(self.luma, to_crop, size_wh))

    def crop_rgb(self, to_crop: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
        """Like `crop_grey`, in colour: (height, width, 3)."""
        grey = self.crop_grey(to_crop, size_wh)
        if self.chroma is None:
            return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        step_yx = np.divide(self.shape, self.chroma[0].shape)
        from_chroma = to_crop @ _enlargement(step_yx[1], step_yx[0])
        planes = [grey, *(_warp(plane, from_chroma, size_wh) for plane in self.chroma)]
        return cv2.transform(cv2.merge(planes), self.to_rgb)

    def turned(self, degrees: int) -> "Picture":
        """Turned clockwise by a multiple of 90 degrees."""
        if degrees % 360 == 0:
            return self
        turn = _TURNS[degrees % 360]
        chroma = self.chroma and (
            cv2.rotate(self.chroma[0], turn),
            cv2.rotate(self.chroma[1], turn),
        )
        return Picture(cv2.rotate(self.luma, turn), chroma, self.to_rgb, self.limited)

    def quarter_turned(self) -> "Picture":
        return self.turned(90)

    def rgb(self) -> np.ndarray:
        height, width = self.shape
        return self.crop_rgb(np.eye(2, 3), (width, height))

    def _full_range(self, luma: np.ndarray) -> np.ndarray:
        return cv2.LUT(luma, _FULL_RANGE) if self.limited else luma


def thumbnail(plane: np.ndarray) -> np.ndarray:
    """32x24. Sampled before it is averaged, so that a large frame costs no more."""
    sampled = cv2.resize(plane, (128, 96), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, (32, 24), interpolation=cv2.INTER_AREA)


def _enlargement(step_x: float, step_y: float, left: int = 0, top: int = 0) -> np.ndarray:
    """The 3x3 map from a reduced plane's pixel centres to the full plane's."""
    return np.array(
        [[step_x, 0, left + (step_x - 1) / 2], [0, step_y, top + (step_y - 1) / 2], [0, 0, 1]]
    )


def _warp(plane: np.ndarray, to_crop: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    # Bilinear sampling aliases when it skips pixels, so a large face is box-filtered first.
    step = round(1 / math.hypot(to_crop[0, 0], to_crop[0, 1]))
    if step > 1:
        (a, b, x), (c, d, y) = cv2.invertAffineTransform(to_crop).tolist()
        corners = [(u, v) for u in (0, size_wh[0]) for v in (0, size_wh[1])]
        xs, ys = [a * u + b * v + x for u, v in corners], [c * u + d * v + y for u, v in corners]
        left, top = (int(max(min(each) - step, 0)) for each in (xs, ys))
        columns = (int(min(max(xs) + 2 * step, plane.shape[1])) - left) // step
        rows = (int(min(max(ys) + 2 * step, plane.shape[0])) - top) // step
        if columns > 0 and rows > 0:
            region = plane[top : top + rows * step, left : left + columns * step]
            plane = cv2.resize(region, (columns, rows), interpolation=cv2.INTER_AREA)
            to_crop = to_crop @ _enlargement(step, step, left, top)
    return cv2.warpAffine(plane, to_crop, size_wh, borderMode=cv2.BORDER_REPLICATE)


def used_bits(deep: np.ndarray) -> int:
    """How many bits of a uint16 image carry data. Sensors put 10 or 12 in the low end."""
    return next(bits for bits in (10, 12, 14, 16) if int(deep.max()) < 1 << bits)


def eight_bit(deep: np.ndarray, bits: int) -> np.ndarray:
    return cv2.convertScaleAbs(deep, alpha=255 / ((1 << bits) - 1))
