"""A V4L2 camera's exposure time, set from the face. The camera's own goes by the whole scene."""

import array
import math
import struct
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.capture.v4l2 import ioctl, opened
from edge_runtime.hardware.light_plan import correction

# From linux/videodev2.h and linux/v4l2-controls.h.
_QUERY_EXT_CTRL, _S_EXT_CTRLS = 0xC0E85667, 0xC0205648
_AUTO, _MANUAL, _APERTURE_PRIORITY = 0x009A0901, 1, 3
_RANGE = struct.Struct("40xqq8xq")  # the least, the most and the default
_LONGEST_US = 33_000  # longer would blur a face and slow the frames
_METERED_FRAMES = 4


@dataclass(frozen=True)
class Control:
    id: int
    unit_us: int


# UVC's V4L2_CID_EXPOSURE_ABSOLUTE, then TEGRA_CAMERA_CID_EXPOSURE of a Jetson's CSI sensors.
CONTROLS = (Control(0x009A0902, unit_us=100), Control(0x009A200A, unit_us=1))


def exposure_range(device: Path) -> tuple[int, int]:
    """The least and the most, in 100 microseconds. Raises OSError if it has no such control."""
    control, least, most, _ = _find_control(device)
    return math.ceil(least * control.unit_us / 100), most * control.unit_us // 100


class Exposure:
    def __init__(self, device: Path) -> None:
        self._device = device
        self._control, least, most, default = _find_control(device)
        self._least = max(least, 1)
        self._most = max(min(most, _LONGEST_US // self._control.unit_us), self._least)
        self._time = float(default)
        self._sent = 0
        self._levels: deque[float] = deque(maxlen=_METERED_FRAMES)

    def update(self, level: float) -> None:
        """`level` is the face's, or the middle of the frame's where there is no face."""
        self._levels.append(level)
        self._time = min(max(self._time * correction(max(self._levels)), self._least), self._most)
        if round(self._time) == self._sent:
            return
        with suppress(OSError):  # a bare sensor has no automatic mode to leave
            self._set(_AUTO, _MANUAL)  # each time: a camera that has reset has forgotten
        with suppress(OSError):  # an unplugged camera is the reader's to report
            self._set(self._control.id, round(self._time))
            self._sent = round(self._time)

    def close(self) -> None:
        with suppress(OSError):
            self._set(_AUTO, _APERTURE_PRIORITY)

    def _set(self, control: int, value: int) -> None:
        # One v4l2_ext_control. Its 32 and 64-bit values share their low bytes.
        entry = array.array("B", struct.pack("<I8xq", control, value))
        request = struct.pack("II16xQ", 0, 1, entry.buffer_info()[0])
        # Opened each time, so that no descriptor pins a camera that was unplugged.
        with opened(self._device) as descriptor:
            ioctl(descriptor, _S_EXT_CTRLS, request)


def _find_control(device: Path) -> tuple[Control, int, int, int]:
    """The control that this camera has, with its least, most and default value."""

    def query(control: Control) -> tuple[Control, int, int, int]:
        answer = ioctl(descriptor, _QUERY_EXT_CTRL, struct.pack("I", control.id))
        least, most, default = _RANGE.unpack_from(answer)
        return control, least, most, default

    uvc, tegra = CONTROLS
    with opened(device) as descriptor:
        try:
            return query(uvc)
        except OSError:
            return query(tegra)
