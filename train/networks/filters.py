"""The alias-free generator's schedule and low-pass filters (Karras et al., 2021, section 3.2)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import firwin

_TAPS_PER_FACTOR = 6
_FIRST_CUTOFF, _FIRST_STOPBAND = 2, 2**2.1
_CRITICAL_LAYERS = 2


@dataclass(frozen=True)
class Band:
    """What a layer's output may hold. Frequencies are in cycles per image."""

    cutoff: float
    half_width: float
    rate: int
    size: int
    channels: int


def schedule(resolution: int, layers: int, margin: int, base: int, cap: int) -> list[Band]:
    """One band per layer, and one for the image."""
    bands = []
    for index in range(layers + 1):
        progress = min(index / (layers - _CRITICAL_LAYERS), 1)
        cutoff = _FIRST_CUTOFF * (resolution / 2 / _FIRST_CUTOFF) ** progress
        stopband = _FIRST_STOPBAND * (resolution / 2 * 2**0.3 / _FIRST_STOPBAND) ** progress
        rate = 2 ** math.ceil(math.log2(min(2 * stopband, resolution)))
        size = resolution if index >= layers - 1 else rate + 2 * margin
        channels = round(min(base / 2 / cutoff, cap))
        bands.append(Band(cutoff, max(stopband, rate / 2) - cutoff, rate, size, channels))
    return bands


def low_pass(band: Band, working_rate: int) -> np.ndarray:
    """The Kaiser filter between a band's own rate and the rate of the nonlinearity."""
    taps = _TAPS_PER_FACTOR * working_rate // band.rate
    return firwin(taps, band.cutoff, width=2 * band.half_width, fs=working_rate)


@dataclass(frozen=True)
class Interpolation:
    """A filter between a coarse grid and one that is `factor` times finer, along one axis.

    Coarse sample i spreads `taps` over the fine samples from `i * factor - crop` onwards. The
    transpose of that is decimation.
    """

    taps: np.ndarray
    factor: int
    crop: int
    coarse_size: int
    fine_size: int

    def matrix(self) -> np.ndarray:
        """The same as a banded (fine, coarse) matrix."""
        starts = np.arange(self.coarse_size) * self.factor - self.crop
        index = np.arange(self.fine_size)[:, None] - starts
        inside = (index >= 0) & (index < len(self.taps))
        taps = self.taps[np.clip(index, 0, len(self.taps) - 1)]
        return np.where(inside, taps, 0).astype(np.float32)


def resampling(before: Band, after: Band, kernel: int) -> tuple[Interpolation, Interpolation]:
    """The filters up from a fully padded convolution's output, and down to `after`."""
    working_rate = 2 * max(before.rate, after.rate)
    up = working_rate // before.rate
    down = working_rate // after.rate
    up_taps = up * low_pass(before, working_rate)
    down_taps = low_pass(after, working_rate)
    input_size = before.size + kernel - 1
    working_size = (after.size - 1) * down + len(down_taps)
    # Cropping both ends alike keeps the two grids centred on each other.
    crop = ((input_size - 1) * up + len(up_taps) - working_size) // 2
    return (
        Interpolation(up_taps, up, crop, input_size, working_size),
        Interpolation(down_taps, down, 0, after.size, working_size),
    )
