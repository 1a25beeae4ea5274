"""The settings of storage and of a fleet."""

from typing import Literal

from pydantic import Field

from edge_runtime.settings.section import Section


class FleetConfig(Section):
    max_offline_hours: float = Field(
        title="Hours that a door works without its hub",
        default=24,
        ge=0.1,
        le=24 * 366,
        description="At a hub: how long its other doors go on admitting people without it.",
    )


class StorageConfig(Section):
    key_file: str = Field(
        title="Master key file",
        default="",
        description="The master key, if it is not in ~/.config/nightgate/keys.",
    )
    keep_events: int = Field(
        title="Events to keep for each door",
        default=1_000_000,
        ge=1,
        description="The most events kept for each door. The oldest go first.",
    )
    keep_days: int = Field(
        title="Days to keep events",
        default=0,
        ge=0,
        description="Events older than this go too. 0: no limit.",
    )
    snapshots: Literal["off", "enrolled", "everyone"] = Field(
        title="Keep a picture of attempts",
        default="off",
        description='Keep one picture of each attempt: "off", "enrolled" (of recognised people '
        'only) or "everyone" (of strangers too).',
    )
    snapshot_days: int = Field(
        title="Days to keep pictures",
        default=7,
        ge=1,
        le=3660,
        description="How long a picture is kept.",
    )
    snapshot_megabytes: int = Field(
        title="Disk space for pictures (MB)",
        default=200,
        ge=1,
        le=100_000,
        description="When the pictures need more, the oldest go.",
    )
