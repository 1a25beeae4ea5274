"""Writes frames to a video file."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.gst import caps, chain, element, gi_module

_FINISH_NS = 60 * 10**9


def write_video(path: Path, frames: Iterable[np.ndarray], fps: int) -> None:
    """Grey or RGB uint8 frames of one size, as VP8 in WebM, which any browser plays."""
    gst = gi_module()
    pipeline, source = gst.Pipeline.new(None), element("appsrc", format=gst.Format.TIME)
    encoder = element("vp8enc", deadline=1, cpu_used=4, target_bitrate=8_000_000, max_quantizer=12)
    sink = element("filesink", location=str(path))
    chain(pipeline, source, element("videoconvert"), encoder, element("webmmux"), sink)
    try:
        pipeline.set_state(gst.State.PLAYING)
        for index, frame in enumerate(frames):
            # Four bytes a pixel, so that rows need no padding.
            rgba = cv2.cvtColor(
                frame, cv2.COLOR_GRAY2RGBA if frame.ndim == 2 else cv2.COLOR_RGB2RGBA
            )
            if index == 0:
                size = f"width={frame.shape[1]},height={frame.shape[0]},framerate={fps}/1"
                source.set_property("caps", caps(f"video/x-raw,format=RGBx,{size}"))
            buffer = gst.Buffer.new_wrapped(rgba.tobytes())
            buffer.pts, buffer.duration = index * gst.SECOND // fps, gst.SECOND // fps
            source.emit("push-buffer", buffer)
        source.emit("end-of-stream")
        ends = gst.MessageType.EOS | gst.MessageType.ERROR
        message = pipeline.get_bus().timed_pop_filtered(_FINISH_NS, ends)
        if message is None or message.type == gst.MessageType.ERROR:
            cause = message.parse_error()[0].message if message else "the encoder hung."
            raise NightgateError(f"Cannot write {path}: {cause}")
    finally:
        pipeline.set_state(gst.State.NULL)
