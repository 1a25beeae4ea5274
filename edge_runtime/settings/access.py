"""The settings that say what a grant needs."""

from typing import Annotated, Literal

from pydantic import Field

from edge_runtime.settings.section import Section


class AccessConfig(Section):
    fpir: float = Field(
        default=0.001,
        ge=1e-9,
        le=0.01,
        description="The share of strangers' attempts that may succeed.",
    )
    liveness: Annotated[tuple[Literal["turn", "blink"], ...], Field(min_length=1)] = Field(
        default=("turn", "blink"),
        description="The signs of life that count. Any one is enough.",
    )
    guard_against_screens: bool = Field(
        default=True,
        description="In visible light, demand the light response or a second factor. "
        "Off, a video on a phone can open the door.",
    )
