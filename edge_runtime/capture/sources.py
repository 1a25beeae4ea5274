"""The kinds of source, and the GStreamer elements that each begins with."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.appsrc import fed_source
from edge_runtime.capture.certificate import set_rtsp_trust
from edge_runtime.capture.deep_grey import read_deep_grey
from edge_runtime.capture.gst import caps, element
from edge_runtime.capture.mjpeg import read_mjpeg
from edge_runtime.capture.v4l2 import DEEP_GREY_BITS, Mode, choose_mode, list_modes
from edge_runtime.settings.camera import CameraConfig

_RTSP_LATENCY_MS = 100  # the default is 2 s
_RTSP_TIMEOUT_US = 3_000_000
_RTSP_OVER_TCP = 4


@dataclass(frozen=True)
class FileSource:
    path: Path
    camera: CameraConfig = field(default_factory=CameraConfig, repr=False)
    live = False

    def __str__(self) -> str:
        return str(self.path)

    def elements(self) -> list[Any]:
        if not self.path.is_file():
            raise NightgateError(f"There is no video file at {self.path}.")
        return [element("filesrc", location=str(self.path))]


@dataclass(frozen=True)
class V4l2Source:
    device: Path
    camera: CameraConfig = field(repr=False)
    live = True

    def __str__(self) -> str:
        return str(self.device)

    def elements(self) -> list[Any]:
        if not self.device.is_char_device():
            raise NightgateError(f"There is no camera at {self}. `nightgate doctor` lists cameras.")
        if not os.access(self.device, os.R_OK | os.W_OK):
            raise NightgateError(f"No permission to open {self}. Add this user to the video group.")
        mode = self.mode()
        if mode.format in DEEP_GREY_BITS:
            return [fed_source(read_deep_grey(self.device, mode, self.camera.bit_depth))]
        wanted = element("capsfilter", caps=caps(mode.caps))
        return [element("v4l2src", device=str(self.device)), wanted]

    def mode(self) -> Mode:
        modes = list_modes(self.device, self.camera)
        try:
            return choose_mode(modes, self.camera)
        except NightgateError as error:
            raise NightgateError(f"Cannot read {self}: {error}") from error


@dataclass(frozen=True)
class CsiSource:
    sensor: int
    camera: CameraConfig = field(repr=False)
    live = True

    def __str__(self) -> str:
        return f"csi://{self.sensor}"

    def elements(self) -> list[Any]:
        size = _size_fields(self.camera) or ",width=1280,height=720,framerate=30/1"
        return [
            element("nvarguscamerasrc", sensor_id=self.sensor),
            element("capsfilter", caps=caps(f"video/x-raw(memory:NVMM),format=NV12{size}")),
        ]


@dataclass(frozen=True)
class NetworkSource:
    url: str = field(repr=False)  # without the user and password
    user: str
    password: str = field(repr=False)
    camera: CameraConfig = field(repr=False)
    live = True

    def __str__(self) -> str:
        return self.url.partition("?")[0]  # some cameras take the password in the query


class HttpSource(NetworkSource):
    def elements(self) -> list[Any]:
        pinned = self.camera.certificate_sha256
        return [fed_source(read_mjpeg(self.url, self.user, self.password, pinned))]


class RtspSource(NetworkSource):
    def elements(self) -> list[Any]:
        source = element(
            "rtspsrc",
            location=self.url,
            latency=_RTSP_LATENCY_MS,
            protocols=_RTSP_OVER_TCP,
            tcp_timeout=_RTSP_TIMEOUT_US,
        )
        if self.user:
            source.set_property("user-id", self.user)
            source.set_property("user-pw", self.password)
        if self.url.startswith("rtsps:"):
            set_rtsp_trust(source, self.camera.certificate_sha256)
        source.connect("select-stream", _is_video)
        return [source]


Source = FileSource | V4l2Source | CsiSource | RtspSource | HttpSource


def parse_source(text: str, camera: CameraConfig) -> Source:
    scheme, separator, rest = text.partition("://")
    scheme = scheme.lower()
    if not separator:
        path = Path(text).expanduser()
        is_device = path.is_char_device() or re.match(r"/dev/(video|v4l/)", text)
        return V4l2Source(path, camera) if is_device else FileSource(path, camera)
    if scheme in ("rtsp", "rtsps", "http", "https"):
        return _network_source(scheme, rest, camera)
    if scheme == "csi" and re.fullmatch(r"[0-9]{1,2}", rest):
        return CsiSource(int(rest), camera)
    raise NightgateError("A source is a video file, /dev/videoN, rtsp://, http:// or csi://N.")


def _network_source(scheme: str, rest: str, camera: CameraConfig) -> RtspSource | HttpSource:
    # Split at the last @, since passwords hold any character and are rarely escaped.
    credentials, _, address = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    url = f"{scheme}://{address}"
    try:
        is_address = urlsplit(url).hostname and urlsplit(url).port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise NightgateError(f"A camera's address is like {scheme}://user:password@host:port/path.")
    if camera.certificate_sha256 and scheme in ("rtsp", "http"):
        raise NightgateError(
            f"camera.certificate_sha256 is set, but {scheme}:// has no certificate. "
            f"Use {scheme}s://, or remove the setting."
        )
    kind = RtspSource if scheme.startswith("rtsp") else HttpSource
    return kind(url, unquote(user), unquote(password), camera)


def _size_fields(camera: CameraConfig) -> str:
    fields = {"width": camera.width, "height": camera.height}
    text = "".join(f",{name}={value}" for name, value in fields.items() if value)
    return text + (f",framerate={camera.fps}/1" if camera.fps else "")


def _is_video(_source: Any, _number: int, stream_caps: Any) -> bool:
    return "media=(string)video" in stream_caps.to_string()
