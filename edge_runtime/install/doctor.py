"""Checks what this machine has, and says how to get what it lacks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.gst import APT_PACKAGES, gi_module, has_element
from edge_runtime.inference.gpu import open_gpu
from edge_runtime.inference.openvino_runner import import_openvino
from edge_runtime.inference.tensorrt_engine import import_tensorrt
from edge_runtime.site import Site

_APT = f"Run: sudo apt install {APT_PACKAGES}"
# What a feature needs: one element from each group.
_ELEMENTS = {
    "video files": [
        "filesrc",
        "decodebin",
        "videoconvert",
        "videoscale",
        "videoflip",
        "appsink",
        "qtdemux",
    ],
    "V4L2 cameras": ["v4l2src", "jpegdec"],
    "RTSP H.264": ["rtspsrc", "rtph264depay", "h264parse", "nvv4l2decoder avdec_h264 openh264dec"],
    "RTSP H.265": ["rtspsrc", "rtph265depay", "h265parse", "nvv4l2decoder avdec_h265 libde265dec"],
}
_HARDWARE_DECODERS = ["nvv4l2decoder nvh264dec vah264dec vaapih264dec v4l2h264dec"]


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "absent", "failed"]  # "absent" is for what a door can do without
    detail: str


def examine(site: Path | None) -> Iterator[Finding]:
    yield _check("OpenVINO", lambda: import_openvino().__version__)
    yield _check("TensorRT", _tensorrt, needed=False)
    yield _check("GPU", lambda: open_gpu().name, needed=False)
    yield (gstreamer := _check("GStreamer", _gstreamer))
    if gstreamer.status == "ok":
        for feature, groups in _ELEMENTS.items():
            yield _check(feature, partial(_elements, groups, _APT))
        software = "Video is decoded in software."
        yield _check("hardware decoding", partial(_elements, _HARDWARE_DECODERS, software), False)
        jetson = partial(_elements, ["nvarguscamerasrc", "nvvidconv"], "They come with JetPack.")
        yield _check("CSI cameras", jetson, needed=False)
    yield _check("cameras", _cameras, needed=False)
    if site:
        yield _check("site", partial(_site, site))
        yield _check("site's camera", partial(_site_camera, site))


def _check(name: str, probe: Callable[[], str], needed: bool = True) -> Finding:
    try:
        return Finding(name, "ok", probe())
    except NightgateError as error:
        return Finding(name, "failed" if needed else "absent", str(error))


def _tensorrt() -> str:
    trt = import_tensorrt()
    return f"{trt.__name__} {trt.__version__}"


def _gstreamer() -> str:
    gi_module("GstVideo")
    return gi_module().version_string()


def _elements(groups: list[str], fix: str) -> str:
    found = [next(filter(has_element, group.split()), None) for group in groups]
    if missing := [group for group, name in zip(groups, found, strict=True) if name is None]:
        names = ", ".join(group.replace(" ", " or ") for group in missing)
        raise NightgateError(f"Missing: {names}. {fix}")
    return ", ".join(filter(None, found))


def _cameras() -> str:
    stable = {link.resolve(): link for link in Path("/dev/v4l/by-id").glob("*")}
    cameras = []
    for node in sorted(Path("/sys/class/video4linux").glob("video*")):
        device = Path("/dev", node.name)
        cameras.append(f"{stable.get(device, device)} ({(node / 'name').read_text().strip()})")
    if not cameras:
        raise NightgateError("No V4L2 camera. Plug one in, or use an rtsp:// or csi:// source.")
    return "; ".join(cameras)


def _site(folder: Path) -> str:
    with Site(folder) as site:
        templates, events = len(site.matcher.index), site.events.verify()
        backend = site.config.inference.backend
    return f"self-test passed on {backend}; {templates} templates; {events} events, unaltered"


def _site_camera(folder: Path) -> str:
    """Without opening it: a running door may hold it."""
    with Site(folder) as site:
        source = site.source()
    source.elements()
    return f"{source} (not opened)"
