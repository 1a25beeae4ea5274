"""`site.toml`: its schema, and the commented file that a new site starts with."""

import difflib
import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge_runtime.errors import NightgateError, explain

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FORMAT = 1


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CameraConfig(Section):
    source: str = Field(
        default="/dev/video0",
        description="A V4L2 device (best by /dev/v4l/by-id), rtsp://... or csi://0.",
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


class InferenceConfig(Section):
    backend: Literal["openvino", "tensorrt"] = Field(
        default="openvino", description='"openvino" on the CPU, or "tensorrt" on an NVIDIA GPU.'
    )
    threads: int = Field(
        default=0, ge=0, le=256, description="OpenVINO's threads. 0 uses every core."
    )


class AccessConfig(Section):
    fpir: float = Field(
        default=0.001,
        ge=1e-9,
        le=0.01,
        description="The share of strangers' attempts that may succeed.",
    )
    liveness: Annotated[tuple[Literal["turn", "blink"], ...], Field(min_length=1)] = Field(
        default=("turn", "blink"), description="The signs of life that count. Any one is enough."
    )


class StorageConfig(Section):
    key_file: str = Field(
        default="", description="The master key, if it is not in ~/.config/nightgate/keys."
    )
    keep_events: int = Field(default=1_000_000, ge=1, description="Older events are removed.")


class Config(Section):
    format: Literal[1] = 1
    camera: CameraConfig = CameraConfig()
    inference: InferenceConfig = InferenceConfig()
    access: AccessConfig = AccessConfig()
    storage: StorageConfig = StorageConfig()


def read_config(path: Path) -> Config:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            raise NightgateError(f"{path} has format {fields['format']}. Upgrade Nightgate.")
        return Config.model_validate(fields)
    except UnicodeDecodeError as error:
        raise NightgateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise NightgateError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise NightgateError(f"{path}: {explain(error)}.{_suggestion(error)}") from error


def render_config(config: Config) -> str:
    """Every setting, under its description."""
    lines = [f"format = {config.format}"]
    for name, section in _sections(config).items():
        lines += ["", f"[{name}]"]
        for key, field in type(section).model_fields.items():
            lines += [f"# {field.description}", f"{key} = {_toml(getattr(section, key))}"]
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)  # the same text, for the types that settings have


def _sections(config: Config) -> dict[str, Section]:
    return {name: value for name, value in config if isinstance(value, Section)}


def _suggestion(error: ValidationError) -> str:
    sections = _sections(Config())
    known = [*sections, *(f"{name}.{key}" for name in sections for key, _ in sections[name])]
    for fault in error.errors():
        if fault["type"] == "extra_forbidden":
            typed = ".".join(map(str, fault["loc"])).lower()
            for close in difflib.get_close_matches(typed, known, 1, 0.5):
                return f" Did you mean {close}?"
    return ""
