"""A door's hours and lockdown, and a place in its log, as they are stored and sent."""

from pydantic import Field

from edge_runtime.base.message import Message
from edge_runtime.settings.policy import PolicyConfig, Schedules, TimeZone


class Mark(Message):
    """A place in a log. The time tells it from the same number in a log that was restored."""

    sequence: int = Field(default=0, ge=0, lt=2**63)
    time: float = 0


class Settings(Message):
    """One door's."""

    schedules: Schedules
    lockdown: bool
    changed: float

    @property
    def hours(self) -> str:
        groups = (f"{group} ({'; '.join(windows)})" for group, windows in self.schedules.items())
        return ", ".join(groups) or "nobody"


class Terms(Message):
    settings: Settings
    time_zone: TimeZone
    max_offline_hours: float

    def policy(self, own: PolicyConfig) -> PolicyConfig:
        """The door's own, with the hub's hours."""
        hours = {"schedules": self.settings.schedules, "time_zone": self.time_zone}
        return own.model_copy(update=hours)
