"""Checks what this machine has, and says how to get what it lacks."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from edge_runtime.base.control import NotRunning, ask
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import CONFIG
from edge_runtime.base.words import counted
from edge_runtime.capture.gst import APT_PACKAGES, gi_module, has_element
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import V4l2Source, parse_source
from edge_runtime.door.checks import device_checks
from edge_runtime.hardware.wiring import NotChecked, check_pinmux
from edge_runtime.inference.gpu import open_gpu
from edge_runtime.inference.openvino_runner import import_openvino
from edge_runtime.inference.tensorrt_engine import import_tensorrt
from edge_runtime.settings.camera import CameraConfig
from edge_runtime.settings.file import read_config
from edge_runtime.site import Site
from edge_runtime.store import hold

_TEGRA_RELEASE = Path("/etc/nv_tegra_release")
_DEV = Path("/dev")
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
    "MJPEG over HTTP": ["appsrc", "jpegdec"],
    "RTSP H.264": ["rtspsrc", "rtph264depay", "h264parse", "nvv4l2decoder avdec_h264 openh264dec"],
    "RTSP H.265": ["rtspsrc", "rtph265depay", "h265parse", "nvv4l2decoder avdec_h265 libde265dec"],
}
_HARDWARE_DECODERS = ["nvv4l2decoder nvh264dec vah264dec vaapih264dec v4l2h264dec"]


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "absent", "failed"]  # "absent" is for what a door can do without
    detail: str
    private: bool = False  # whether the detail can hold an address, a serial number or a name


def examine(site: Path | None) -> Iterator[Finding]:
    yield _check("OpenVINO", lambda: import_openvino().__version__)
    yield _check("TensorRT", _tensorrt, needed=False)
    yield _check("GPU", lambda: open_gpu().name, needed=False)
    if _TEGRA_RELEASE.exists():
        yield _check("GPU access", _gpu_access)
    yield (gstreamer := _check("GStreamer", _gstreamer))
    if gstreamer.status == "ok":
        for feature, groups in _ELEMENTS.items():
            yield _check(feature, partial(_elements, groups, _APT))
        software = "Video is decoded in software."
        yield _check("hardware decoding", partial(_elements, _HARDWARE_DECODERS, software), False)
        jetson = partial(_elements, ["nvarguscamerasrc", "nvvidconv"], "They come with JetPack.")
        yield _check("CSI cameras", jetson, needed=False)
    yield replace(_check("cameras", _cameras, needed=False), private=True)
    if site:
        for finding in _examine_site(site):
            yield replace(finding, private=True)


def v4l2_devices() -> dict[Path, str]:
    """Each with its model's name."""
    nodes = sorted(Path("/sys/class/video4linux").glob("video*"))
    return {_DEV / node.name: (node / "name").read_text().strip() for node in nodes}


def is_root_on_anothers_site(folder: Path) -> bool:
    """Root lacks that user's key, and would leave files that the door cannot write."""
    return os.getuid() == 0 and folder.exists() and folder.stat().st_uid != 0


def _examine_site(folder: Path) -> Iterator[Finding]:
    if is_root_on_anothers_site(folder):
        yield Finding("site", "absent", "As root, only its pins are checked. Run this as its user.")
        yield _check("pins", partial(_pins, folder))
        return
    try:
        site = Site(folder)
    except NightgateError as error:
        yield Finding("site", "failed", str(error))
        return
    with site:
        yield _check("site", partial(_site, site))
        for number, camera in enumerate(site.config.camera.each()):
            name = f"site's camera {number}" if number else "site's camera"
            yield _check(name, partial(_site_camera, folder, camera))
        for name, probe in device_checks(site.store):
            yield _check(name, probe)


def _check(name: str, probe: Callable[[], str], needed: bool = True) -> Finding:
    try:
        return Finding(name, "ok", probe())
    except NotChecked as error:
        return Finding(name, "absent", str(error))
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


def _gpu_access() -> str:
    """CUDA on a Jetson opens devices of two groups, and its error names neither."""
    groups = {"video": [*_DEV.glob("nvmap")], "render": [*_DEV.glob("dri/renderD*")]}
    for group, devices in groups.items():
        if not all(os.access(device, os.R_OK | os.W_OK) for device in devices):
            raise NightgateError(f"Add this user to the {group} group, and restart the board.")
    return "this user can open the GPU's devices"


def _cameras() -> str:
    stable = {link.resolve(): link for link in Path("/dev/v4l/by-id").glob("*")}
    cameras = [f"{stable.get(path, path)} ({model})" for path, model in v4l2_devices().items()]
    if not cameras:
        raise NightgateError("No V4L2 camera. Plug one in, or use a network or csi:// source.")
    return "; ".join(cameras)


def _pins(folder: Path) -> str:
    """Only root can read a Jetson's pinmux."""
    config = read_config(folder / CONFIG)
    door, light = config.door, config.illuminator
    found = []
    if door.output_lines or door.input_lines:
        found.append(check_pinmux(door.chip, door.output_lines, door.input_lines))
    if light.mode == "switched":
        found.append(check_pinmux(light.chip, [light.line], []))
    return "; ".join(found) or "no GPIO line is set"


def _site(site: Site) -> str:
    events = counted(site.store.verify(), "event")
    if held := hold.current(site.database):
        raise NightgateError(held.text)
    templates = counted(len(site.matcher.index), "template")
    backend = site.config.inference.backend
    return f"self-test passed on {backend}; {templates}; {events}, unaltered"


def _site_camera(folder: Path, camera: CameraConfig) -> str:
    """Takes one frame, unless a running door holds the camera. Then the door is asked."""
    source = parse_source(camera.address, camera)
    try:
        health = ask(folder, "health")
    except NotRunning:
        with closing(read_frames(source, camera.bit_depth)) as frames:
            height, width = next(filter(None, frames)).picture.shape
        found = f"it gave a frame of {width}x{height}"
    else:
        if "offline" in health["faults"]:
            raise NightgateError("The running door gets no frames from one of its cameras.")
        found = f"the running door has had {counted(health['frames'], 'frame')}"
    mode = f" ({source.mode()})" if isinstance(source, V4l2Source) else ""
    return f"{source}{mode}: {found}"
