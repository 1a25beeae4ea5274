"""Asks a V4L2 camera which modes it has, and chooses one.

Left to choose, v4l2src takes the largest size, however slow. Request numbers and layouts are
those of linux/videodev2.h on a 64-bit machine.
"""

import errno
import fcntl
import itertools
import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.settings.camera import CameraConfig

CAPTURE, _CAPTURE_IN_PLANES = 1, 9
_ENUM_FMT, _ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = 0xC0405602, 0xC02C564A, 0xC034564B
_DISCRETE = 1

# The formats that we read, best first, with GStreamer's name for each. It has none for two.
DEEP_GREY_BITS = {"Y12 ": 12, "Y10 ": 10}
_GREY = {
    "GREY": "video/x-raw,format=GRAY8",
    "Y16 ": "video/x-raw,format=GRAY16_LE",
    "Y16 -BE": "video/x-raw,format=GRAY16_BE",
    **dict.fromkeys(DEEP_GREY_BITS, ""),
}
_FORMATS = _GREY | {
    "YUYV": "video/x-raw,format=YUY2",
    "MJPG": "image/jpeg",
    "JPEG": "image/jpeg",
    "NV12": "video/x-raw,format=NV12",
    "NM12": "video/x-raw,format=NV12",
    "YU12": "video/x-raw,format=I420",
    "YV12": "video/x-raw,format=YV12",
    "UYVY": "video/x-raw,format=UYVY",
    "YVYU": "video/x-raw,format=YVYU",
    "NV21": "video/x-raw,format=NV21",
    "NV16": "video/x-raw,format=NV16",
    "RGB3": "video/x-raw,format=RGB",
    "BGR3": "video/x-raw,format=BGR",
    "H264": "video/x-h264",
}
_BEST_PIXELS, _BEST_FPS, _LEAST_FPS = 1280 * 720, 30, 15


@dataclass(frozen=True)
class Mode:
    """A size or a rate is 0 where the driver does not say."""

    format: str  # V4L2's four characters
    width: int
    height: int
    fps: Fraction

    def __str__(self) -> str:
        return f"{self.name} {self.width}x{self.height} at {float(self.fps):.3g}"

    @property
    def name(self) -> str:
        return self.format.replace(" ", "")

    @property
    def caps(self) -> str:
        text = _FORMATS[self.format]
        if self.width:
            text += f",width={self.width},height={self.height}"
        if self.fps:
            text += f",framerate={self.fps.numerator}/{self.fps.denominator}"
        return text


@contextmanager
def opened(device: Path) -> Iterator[int]:
    descriptor = os.open(device, os.O_RDWR | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def ioctl(descriptor: int, request: int, argument: bytes) -> bytes:
    """`argument` is padded with zeros to the size that the request's number holds."""
    return fcntl.ioctl(descriptor, request, argument.ljust(request >> 16 & 0x3FFF, b"\0"))


def list_modes(device: Path, camera: CameraConfig) -> list[Mode]:
    """This works while another process streams. Of a range, it gives what suits `camera`."""
    try:
        with opened(device) as descriptor:
            return [
                Mode(_format_name(code), width, height, fps)
                for code in _formats(descriptor)
                for width, height in _sizes(descriptor, code, camera)
                for fps in _rates(descriptor, code, width, height, camera)
            ]
    except OSError as error:
        raise NightgateError(f"Cannot ask {device} for its formats: {error.strerror}.") from error


def choose_mode(modes: list[Mode], camera: CameraConfig) -> Mode:
    """Raises an error that starts with "it", and says what the camera has instead."""
    if not modes:
        raise NightgateError("it gives no video. Try the camera's other /dev/video device.")
    readable = [mode for mode in modes if mode.format in _FORMATS]
    if not readable:
        names = ", ".join(dict.fromkeys(mode.name for mode in modes))
        raise NightgateError(
            f"it offers only {names}, which Nightgate cannot read. "
            "For a raw colour sensor on a Jetson, use csi://0."
        )
    readable.sort(key=_preference)
    for mode in readable:
        width, height = mode.width or camera.width, mode.height or camera.height
        fps = mode.fps or Fraction(camera.fps)
        asked_and_given = (camera.width, width), (camera.height, height), (camera.fps, round(fps))
        if camera.pixel_format not in ("", mode.name):
            continue
        if all(asked in (0, given) for asked, given in asked_and_given):
            return Mode(mode.format, width if height else 0, height if width else 0, fps)
    offers = "; ".join(map(str, readable[:6]))
    raise NightgateError(f"it has no mode with this size, fps and format. It offers {offers}.")


def _preference(mode: Mode) -> tuple[float, ...]:
    """Lowest first. Grey leads, since that is how a camera offers its infrared sensor."""
    is_slow = 0 < mode.fps < _LEAST_FPS - 0.1
    is_usual = 640 <= mode.width <= 1280 and 400 <= mode.height <= 800
    size_error = abs(math.log(max(mode.width * mode.height, 1) / _BEST_PIXELS))
    rank = list(_FORMATS).index(mode.format)
    rate_error = abs(float(mode.fps) - _BEST_FPS)
    return mode.format not in _GREY, is_slow, not is_usual, rank, size_error, rate_error


def _format_name(code: int) -> str:
    letters = struct.pack("<I", code & 0x7FFFFFFF).decode("ascii", "replace")
    return f"{letters}-BE" if code >> 31 else letters


def _entries(descriptor: int, request: int, *fields: int) -> Iterator[bytes]:
    """Each of a driver's lists is asked for by index, until it refuses."""
    for index in itertools.count():
        try:
            yield ioctl(descriptor, request, struct.pack(f"{1 + len(fields)}I", index, *fields))
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOTTY):
                return
            raise


def _formats(descriptor: int) -> Iterator[int]:
    for kind in (CAPTURE, _CAPTURE_IN_PLANES):
        for entry in _entries(descriptor, _ENUM_FMT, kind):
            yield struct.unpack_from("I", entry, 44)[0]


def _sizes(descriptor: int, code: int, camera: CameraConfig) -> list[tuple[int, int]]:
    sizes = []
    for entry in _entries(descriptor, _ENUM_FRAMESIZES, code):
        kind, *numbers = struct.unpack_from("7I", entry, 8)
        if kind == _DISCRETE:
            sizes.append((numbers[0], numbers[1]))
            continue
        least_width, most_width, _, least_height, most_height, _ = numbers
        width = min(max(camera.width or 1280, least_width), most_width)
        height = min(max(camera.height or 720, least_height), most_height)
        return [(width, height)]
    return sizes or [(0, 0)]


def _rates(
    descriptor: int, code: int, width: int, height: int, camera: CameraConfig
) -> list[Fraction]:
    rates = []
    for entry in _entries(descriptor, _ENUM_FRAMEINTERVALS, code, width, height):
        # An interval is in seconds, so a rate is its inverse. A range has the shortest first.
        kind, seconds, frames, longest_seconds, longest_frames = struct.unpack_from("5I", entry, 16)
        fastest = Fraction(frames, seconds or 1)
        if kind != _DISCRETE:
            slowest = Fraction(longest_frames, longest_seconds or 1)
            return [min(max(Fraction(camera.fps or _BEST_FPS), slowest), fastest)]
        rates.append(fastest)
    return rates or [Fraction(0)]
