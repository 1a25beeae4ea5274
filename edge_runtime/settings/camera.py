"""The settings of cameras and inference."""

from typing import Annotated, Literal

from pydantic import Field

from edge_runtime.settings.section import Section


class CameraConfig(Section):
    source: str | Annotated[tuple[str, ...], Field(min_length=1, max_length=8)] = Field(
        default="/dev/video0",
        description="A V4L2 device (best by /dev/v4l/by-id), rtsp://... or csi://0. Or a list.",
    )
    width: int = Field(
        default=0, ge=0, le=8192, description="Of a V4L2 or CSI frame. 0 lets it choose."
    )
    height: int = Field(
        default=0, ge=0, le=8192, description="Of a V4L2 or CSI frame. 0 lets it choose."
    )
    fps: int = Field(
        default=0, ge=0, le=240, description="Of a V4L2 or CSI camera. 0 lets it choose."
    )
    bit_depth: int = Field(
        default=0,
        ge=0,
        le=16,
        description="Bits used in a Y16 frame. 0 goes by the brightest pixel seen.",
    )
    sees_visible: bool = Field(
        default=False, description="Whether even its grey frames see visible light, and so screens."
    )
    control_exposure: bool = Field(
        default=False, description="Set a V4L2 camera's exposure from the face, not the scene."
    )


class InferenceConfig(Section):
    backend: Literal["openvino", "tensorrt"] = Field(
        default="openvino", description='"openvino" on the CPU, or "tensorrt" on an NVIDIA GPU.'
    )
    threads: int = Field(
        default=0, ge=0, le=256, description="OpenVINO's threads. 0 uses every core."
    )
