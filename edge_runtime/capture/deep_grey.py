"""Streams Y10 and Y12, the formats of bare monochrome sensors, which v4l2src cannot read."""

import mmap
import select
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import eight_bit, used_bits
from edge_runtime.capture.appsrc import Buffers
from edge_runtime.capture.v4l2 import CAPTURE, DEEP_GREY_BITS, Mode, ioctl, opened

# From linux/videodev2.h.
_S_FMT, _S_PARM, _REQBUFS, _QUERYBUF = 0xC0D05605, 0xC0CC5616, 0xC0145608, 0xC0585609
_QBUF, _DQBUF, _STREAMON = 0xC058560F, 0xC0585611, 0x40045612
_MAPPED, _FLAG_ERROR = 1, 0x40
_FORMAT = struct.Struct("I4xII4sII")  # type, width, height, format, field, bytes in a line
_BUFFER = struct.Struct("IIII44xII4xI")  # index, type, bytes used, flags, memory, offset, length
_BUFFER_COUNT, _TIMEOUT_MS = 4, 5000


def read_deep_grey(device: Path, mode: Mode, bit_depth: int) -> Buffers:
    """Frames as 8-bit grey. With `bit_depth` 0, the depth is the format's, or more if seen."""
    bits = bit_depth or DEEP_GREY_BITS[mode.format]
    try:
        for deep in _frames(device, mode):
            if not bit_depth:
                bits = max(bits, used_bits(deep))  # a Jetson puts the bits in the high end
            height, width = deep.shape
            rows = np.pad(eight_bit(deep, bits), ((0, 0), (0, -width % 4)))  # GStreamer's stride
            size = f"width={width},height={height},framerate=0/1"
            yield f"video/x-raw,format=GRAY8,{size}", rows.tobytes()
    except OSError as error:
        raise NightgateError(f"{error.strerror}.") from error


def _frames(device: Path, mode: Mode) -> Iterator[np.ndarray]:
    with opened(device) as descriptor, ExitStack() as stack:
        asked = _FORMAT.pack(CAPTURE, mode.width, mode.height, mode.format.encode(), 0, 0)
        _, width, height, _, _, stride = _FORMAT.unpack_from(ioctl(descriptor, _S_FMT, asked))
        if mode.fps:
            interval = struct.pack("I8xII", CAPTURE, mode.fps.denominator, mode.fps.numerator)
            with suppress(OSError):  # many sensors have one rate for each size
                ioctl(descriptor, _S_PARM, interval)
        maps = [stack.enter_context(each) for each in _queued_buffers(descriptor)]
        ioctl(descriptor, _STREAMON, struct.pack("I", CAPTURE))

        readable = select.poll()
        readable.register(descriptor, select.POLLIN)
        while readable.poll(_TIMEOUT_MS):
            index, _, used, flags, *_ = _BUFFER.unpack_from(ioctl(descriptor, _DQBUF, _buffer(0)))
            data = maps[index][: stride * height]
            is_newest = not readable.poll(0)
            ioctl(descriptor, _QBUF, _buffer(index))
            if is_newest and used >= stride * height and not flags & _FLAG_ERROR:
                yield np.ndarray((height, width), "<u2", data, strides=(stride, 2))


def _queued_buffers(descriptor: int) -> Iterator[mmap.mmap]:
    granted = ioctl(descriptor, _REQBUFS, struct.pack("3I", _BUFFER_COUNT, CAPTURE, _MAPPED))
    for index in range(struct.unpack_from("I", granted)[0]):
        *_, offset, length = _BUFFER.unpack_from(ioctl(descriptor, _QUERYBUF, _buffer(index)))
        ioctl(descriptor, _QBUF, _buffer(index))
        yield mmap.mmap(descriptor, length, offset=offset)


def _buffer(index: int) -> bytes:
    return _BUFFER.pack(index, CAPTURE, 0, 0, _MAPPED, 0, 0)
