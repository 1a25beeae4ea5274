"""The settings that say who may enter when."""

import zoneinfo
from datetime import date, datetime
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from edge_runtime.base.names import group_key
from edge_runtime.settings import calendar
from edge_runtime.settings.schedule import ALWAYS, Window, parse_window
from edge_runtime.settings.section import Section

UNGROUPED = "ungrouped"  # stands for the group of people who have none

_zone_names = cache(zoneinfo.available_timezones)


def _window(text: str) -> str:
    parse_window(text)
    return text


def _zone(name: str) -> str:
    if name and name not in _zone_names():
        raise ValueError(f'{name!r} is not a time zone such as "Europe/London"')
    return name


TimeZone = Annotated[str, AfterValidator(_zone)]
Schedules = dict[str, tuple[Annotated[str, AfterValidator(_window)], ...]]
Regions = tuple[Annotated[str, AfterValidator(calendar.tidy_region)], ...]
Periods = tuple[Annotated[str, BeforeValidator(calendar.tidy_period)], ...]

STARTING_SCHEDULES: Schedules = {UNGROUPED: ("always",)}


class Hours(Section):
    """All that says when each group may enter one door."""

    time_zone: TimeZone = Field(
        default="",
        description='Of schedules and dates, as in "Europe/London". Empty: the system\'s.',
    )
    schedules: Schedules = Field(
        default=STARTING_SCHEDULES,
        description='By group, as in staff = ["mon-fri 07:00-19:00"]. Other groups never enter.',
    )
    holidays: Regions = Field(
        default=(),
        max_length=8,
        description='Whose public holidays are closed days, as in ["GB-ENG"].',
    )
    closed_days: Periods = Field(
        default=(),
        max_length=1000,
        description='The site\'s own, as in ["2027-12-24", "2027-12-27..2027-12-31"].',
    )

    @property
    def zone(self) -> zoneinfo.ZoneInfo | None:
        """None for the system's."""
        return zoneinfo.ZoneInfo(self.time_zone) if self.time_zone else None

    def local_time(self, unix_sec: float) -> datetime:
        return datetime.fromtimestamp(unix_sec, self.zone)

    def why_closed(self, day: date) -> str | None:
        return calendar.why_closed(self.holidays, self.closed_days, day)


class PolicyConfig(Hours):
    admit_ungrouped: bool = Field(
        title="Admit people with no group",
        default=False,
        description='Whether ungrouped = ["always"] still counts once other groups have hours.',
    )
    cooldown_sec: float = Field(
        title="Wait between two entries",
        default=3,
        ge=0,
        description="Between two grants to one person.",
    )
    slow_after_failures: int = Field(
        title="Failed attempts before slowing down",
        default=10,
        ge=1,
        le=10**6,
        description="Within a minute.",
    )
    slow_down_sec: float = Field(
        title="Length of the slow-down",
        default=5,
        ge=0,
        description="New attempts then wait this long.",
    )

    @field_validator("holidays")
    @classmethod
    def _known(cls, codes: Regions) -> Regions:
        return tuple(map(calendar.check_region, codes))


def windows_by_group(schedules: Schedules) -> dict[str, list[Window]]:
    """By each group's key. Of two spellings of one group, the last counts."""
    return {group_key(name): list(map(parse_window, texts)) for name, texts in schedules.items()}


def describe(schedules: Schedules) -> str:
    groups = (f"{group} ({'; '.join(windows)})" for group, windows in schedules.items())
    return ", ".join(groups) or "nobody"


def keeps_starting_hours(schedules: Schedules) -> bool:
    """Whether a new site's hours for people with no group stand beside other groups' hours."""
    windows = windows_by_group(schedules)
    return len(windows) > 1 and windows.get(UNGROUPED) == [ALWAYS]


def as_they_count(schedules: Schedules, admit_ungrouped: bool = False) -> Schedules:
    """Without the entries that admit nobody, so that no page shows those as hours.

    A new site's hours, left in by oversight, would admit anyone whose group was forgotten.
    """
    names = {group_key(name): name for name in schedules}
    if keeps_starting_hours(schedules) and not admit_ungrouped:
        del names[UNGROUPED]
    return {name: schedules[name] for name in names.values()}


def overlap(first: Schedules, second: Schedules) -> Schedules:
    """Hours that admit nobody whom either would refuse."""
    others = windows_by_group(second)
    names = {group_key(name): name for name in first}
    both: Schedules = {}
    for group, windows in windows_by_group(first).items():
        shared = [window.overlap(other) for window in windows for other in others.get(group, ())]
        if texts := tuple(str(window) for window in shared if window):
            both[names[group]] = texts
    return both
