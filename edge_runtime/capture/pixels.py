"""Copies a GStreamer sample into a `Picture`, honouring stride, range and bit depth."""

from typing import Any

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture, eight_bit, rgb_matrix, used_bits
from edge_runtime.capture.gst import gi_module

# What decoders and cameras give natively passes unconverted.
CAPS = "video/x-raw,format={I420,NV12,Y42B,Y444,YUY2,GRAY8,GRAY16_LE}"


class PixelReader:
    def __init__(self, bit_depth: int = 0, full_range_grey: bool = False) -> None:
        """`bit_depth` is for 16-bit frames; 0 goes by the brightest pixel so far.

        `full_range_grey` overrules the label on 8-bit grey frames.
        """
        self._full_range_grey = full_range_grey
        self._fixed_bits = bit_depth
        self.bits = 0
        self._caps: Any = None

    def read(self, sample: Any) -> Picture:
        if self._caps is None or not sample.get_caps().is_equal(self._caps):
            self._describe(sample.get_caps())
        buffer = sample.get_buffer()
        meta = gi_module("GstVideo").buffer_get_video_meta(buffer)
        mapped, memory = buffer.map(gi_module().MapFlags.READ)
        if not mapped:
            raise NightgateError("GStreamer gave a frame that cannot be read.")
        try:
            return self._view(bytes(memory.data), meta or self._info)  # the one copy
        finally:
            buffer.unmap(memory)

    def _describe(self, caps: Any) -> None:
        video = gi_module("GstVideo")
        self._caps, self._info = caps, video.VideoInfo.new_from_caps(caps)
        self._format = self._info.finfo.name
        colorimetry = self._info.colorimetry
        self._limited = colorimetry.range == video.VideoColorRange(2)  # 16..235
        bt709 = colorimetry.matrix == video.VideoColorMatrix.BT709
        self._to_rgb = rgb_matrix(bt709, gain=255 / 224 if self._limited else 1)

    def _view(self, data: bytes, layout: Any) -> Picture:
        width, height = self._info.width, self._info.height
        offsets, strides = layout.offset, layout.stride

        def plane(index: int, shape: tuple[int, int], step: int = 1, skip: int = 0) -> np.ndarray:
            kind = "<u2" if self._format == "GRAY16_LE" else "u1"
            return np.ndarray(shape, kind, data, offsets[index] + skip, (strides[index], step))

        if self._format == "GRAY16_LE":
            deep = plane(0, (height, width), 2)
            self.bits = self._fixed_bits or max(self.bits, used_bits(deep))
            return Picture(eight_bit(deep, self.bits))
        luma = plane(0, (height, width), 2 if self._format == "YUY2" else 1)
        luma = luma.copy() if self._format == "YUY2" else luma
        if self._format == "GRAY8":
            return Picture(luma, limited=self._limited and not self._full_range_grey)

        rows = (height + 1) // 2 if self._format in ("I420", "NV12") else height
        shape = rows, width if self._format == "Y444" else (width + 1) // 2
        if self._format == "YUY2":
            cb, cr = plane(0, shape, 4, 1), plane(0, shape, 4, 3)
        elif self._format == "NV12":
            cb, cr = plane(1, shape, 2), plane(1, shape, 2, 1)
        else:
            cb, cr = plane(1, shape), plane(2, shape)
        return Picture(luma, (cb, cr), self._to_rgb, self._limited)
