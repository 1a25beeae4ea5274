"""Named settings. A run resolves them once, prints them and stores them.

They are checked without pydantic, which a GPU machine with only torch and OpenCV may lack.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from edge_runtime.base.errors import NightgateError


@dataclass(frozen=True)
class Settings:
    """The defaults are the thesis's, at 256 px."""

    method: str = "csgan"

    resolution: int = 256
    layers: int = 14
    margin: int = 10
    channel_base: int = 16384
    channel_cap: int = 512
    latent: int = 512
    feed_features: bool = False  # encoder maps go into the synthesis layers

    width: int = 64  # the first channels of CFC's and the baselines' networks
    blocks: int = 9
    unwrap: bool = False  # CFC lays the input out in UV space before it encodes it
    wavelet: bool = True

    tuned_layers: int = 21  # of the night encoder
    kept_share: float = 0.5  # of the change to their weights, once training is over
    quantization_aware: bool = False
    person_weight: float = 4  # of the person's mean embedding in its target, beside the photo's
    distil_weight: float = 2
    stranger_weight: float = 3

    logistic_weight: float = 1
    cycle_weight: float = 10
    style_weight: float = 1
    latent_weight: float = 5
    translation_weight: float = 0  # of the discriminators' verdict on translations
    colour_weight: float = 0  # of a translation's colour, apart from its brightness
    identity_weight: float = 0
    pixel_weight: float = 0
    uv_weight: float = 1
    pair_weight: float = 1
    r1_gamma: float = 1
    r1_interval: int = 16
    style_interval: int = 1
    augment: bool = False
    match_scenes: bool = False  # see train/scenes.py

    kimg: float = 400  # thousands of training pairs
    batch: int = 16
    micro_batch: int = 0  # pairs in memory at once; 0 takes as many as fit
    learning_rate: float = 0.00025
    decay: bool = False  # the rate falls to 0 along a cosine
    ema_kimg: float = 5
    mixed_precision: bool = False
    checkpoints: int = 100  # over the whole run; each comes with a validation
    patience: int = 0  # CFC stops after this many of them without a fall in its identity loss
    seed: int = 0

    student_kimg: float = 400
    student_batch: int = 16
    student_learning_rate: float = 0.002
    student_pixel_weight: float = 0.3

    @property
    def steps(self) -> int:
        return math.ceil(1000 * self.kimg / self.batch)

    @property
    def uses_translations(self) -> bool:
        """Whether any of CS-GAN's losses looks at a face drawn in the other spectrum."""
        weights = (
            self.cycle_weight,
            self.colour_weight,
            self.translation_weight,
            self.identity_weight,
        )
        return any(weights)

    def for_student(self) -> "Settings":
        return replace(
            self,
            method="student",
            kimg=self.student_kimg,
            batch=self.student_batch,
            micro_batch=self.student_batch,
            learning_rate=self.student_learning_rate,
            ema_kimg=min(self.ema_kimg, self.student_kimg / 50),
            decay=True,
        )


_BASELINE = {"learning_rate": 0.0002, "style_weight": 0}
_CFC = _BASELINE | {"method": "cfc", "identity_weight": 1, "pixel_weight": 0.01, "patience": 10}
_CFC_ADDITIONS = {
    "unwrap": True,
    "identity_weight": 0.25,
    "pixel_weight": 6,
    "uv_weight": 10,
    "logistic_weight": 0.001,
    "pair_weight": 0.01,
    "learning_rate": 0.004,
    "decay": True,
}

PRESETS: dict[str, dict[str, Any]] = {
    "csgan-paper": {},
    "csgan": {
        "feed_features": True,
        "translation_weight": 0.1,
        "match_scenes": True,
        "cycle_weight": 20,
        "colour_weight": 60,
        "latent_weight": 0.5,
        "identity_weight": 5,
        "augment": True,
        "learning_rate": 0.0025,
        "decay": True,
    },
    "cfc-paper": _CFC,
    "cfc": _CFC | _CFC_ADDITIONS,
    "pix2pix": _BASELINE | {"method": "pix2pix", "pixel_weight": 100},
    "cyclegan": _BASELINE | {"method": "cyclegan"},
    "encoder": {
        "method": "encoder",
        "style_weight": 0,
        "learning_rate": 0.006,
        "decay": True,
    },
    "pretrain": {"method": "pretrain", "augment": True, "learning_rate": 0.0025, "kimg": 5000},
}

_REDUCED = {"margin": 2, "latent": 64, "batch": 4, "micro_batch": 4}
_SHORT = {"width": 16, "blocks": 2, "ema_kimg": 0.2, "checkpoints": 8, "style_interval": 4}
SIZES: dict[int, dict[str, Any]] = {
    256: {},
    128: _REDUCED | _SHORT | {"layers": 7, "channel_base": 1024, "channel_cap": 64, "kimg": 8},
    64: _REDUCED | _SHORT | {"layers": 6, "channel_base": 1024, "channel_cap": 64, "kimg": 8},
    32: _REDUCED | _SHORT | {"layers": 4, "channel_base": 512, "channel_cap": 32, "kimg": 2},
}
_AT_LEAST_ONE = (
    "batch",
    "student_batch",
    "checkpoints",
    "latent",
    "channel_cap",
    "width",
    "tuned_layers",
)


def resolve(preset: str, size: int = 256, changes: Mapping[str, Any] | None = None) -> Settings:
    if preset not in PRESETS:
        raise NightgateError(f"The presets are {', '.join(PRESETS)}.")
    if size not in SIZES:
        raise NightgateError(f"The sizes are {', '.join(map(str, SIZES))}.")
    values: dict[str, Any] = {"resolution": size} | PRESETS[preset] | SIZES[size]
    if size < 256:
        values["student_kimg"] = 2 * values["kimg"]
    if size < 256 and preset == "csgan":  # few, small steps: each must go further
        values |= {"learning_rate": 0.012, "style_interval": 16}
    # It costs no more than the recogniser already, and takes that one's crops.
    if preset == "encoder":
        values |= {"student_kimg": 0, "resolution": min(size, 64), "batch": 16, "micro_batch": 16}
    settings = Settings(**values | checked_changes(changes or {}))
    if settings.layers < 3 or settings.channel_base < size or not settings.kimg:
        raise NightgateError(
            f"Needs layers of 3 or more, channel_base of {size} or more, and kimg."
        )
    return settings


def checked_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Each value as its setting's type, from that type or from text."""
    return {key: _parse(key, str(value)) for key, value in current(changes).items()}


def current(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without `recompute`, which stored runs hold. The layers always recompute."""
    return {key: value for key, value in values.items() if key != "recompute"}


def _parse(key: str, text: str) -> Any:
    kinds = {each.name: each.type for each in fields(Settings)}
    del kinds["method"], kinds["resolution"]
    if key not in kinds:
        raise NightgateError(f"There is no setting {key!r}. There are: {', '.join(kinds)}.")
    kind: Any = kinds[key]
    least = int(key in _AT_LEAST_ONE or key.endswith("_interval"))
    try:
        value = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        if not least <= value < math.inf:
            raise ValueError
    except (KeyError, ValueError) as error:
        wanted = "true or false" if kind is bool else f"a {kind.__name__} of {least} or more"
        raise NightgateError(f"{key} takes {wanted}, not {text!r}.") from error
    return value
