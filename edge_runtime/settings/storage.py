"""The settings of storage and of a fleet."""

from pydantic import Field

from edge_runtime.settings.section import Section


class FleetConfig(Section):
    max_offline_hours: float = Field(
        default=24,
        ge=0.1,
        le=24 * 366,
        description="At a hub: how long its other doors go on admitting people without it.",
    )


class StorageConfig(Section):
    key_file: str = Field(
        default="", description="The master key, if it is not in ~/.config/nightgate/keys."
    )
    keep_events: int = Field(default=1_000_000, ge=1, description="Per door. Older ones go.")
    keep_days: int = Field(default=0, ge=0, description="So are those past this age. 0: no limit.")
