"""The settings of cameras and inference."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator, model_validator

from edge_runtime.base.errors import explain
from edge_runtime.settings.section import Section

Share = Annotated[float, Field(ge=0, le=1)]
FrameSide = Annotated[int, Field(ge=240, le=1920)]
CameraList = Annotated[tuple[str | dict[str, Any], ...], Field(min_length=1, max_length=8)]


class CameraConfig(Section):
    """The `[camera]` section, or one camera of it.

    An entry of a `source` list is an address, or a table of its own `source` and of the
    settings in which that camera differs from the section.
    """

    source: str | CameraList = Field(
        title="Camera address",
        default="/dev/video0",
        description="A V4L2 device (best by /dev/v4l/by-id), rtsp://..., http://... or csi://0. "
        "Or a list of those, or of tables with a source and that camera's own settings.",
    )
    rotation: Literal[0, 90, 180, 270] = Field(
        title="Rotation",
        default=0,
        description="The clockwise turn that makes the picture upright. "
        "`nightgate cameras rotate` finds it.",
    )
    mirrored: bool = Field(
        title="Mirror image",
        default=False,
        description="Whether the picture is a mirror image, so that left and right are swapped.",
    )
    zone: tuple[Share, Share, Share, Share] = Field(
        title="Where people stand",
        default=(0, 0, 1, 1),
        description="Where a face's centre must be: left, top, right and bottom, as shares of "
        "the upright picture.",
    )
    certificate_sha256: str = Field(
        title="Trusted certificate",
        default="",
        description="The one certificate that an rtsps:// or https:// camera may show. "
        "`nightgate cameras pin` sets it.",
    )
    width: int = Field(
        title="Picture width",
        default=0,
        ge=0,
        le=8192,
        description="Of a V4L2 or CSI frame. 0 lets it choose.",
    )
    height: int = Field(
        title="Picture height",
        default=0,
        ge=0,
        le=8192,
        description="Of a V4L2 or CSI frame. 0 lets it choose.",
    )
    fps: int = Field(
        title="Frames a second",
        default=0,
        ge=0,
        le=240,
        description="Of a V4L2 or CSI camera. 0 lets it choose.",
    )
    pixel_format: Literal["", "GREY", "Y10", "Y12", "Y16", "Y16-BE", "YUYV", "MJPG"] = Field(
        title="Pixel format",
        default="",
        description="Of a V4L2 camera. Empty prefers grey, and then whichever is fast enough.",
    )
    bit_depth: int = Field(
        title="Bit depth",
        default=0,
        ge=0,
        le=16,
        description="Bits used in a Y16 frame. 0 goes by the brightest pixel seen.",
    )
    sees_visible: bool = Field(
        title="Sees visible light",
        default=False,
        description="True overrules a passed screen test. False says nothing.",
    )
    control_exposure: bool = Field(
        title="Expose for the face",
        default=False,
        description="Set a V4L2 camera's exposure from the face, not the scene.",
    )

    @property
    def address(self) -> str:
        """The source of the first camera, or of the only one. It can hold a password."""
        return self.source if isinstance(self.source, str) else self.each()[0].address

    def each(self) -> list["CameraConfig"]:
        """The whole settings of each camera, in order. Each has a single source."""
        if isinstance(self.source, str):
            return [self]
        shared = dict(self)
        return [CameraConfig.model_validate(shared | _table(entry)) for entry in self.source]

    def for_source(self, address: str) -> "CameraConfig":
        """The listed camera with that source. Any other source gets the section's settings."""
        listed = (camera for camera in self.each() if camera.source == address)
        return next(listed, self.model_copy(update={"source": address}))

    def in_zone(self, x: float, y: float) -> bool:
        """`x` and `y` are shares of the upright picture's width and height."""
        left, top, right, bottom = self.zone
        return left <= x <= right and top <= y <= bottom

    def changes_for(self, number: int, **settings: Any) -> dict[str, Any]:
        """The keys of `[camera]` to write, so that this camera alone takes these settings."""
        if isinstance(self.source, str):
            return settings
        entries = list(self.source)
        entries[number] = _table(entries[number]) | settings
        return {"source": entries}

    @field_validator("zone")
    @classmethod
    def _zone_has_an_area(cls, zone: tuple[float, ...]) -> tuple[float, ...]:
        left, top, right, bottom = zone
        if left >= right or top >= bottom:
            raise ValueError("it is [left, top, right, bottom], with left < right and top < bottom")
        return zone

    @field_validator("certificate_sha256")
    @classmethod
    def _plain_fingerprint(cls, text: str) -> str:
        """Browsers and openssl show a fingerprint in capitals, with colons or spaces."""
        digits = re.sub(r"[:\s]", "", text).lower()
        if digits and not re.fullmatch(r"[0-9a-f]{64}", digits):
            raise ValueError("a SHA-256 fingerprint has 64 hexadecimal digits")
        return digits

    @model_validator(mode="after")
    def _each_camera_is_valid(self) -> "CameraConfig":
        for number, entry in enumerate(() if isinstance(self.source, str) else self.source):
            if not isinstance(_table(entry).get("source"), str):
                raise ValueError(f"source.{number} needs one source, in quotes")
            try:
                CameraConfig.model_validate(dict(self) | _table(entry))
            except ValidationError as error:
                raise ValueError(f"source.{number}: {explain(error)}") from error
        return self


def _table(entry: str | dict[str, Any]) -> dict[str, Any]:
    return {"source": entry} if isinstance(entry, str) else entry


class InferenceConfig(Section):
    backend: Literal["openvino", "tensorrt"] = Field(
        title="Run the models on",
        default="openvino",
        description='"openvino" on the CPU, or "tensorrt" on an NVIDIA GPU.',
    )
    fused_size: tuple[()] | tuple[FrameSide, FrameSide] = Field(
        title="Frame size for the fused graph",
        default=(),
        description="Experimental, for a GPU: the upright [width, height] of frames to run "
        "through one fused graph. Empty runs each model by itself.",
    )
    threads: int = Field(
        title="Processor threads",
        default=0,
        ge=0,
        le=256,
        description="OpenVINO's threads. 0 uses every core.",
    )
