"""A V4L2 camera's exposure time, set from the face. The camera's own goes by the whole scene."""

import fcntl
import os
import struct
from collections import deque
from contextlib import suppress
from pathlib import Path

from edge_runtime.hardware.light_plan import correction

# From linux/videodev2.h and linux/v4l2-controls.h.
_QUERY, _SET = 0xC0445624, 0xC008561C
_AUTO, _ABSOLUTE = 0x009A0901, 0x009A0902
_MANUAL, _APERTURE_PRIORITY = 1, 3
_QUERY_LAYOUT = struct.Struct("II32siiiiI2I")
_LONGEST = 330  # in 100 microseconds: longer would blur a face and slow the frames
_METERED_FRAMES = 4


def exposure_range(device: Path) -> tuple[int, int, int]:
    """The least, the most and the default, in 100 microseconds. Raises OSError if it has none."""
    asked = _QUERY_LAYOUT.pack(_ABSOLUTE, 0, b"", 0, 0, 0, 0, 0, 0, 0)
    _, _, _, least, most, _, default, *_ = _QUERY_LAYOUT.unpack(_ioctl(device, _QUERY, asked))
    return least, most, default


class Exposure:
    def __init__(self, device: Path) -> None:
        self._device = device
        least, most, default = exposure_range(device)
        self._least, self._most = max(least, 1), max(min(most, _LONGEST), least, 1)
        self._time, self._sent = float(default), 0
        self._levels: deque[float] = deque(maxlen=_METERED_FRAMES)

    def update(self, level: float) -> None:
        """`level` is the face's, or the middle of the frame's where there is no face."""
        self._levels.append(level)
        self._time = min(max(self._time * correction(max(self._levels)), self._least), self._most)
        if round(self._time) != self._sent:
            with suppress(OSError):  # an unplugged camera is the reader's to report
                self._set(_AUTO, _MANUAL)  # each time: a camera that has reset has forgotten
                self._set(_ABSOLUTE, round(self._time))
                self._sent = round(self._time)

    def close(self) -> None:
        with suppress(OSError):
            self._set(_AUTO, _APERTURE_PRIORITY)

    def _set(self, control: int, value: int) -> None:
        _ioctl(self._device, _SET, struct.pack("Ii", control, value))


def _ioctl(device: Path, request: int, argument: bytes) -> bytes:
    # Opened each time, so that no descriptor pins a camera that was unplugged.
    descriptor = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        return fcntl.ioctl(descriptor, request, argument)
    finally:
        os.close(descriptor)
