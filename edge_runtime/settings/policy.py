"""The settings that say who may enter when."""

import zoneinfo
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, Field

from edge_runtime.settings.schedule import parse_window
from edge_runtime.settings.section import Section


def _window(text: str) -> str:
    parse_window(text)
    return text


_zone_names = cache(zoneinfo.available_timezones)


def _zone(name: str) -> str:
    if name and name not in _zone_names():
        raise ValueError(f'{name!r} is not a time zone such as "Europe/London"')
    return name


TimeZone = Annotated[str, AfterValidator(_zone)]


Schedules = dict[str, tuple[Annotated[str, AfterValidator(_window)], ...]]


class PolicyConfig(Section):
    time_zone: TimeZone = Field(
        default="",
        description='Of schedules and dates, as in "Europe/London". Empty: the system\'s.',
    )
    schedules: Schedules = Field(
        default={"ungrouped": ("always",)},
        description='By group, as in staff = ["mon-fri 07:00-19:00"]. Other groups never enter.',
    )
    cooldown_sec: float = Field(default=3, ge=0, description="Between two grants to one person.")
    slow_after_failures: int = Field(default=10, ge=1, le=10**6, description="Within a minute.")
    slow_down_sec: float = Field(default=5, ge=0, description="New attempts then wait this long.")
