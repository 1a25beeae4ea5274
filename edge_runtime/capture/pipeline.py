"""One run of a GStreamer pipeline: source, whichever decoder ranks highest, appsink."""

import re
import time
from dataclasses import dataclass
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.memory import release_freed
from edge_runtime.base.picture import Picture
from edge_runtime.capture.certificate import PIN_ADVICE
from edge_runtime.capture.gst import caps, chain, element, gi_module, has_element, post_error
from edge_runtime.capture.pixels import CAPS, PixelReader
from edge_runtime.capture.sources import FileSource, RtspSource, Source, V4l2Source

_MAX_SIDE_PX = 8192
_SIZES = f"video/x-raw,width=[1,{_MAX_SIDE_PX}],height=[1,{_MAX_SIDE_PX}]"
_POLL_NS = 50_000_000
_REPLAY_QUEUE = 4
_TRY, _EXPOSE, _SKIP = range(3)  # decodebin's answers to autoplug-select
_ROTATE_BY_TAG = 8
_ASSUMED_PERIOD_SEC = 0.04


@dataclass
class _Counter:
    count: int = 0


class Pipeline:
    def __init__(self, source: Source, bit_depth: int = 0) -> None:
        self._gst = gi_module()
        self._source = source
        # v4l2src labels GREY as 16 to 235, though sensors use every level.
        self.pixels = PixelReader(bit_depth, full_range_grey=isinstance(source, V4l2Source))
        self._time_sec = -_ASSUMED_PERIOD_SEC
        self._arrivals = _Counter()
        self._pipeline = self._gst.Pipeline.new(None)
        # A camera's old frames are dropped. A file waits for its reader.
        queue = {"max_buffers": 1, "drop": True} if source.live else {"max_buffers": _REPLAY_QUEUE}
        self._sink = element("appsink", caps=caps(CAPS), sync=False, **queue)
        self._sink.set_property("enable-last-sample", False)
        tail = [element("videoconvert"), self._sink]
        if isinstance(source, FileSource):
            tail.insert(1, element("videoflip", video_direction=_ROTATE_BY_TAG))
        if isinstance(source, FileSource | RtspSource):  # CCTV often squeezes its pixels
            square = element("capsfilter", caps=caps("video/x-raw,pixel-aspect-ratio=1/1"))
            tail[1:1] = element("videoscale"), square
        tail.insert(0, element("capsfilter", caps=caps(_SIZES)))
        chain(self._pipeline, *tail)

        decoder, head = element("decodebin"), source.elements()
        self._pipeline.add(decoder)
        chain(self._pipeline, *head)
        if head[-1].srcpads:
            chain(self._pipeline, head[-1], decoder)
        else:
            head[-1].connect("pad-added", _link_first, decoder.get_static_pad("sink"))
        decoder.connect("autoplug-select", _choose_element)
        if source.live:
            decoder.connect("element-added", _hold_no_frames)
            self._sink.get_static_pad("sink").add_probe(
                self._gst.PadProbeType.BUFFER, _count, self._arrivals
            )
        decoder.connect("pad-added", _link_video, tail[0].get_static_pad("sink"))
        decoder.connect("no-more-pads", _require_video, tail[0].get_static_pad("sink"))
        self._pipeline.set_state(self._gst.State.PLAYING)  # a failure arrives on the bus

    def pull(self) -> tuple[Picture, float] | None:
        """The next picture and its time, or None if none comes within a moment."""
        sample = self._sink.emit("try-pull-sample", _POLL_NS)
        if sample is None or self._source.live:  # a file's frames come before its error
            self._check_bus()
        return None if sample is None else (self.pixels.read(sample), self._time_of(sample))

    @property
    def arrived(self) -> int:
        """How many frames a camera has given, with those dropped for a slow reader."""
        return self._arrivals.count

    @property
    def ended(self) -> bool:
        playing = self._sink.get_state(0).state == self._gst.State.PLAYING
        return bool(playing and self._sink.get_property("eos"))

    def close(self) -> None:
        self._pipeline.set_state(self._gst.State.NULL)
        # The sink keeps its last sample, and that keeps a V4L2 device open.
        self._pipeline = self._sink = None
        release_freed()

    def _time_of(self, sample: Any) -> float:
        gst, stamp_ns = self._gst, sample.get_buffer().pts
        stamped = stamp_ns != gst.CLOCK_TIME_NONE
        if self._source.live:
            clock, age_ns = self._pipeline.get_clock(), 0
            if stamped and clock:
                taken_ns = sample.get_segment().to_running_time(gst.Format.TIME, stamp_ns)
                age_ns = max(clock.get_time() - self._pipeline.get_base_time() - taken_ns, 0)
            self._time_sec = max(time.monotonic() - age_ns / 1e9, self._time_sec)
        elif stamped and stamp_ns / 1e9 > self._time_sec:
            self._time_sec = stamp_ns / 1e9
        else:  # a bare stream, or files joined end to end
            self._time_sec += _ASSUMED_PERIOD_SEC
        return self._time_sec

    def _check_bus(self) -> None:
        message = self._pipeline.get_bus().pop_filtered(self._gst.MessageType.ERROR)
        if message:
            error, detail = message.parse_error()
            cause = " ".join(re.sub(r"\w+://\S+", "the source", error.message).split())
            if "not-negotiated" in (detail or ""):
                cause = f"it offers no usable format of up to {_MAX_SIDE_PX} px a side."
                if self._source.live:
                    cause += " Check width, height and fps in site.toml."
            elif self._is_tls_refusal(detail or ""):
                cause = f"{cause} Its certificate may not be trusted. {PIN_ADVICE}"
            elif "gst_qtdemux_post_no_playable" in (detail or ""):
                cause = "it has no video, or was cut off before its index, which MP4 writes last."
            raise NightgateError(f"Cannot read {self._source}: {cause}")

    def _is_tls_refusal(self, detail: str) -> bool:
        """rtspsrc gives a refused certificate no error of its own."""
        return str(self._source).startswith("rtsps:") and "Failed to connect" in detail


