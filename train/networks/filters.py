"""The alias-free generator's schedule and low-pass filters (Karras et al., 2021, section 3.2).

Each separable resampling step, padding included, is one matrix per axis. Matrix products are fast
on every device and export as they are, where a depthwise filter needs a custom kernel to be fast.
"""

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


def resampling(before: Band, after: Band, kernel: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices up from a fully padded convolution's output, and down to `after`."""
    working_rate = 2 * max(before.rate, after.rate)
    up, down = working_rate // before.rate, working_rate // after.rate
    up_filter, down_filter = low_pass(before, working_rate), low_pass(after, working_rate)
    inputs = before.size + kernel - 1
    working = (after.size - 1) * down + len(down_filter)
    padding = working - inputs * up + len(up_filter) - 1
    lead = (padding + up) // 2  # keeps the two grids centred on each other
    up_taps = np.arange(inputs) * up + lead - np.arange(working)[:, None]
    down_taps = np.arange(working) - np.arange(after.size)[:, None] * down
    return _banded(up * up_filter, up_taps), _banded(down_filter, down_taps)


def _banded(taps: np.ndarray, index: np.ndarray) -> np.ndarray:
    inside = (index >= 0) & (index < len(taps))
    return np.where(inside, taps[np.clip(index, 0, len(taps) - 1)], 0).astype(np.float32)
