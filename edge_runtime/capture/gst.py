"""Loads GStreamer, and builds pipelines from elements: user input never becomes pipeline text."""

import importlib
import itertools
import os
from functools import cache
from typing import Any

from edge_runtime.base.errors import NightgateError

APT_PACKAGES = (
    "gir1.2-gst-plugins-base-1.0 gstreamer1.0-plugins-base gstreamer1.0-plugins-good "
    "gstreamer1.0-plugins-bad gstreamer1.0-libav glib-networking"
)


@cache
def gi_module(name: str = "Gst", version: str = "1.0") -> Any:
    try:
        import gi

        gi.require_version(name, version)
        module = importlib.import_module(f"gi.repository.{name}")
    except (ImportError, ValueError) as error:
        raise NightgateError(
            f"GStreamer cannot start ({error}). Run: sudo apt install {APT_PACKAGES}"
        ) from error
    if name == "Gst":
        # Otherwise v4l2src (1.22) orphans its buffers when it stops, and leaks the device's
        # descriptor. An unplugged camera would then come back under another number.
        os.environ.setdefault("GST_V4L2_FORCE_DRAIN", "1")
        module.init([])
    return module


def has_element(factory: str) -> bool:
    return gi_module().ElementFactory.find(factory) is not None


def element(factory: str, **properties: Any) -> Any:
    made = gi_module().ElementFactory.make(factory) if has_element(factory) else None
    if made is None:
        fix = "It comes with JetPack." if factory.startswith("nv") else "See `nightgate doctor`."
        raise NightgateError(f"The GStreamer element {factory} is missing. {fix}")
    for name, value in properties.items():
        made.set_property(name, value)
    return made


def caps(text: str) -> Any:
    return gi_module().Caps.from_string(text)


def post_error(sender: Any, cause: str) -> None:
    """Puts an error on the pipeline's bus, from any thread."""
    fault = gi_module("GLib", "2.0").Error(cause)
    sender.post_message(gi_module().Message.new_error(sender, fault, ""))


def chain(pipeline: Any, *elements: Any) -> None:
    """Adds the elements that are new to the pipeline, and links each to the next."""
    for each in elements:
        if each.get_parent() is None:
            pipeline.add(each)
    for upstream, downstream in itertools.pairwise(elements):
        if not upstream.link(downstream):
            names = " to ".join(x.get_factory().get_name() for x in (upstream, downstream))
            raise NightgateError(f"GStreamer cannot link {names}.")
