"""A GStreamer source that is fed from Python, for cameras that no element can read."""

import threading
from collections.abc import Generator
from contextlib import closing
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.gst import caps, element, gi_module, post_error

Buffers = Generator[tuple[str, bytes], None, None]  # each frame's caps, and its bytes
_DROP_OLDEST = 2


def fed_source(buffers: Buffers) -> Any:
    """`buffers` is first read when the pipeline plays, and is closed once that has stopped."""
    source = element(
        "appsrc",
        is_live=True,
        do_timestamp=True,
        format=gi_module().Format.TIME,
        max_buffers=1,
        max_bytes=0,
        leaky_type=_DROP_OLDEST,
    )

    def start(appsrc: Any, _bytes_wanted: int) -> None:
        appsrc.disconnect(handler)
        threading.Thread(target=_push_all, args=(appsrc, buffers), daemon=True).start()

    handler = source.connect("need-data", start)
    return source


def _push_all(appsrc: Any, buffers: Buffers) -> None:
    gst, described = gi_module(), ""
    try:
        with closing(buffers):
            for description, data in buffers:
                if description != described:
                    appsrc.set_property("caps", caps(description))
                    described = description
                if appsrc.emit("push-buffer", gst.Buffer.new_wrapped(data)) != gst.FlowReturn.OK:
                    return
        appsrc.emit("end-of-stream")
    except NightgateError as error:
        post_error(appsrc, str(error))
