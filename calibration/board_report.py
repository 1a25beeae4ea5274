"""One file about this machine, which its owner can send with a bug report.

Only what is listed here goes in. Of a site that is numbers, switches and choices: no text that
its owner typed, nothing from its database but counts, and no frame from its camera.
"""

import grp
import json
import os
import platform
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, get_origin

from pydantic import BaseModel

from calibration.bench import power_mode, sample_frames, stage_times
from edge_runtime import Site
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_atomically
from edge_runtime.capture.gst import gi_module
from edge_runtime.capture.v4l2 import list_modes
from edge_runtime.inference.openvino_runner import describe_cpu
from edge_runtime.install.doctor import Finding, is_root_on_anothers_site, v4l2_devices
from edge_runtime.settings.camera import CameraConfig

FORMAT = 1
_PACKAGES = (
    "nightgate numpy opencv-python-headless openvino onnx tensorrt tensorrt-rtx pycuda "
    "cuda-bindings PyGObject gpiod libosdp evdev"
)
_GROUPS = ("video", "render", "gpio", "dialout", "input")
_PINCTRL = Path("/sys/kernel/debug/pinctrl")
_TIMED_FRAMES = 30


def write_report(path: Path, findings: Iterable[Finding], site: Path | None) -> None:
    """A part that fails is reported as failed, since a broken board needs the report most."""
    parts: dict[str, Callable[[], object]] = {
        "machine": _machine,
        "cpu": describe_cpu,
        "versions": _versions,
        "power_mode": power_mode,
        "pinmux": _pinmux,
        "gpio": _gpio,
        "cameras": _cameras,
        "decoders": _decoders,
    }
    if site:
        parts["settings"] = lambda: _settings(site)
        parts["engines"] = lambda: _engines(site)
    report = {"format": FORMAT, "checks": [_shareable(finding) for finding in findings]}
    report |= {name: _attempt(part) for name, part in parts.items()}
    write_atomically(path, _without_folders(json.dumps(report, indent=2), site).encode() + b"\n")


def _attempt(part: Callable[[], object]) -> object:
    try:
        return part()
    except (NightgateError, OSError) as error:
        return {"failed": str(error)}


def _shareable(finding: Finding) -> dict[str, str]:
    detail = {} if finding.private else {"detail": finding.detail}
    return {"check": finding.check, "status": finding.status, **detail}


def _without_folders(text: str, site: Path | None) -> str:
    """A folder is often named after its owner."""
    folders = {site.resolve(): "SITE"} if site else {}
    for folder, label in (folders | {Path.home(): "HOME"}).items():
        if folder.name:
            text = text.replace(json.dumps(str(folder))[1:-1], label)
    return text


def _text_of(path: Path) -> str | None:
    return path.read_text(errors="replace").strip("\0\n ") if path.exists() else None


def _machine() -> dict[str, Any]:
    own_groups = {os.getgid(), *os.getgroups()}
    return {
        "board": _text_of(Path("/proc/device-tree/model")),
        "jetson_linux": _text_of(Path("/etc/nv_tegra_release")),
        "system": platform.freedesktop_os_release().get("PRETTY_NAME"),
        "kernel": platform.release(),
        "architecture": platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_mb": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**6,
        "is_root": os.getuid() == 0,
        "groups": [
            group.gr_name
            for group in grp.getgrall()
            if group.gr_name in _GROUPS and group.gr_gid in own_groups
        ],
    }


def _versions() -> dict[str, str]:
    import cv2

    versions = {"python": platform.python_version(), "cv2": cv2.__version__}
    for name in _PACKAGES.split():
        for package in metadata.distributions(name=name):
            versions.setdefault(name, package.version)
    return versions


def _pinmux() -> dict[str, list[str]] | str:
    if not os.access(_PINCTRL, os.R_OK):
        return "Not read: it needs root, and a kernel with pin control."
    files = [*_PINCTRL.glob("*/pinmux-pins"), *_PINCTRL.glob("*/pinconf-groups")]
    return {str(file.relative_to(_PINCTRL)): file.read_text().splitlines() for file in files}


def _gpio() -> dict[str, Any]:
    lines = None
    if shutil.which("gpioinfo"):
        lines = subprocess.run(["gpioinfo"], capture_output=True, text=True).stdout.splitlines()
    pwm = {chip.name: (chip / "device").resolve().name for chip in Path("/sys/class/pwm").glob("*")}
    chips = sorted(chip.name for chip in Path("/dev").glob("gpiochip*"))
    return {"chips": chips, "lines": lines, "pwm": pwm}


def _cameras() -> list[dict[str, object]]:
    """By number, since a by-id name holds the serial number."""

    def modes(device: Path) -> object:
        return _attempt(lambda: [str(mode) for mode in list_modes(device, CameraConfig())])

    return [
        {"device": str(device), "model": model, "modes": modes(device)}
        for device, model in v4l2_devices().items()
    ]


def _decoders() -> dict[str, int]:
    """With the rank of each. GStreamer takes the highest that fits."""
    gst = gi_module()
    wanted = gst.Caps.from_string("video/x-h264; video/x-h265; image/jpeg")
    return {
        factory.get_name(): factory.get_rank()
        for factory in gst.Registry.get().get_feature_list(gst.ElementFactory)
        if "Decoder" in factory.get_metadata("klass") and factory.can_sink_any_caps(wanted)
    }


def _open(site: Path) -> Site:
    if is_root_on_anothers_site(site):
        raise NightgateError("Root does not open another user's site.")
    try:
        return Site(site.resolve())
    except NightgateError as error:  # its message can quote the settings
        raise NightgateError("The site does not open.") from error


def _settings(site: Path) -> dict[str, object]:
    with _open(site) as opened:
        config = opened.config
    cameras = []
    for camera in config.camera.each():
        kinds = ("rtsp://", "rtsps://", "http://", "https://", "csi://", "/dev/")
        kind = next((each for each in kinds if camera.address.lower().startswith(each)), "other")
        cameras.append({"kind": kind, **_choices(camera)})
    sections = ("inference", "access", "door", "illuminator")
    return {"cameras": cameras} | {name: _choices(getattr(config, name)) for name in sections}


def _choices(section: BaseModel) -> dict[str, object]:
    fields = type(section).model_fields
    return {
        key: value
        for key, value in section
        if isinstance(value, int | float) or get_origin(fields[key].annotation) is Literal
    }


def _engines(site: Path) -> dict[str, object]:
    """Times a simulated clip of the sample portrait, so the camera is never opened."""
    with _open(site) as opened:
        started = time.perf_counter()
        manifest = opened.models.manifest  # starting the models runs each one's self-test
        return {
            "self_test": "passed",
            "start_sec": round(time.perf_counter() - started, 2),
            "precision": manifest.precision,
            "templates": len(opened.matcher.index),
            "stages": stage_times(opened, sample_frames(opened, _TIMED_FRAMES)),
        }
