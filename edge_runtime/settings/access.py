"""The settings that say what a grant needs."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from edge_runtime.settings.schedule import parse_window
from edge_runtime.settings.section import Section

Mode = Literal["face", "face_and_pin", "card_and_face", "card_pin_and_face"]


class AccessConfig(Section):
    mode: Mode = Field(
        title="What opens the door",
        default="face",
        description='"face", "face_and_pin", "card_and_face" or "card_pin_and_face".',
    )
    mode_hours: dict[Mode, tuple[str, ...]] = Field(
        title="Other modes, by the hour",
        default={},
        description='Hours in which another mode holds: { face_and_pin = ["daily 22:00-06:00"] }.',
    )
    min_face_size: float = Field(
        title="Smallest face",
        default=0.1,
        ge=0,
        le=0.5,
        description="How wide a face must be to count as at the door, as a share of the "
        "picture's shorter side.",
    )
    fpir: float = Field(
        title="Strangers' chance",
        default=0.001,
        ge=1e-9,
        le=0.01,
        description="The share of strangers' attempts that may succeed.",
    )
    guard_against_screens: bool = Field(
        title="Guard against screens",
        default=True,
        description="Demand proof that the face is not a recording. "
        "Off, a video on a phone can open the door.",
    )
    liveness: Annotated[tuple[Literal["turn", "blink"], ...], Field(min_length=1)] = Field(
        title="Signs of life with the guard off",
        default=("turn", "blink"),
        description="The signs of life that count while guard_against_screens is off. "
        "With the guard on only a turn counts, because eyes can blink through a print.",
    )

    @field_validator("mode_hours")
    @classmethod
    def _windows_parse(cls, hours: dict[Mode, tuple[str, ...]]) -> dict[Mode, tuple[str, ...]]:
        for windows in hours.values():
            for window in windows:
                parse_window(window)
        return hours
