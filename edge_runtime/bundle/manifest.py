"""The schema of `manifest.json`."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1

Role = Literal["detector", "photo_encoder", "night_encoder"]
ROLES: tuple[Role, ...] = get_args(Role)
Precision = Literal["fp32", "fp16", "int8"]
Point = tuple[float, float]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Crop(Strict):
    """An encoder's preprocessing. Every graph takes float32 NCHW pixels in 0..255."""

    side_px: int = Field(ge=16, le=1024)
    channels: Literal["grey", "rgb"]
    template_xy: Annotated[list[Point], Field(min_length=5, max_length=5)]


class Impostors(Strict):
    """A Gaussian fitted to the cosine scores of strangers against single templates."""

    mean: float = Field(gt=-1, lt=1)
    std: float = Field(gt=0, lt=1)
    floor: float = Field(gt=0, lt=1, description="No threshold is ever lower.")
    measured_on: str


class ImpostorsBySpectra(Strict):
    """Nobody matches across a pair of spectra that has none."""

    night: Impostors | None = Field(default=None, description="A grey frame, a colour photo.")
    day: Impostors | None = Field(default=None, description="A colour frame, any photo.")
    mono: Impostors | None = Field(default=None, description="A grey frame, a grey or NIR photo.")


class Translator(Strict):
    """Describes the NIR-to-visible network inside `night_encoder`."""

    method: str
    fused: bool = Field(description="Whether the untranslated embedding is averaged in.")
    simulated: bool = Field(description="Whether it was trained on simulated night.")
    draws: bool = Field(default=True, description="False for a tuned recogniser, with no image.")
    gmac: float = Field(default=0, description="Its multiply-adds a face, in billions.")
    heavy: bool = Field(default=False, description="Whether it runs beside the door's loop.")
    seen: list[str] = Field(default=[], description="Who it was trained on, never to be tested on.")


class Licence(Strict):
    covers: str
    terms: str


class Manifest(Strict):
    format: Literal[1] = 1
    embedding_space: str = Field(description="Templates compare only within one space.")
    photo_crop: Crop
    night_crop: Crop
    precision: dict[Role, Precision] = Field(min_length=len(ROLES))
    translator: Translator | None = None
    impostors: ImpostorsBySpectra
    licences: list[Licence]
    accuracy_gate: dict[str, Any] | None = None
    sha256: dict[str, str] = Field(default={}, description="By file name.")
