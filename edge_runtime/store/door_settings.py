"""What a hub decides for a door, and what that door reports back, as they are stored and sent."""

import time
from typing import Any

from pydantic import Field, model_validator

from edge_runtime.base.message import Message
from edge_runtime.settings.access import AccessConfig, Mode
from edge_runtime.settings.links import CardFormat, OsdpConfig
from edge_runtime.settings.policy import (
    Hours,
    Periods,
    Regions,
    Schedules,
    TimeZone,
    as_they_count,
    describe,
)
from edge_runtime.settings.schema import Config

_LAST_TIME = 2.5e11  # that a date can show


class Mark(Message):
    """A place in a log. The time tells it from the same number in a log that was restored."""

    sequence: int = Field(default=0, ge=0, lt=2**63)
    time: float = 0


class Stamp(Message):
    """Who last set something, and when. Of two copies, the one with the later stamp is right."""

    time: float = Field(default=0, ge=0, le=_LAST_TIME)
    author: str = ""

    def next(self, author: str) -> "Stamp":
        """Later than this one, even if the clock has gone back."""
        later = max(time.time(), self.time + 0.001)
        return Stamp(time=min(later, _LAST_TIME), author=author)


class LocalLockdown(Message):
    """The last word on a lockdown that was given at a door itself, and not by its hub."""

    on: bool = False
    stamp: Stamp = Stamp()

    def stands_against(self, other: "LocalLockdown") -> bool:
        """Whether this is a lockdown that came after `other`, which therefore cannot lift it."""
        return self.on and self.stamp.time > other.stamp.time


class DoorSettings(Message):
    """Each has a stamp of its own, so that a change of hours says nothing about a lockdown."""

    schedules: Schedules
    hours_set: Stamp
    lockdown: bool
    lockdown_set: Stamp

    @property
    def hours(self) -> str:
        return describe(self.schedules)

    def brought_up_to(self, copy: "DoorSettings") -> "DoorSettings":
        """With whatever is newer in a copy that a door has kept. A copy never lifts a lockdown."""
        newer: dict[str, Any] = {}
        if copy.hours_set.time > self.hours_set.time:
            newer.update(schedules=copy.schedules, hours_set=copy.hours_set)
        if copy.lockdown and copy.lockdown_set.time > self.lockdown_set.time:
            newer.update(lockdown=True, lockdown_set=copy.lockdown_set)
        return self.model_copy(update=newer)

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """That format had one stamp, and kept a new site's `ungrouped` hours unasked."""
        if not isinstance(fields, dict) or "changed" not in fields:
            return fields
        stamp = {"time": fields["changed"]}
        schedules = as_they_count(Hours(schedules=fields["schedules"]).schedules)
        return fields | {"schedules": schedules, "hours_set": stamp, "lockdown_set": stamp}


class Revision(Message):
    """Enough of a `HubPolicy` to tell whether it is the hub's newest."""

    settings: DoorSettings
    calendar_time: float = 0  # when the site's time zone or closed days last changed
    max_offline_hours: float = Field(ge=0)


class HubPolicy(Revision):
    """All that a hub tells one door, apart from the people."""

    time_zone: TimeZone
    holidays: Regions = ()
    closed_days: Periods = ()
    # The hub's own reading of `holidays`, since the door's package may be older.
    public_days: Periods = ()

    @property
    def revision(self) -> Revision:
        return Revision(**{name: getattr(self, name) for name in Revision.model_fields})

    @property
    def hours(self) -> dict[str, Any]:
        """As the fields of `Hours`."""
        return {
            "time_zone": self.time_zone,
            "schedules": self.settings.schedules,
            "holidays": self.holidays,
            "closed_days": self.closed_days + self.public_days,
        }


class Demands(Message):
    """What a door's own site.toml asks of a person, besides a face."""

    mode: Mode = "face"
    mode_hours: dict[Mode, tuple[str, ...]] = Field(default_factory=dict)
    panel_card_format: CardFormat | None = None  # None if the door has no panel
    panel_raw_bits: int = OsdpConfig().raw_bits

    @classmethod
    def of(cls, config: Config) -> "Demands":
        return cls(
            mode=config.access.mode,
            mode_hours=config.access.mode_hours,
            panel_card_format=config.osdp.card_format if config.osdp.device else None,
            panel_raw_bits=config.osdp.raw_bits,
        )

    @property
    def access(self) -> AccessConfig:
        return AccessConfig(mode=self.mode, mode_hours=self.mode_hours)

    @property
    def panel(self) -> OsdpConfig | None:
        if self.panel_card_format is None:
            return None
        return OsdpConfig(card_format=self.panel_card_format, raw_bits=self.panel_raw_bits)

    @model_validator(mode="after")
    def _valid_as_settings(self) -> "Demands":
        """So that nothing a door says can break a page at the hub."""
        _ = self.access, self.panel
        return self


class DoorReport(Message):
    """What a hub has last heard from a door."""

    people: Mark | None = None  # the hub's last change to a person that the door holds
    policy: Revision | None = None
    since: float | None = None  # when the door first said the above
    lease_renewed: float | None = None  # at the latest; None if the door holds no lease
    local_lockdown: LocalLockdown = LocalLockdown()
    demands: Demands = Demands()