# The callbacks hold no reference to the Pipeline, so that closing it frees everything.


def _count(_pad: Any, _info: Any, counter: _Counter) -> Any:
    counter.count += 1
    return gi_module().PadProbeReturn.OK


def _hold_no_frames(_decoder: Any, added: Any) -> None:
    """A Jetson's decoder keeps up to ten frames back for reordering, unless told not to."""
    if added.find_property("disable-dpb"):
        added.set_property("disable-dpb", True)


def _choose_element(_decoder: Any, _pad: Any, offered: Any, factory: Any) -> int:
    kind = factory.get_metadata("klass")
    # These would fetch whatever addresses a playlist or a session description names.
    if "Adaptive" in kind or ("Network" in kind and "Depayloader" not in kind):
        return _SKIP
    # A Jetson's JPEG decoders outrank jpegdec, and fail on many webcams.
    is_jpeg = offered.to_string().startswith("image/jpeg")
    if is_jpeg and "Decoder" in kind and factory.get_name() != "jpegdec":
        return _SKIP
    return _EXPOSE if "Audio" in kind and "Decoder" in kind else _TRY


def _link_first(_source: Any, pad: Any, target: Any) -> None:
    if not target.is_linked():
        pad.link(target)


def _link_video(decoder: Any, pad: Any, target: Any) -> None:
    offered = (pad.get_current_caps() or pad.query_caps(None)).to_string()
    if not offered.startswith("video/x-raw") or target.is_linked():
        return
    if "memory:NVMM" in offered and has_element("nvvidconv"):
        # A Jetson's decoders and cameras leave frames where only nvvidconv can read them.
        download = element("nvvidconv"), element("capsfilter", caps=caps("video/x-raw,format=I420"))
        chain(decoder.get_parent(), *download, target.get_parent_element())
        for each in download:
            each.sync_state_with_parent()
        target = download[0].get_static_pad("sink")
    pad.link(target)


def _require_video(decoder: Any, target: Any) -> None:
    if not target.is_linked():
        cause = f"it holds no video of up to {_MAX_SIDE_PX} px a side that the decoders can read."
        post_error(decoder, cause)
