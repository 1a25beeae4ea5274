"""Weekly windows, such as "mon-fri 07:00-19:00", "sat,sun 22:00-06:00" or "holiday 09:00-13:00"."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import lru_cache

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_EVERY_DAY = frozenset(range(7))
_DAY_MIN = 24 * 60
_HOLIDAY = re.compile(r"holidays?\s+")
_WINDOW = re.compile(r"(?:([a-z, -]+?)\s+)?(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)")


@dataclass(frozen=True)
class Window:
    days: frozenset[int]  # on which it starts; Monday is 0
    start_min: int
    end_min: int  # since the midnight before its start, so past 24:00 for a night
    holiday: bool = False  # whether it is for closed days, in place of ordinary ones

    def holds(self, local: datetime, closed: Callable[[date], object] = lambda _: False) -> bool:
        """By the wall clock, so an hour that daylight saving repeats counts both times.

        An ordinary window neither starts on a closed day nor runs on into one.
        """
        today = local.date()
        if closed(today) and not self.holiday:
            return False
        for days_back in (0, 1):
            first_day = today - timedelta(days_back)
            minute = days_back * _DAY_MIN + local.hour * 60 + local.minute
            starts = first_day.weekday() in self.days and bool(closed(first_day)) == self.holiday
            if starts and self.start_min <= minute < self.end_min:
                return True
        return False

    def overlap(self, other: "Window") -> "Window | None":
        """A window that holds only when both do."""
        if self.holiday != other.holiday:
            return None
        if not self.holiday and ALWAYS in (self, other):
            return other if self == ALWAYS else self
        days = self.days & other.days
        start_min = max(self.start_min, other.start_min)
        end_min = min(self.end_min, other.end_min)
        if not days or start_min >= end_min:
            return None
        return Window(days, start_min, end_min, self.holiday)

    def __str__(self) -> str:
        prefix = "holiday " if self.holiday else ""
        if self in (ALWAYS, HOLIDAY_ALWAYS):
            return f"{prefix}always"
        days = ",".join(_DAYS[day] for day in sorted(self.days))
        end_min = self.end_min - _DAY_MIN if self.end_min > _DAY_MIN else self.end_min
        return f"{prefix}{days} {_clock_time(self.start_min)}-{_clock_time(end_min)}"


ALWAYS = Window(_EVERY_DAY, 0, _DAY_MIN)
HOLIDAY_ALWAYS = replace(ALWAYS, holiday=True)


@lru_cache(4096)
def parse_window(text: str) -> Window:
    """Raises ValueError, which a settings file's check reports."""
    words = text.strip().lower().replace("\N{EN DASH}", "-").replace("daily", "mon-sun")
    holiday = _HOLIDAY.match(words)
    if holiday:
        words = words[holiday.end() :]
    if words == "always":
        return HOLIDAY_ALWAYS if holiday else ALWAYS

    parts = _WINDOW.fullmatch(words)
    days = None
    if parts and parts[1]:
        days = _parse_days(parts[1])
    elif holiday:
        days = _EVERY_DAY
    if not parts or not days:
        raise ValueError(
            f'write {text!r} like "mon-fri 07:00-19:00", "holiday 09:00-13:00" or "always"'
        )

    start_min = 60 * int(parts[2]) + int(parts[3])
    end_min = 60 * int(parts[4]) + int(parts[5])
    if start_min >= _DAY_MIN or end_min > _DAY_MIN or start_min == end_min:
        raise ValueError(f"{text!r} needs two different times, from 00:00 to 24:00")
    if end_min < start_min:
        end_min += _DAY_MIN
    return Window(days, start_min, end_min, bool(holiday))


def _parse_days(text: str) -> frozenset[int] | None:
    """From a list such as "mon-wed, fri". A span may run over the week's end."""
    days: set[int] = set()
    for span in text.split(","):
        names = [name.strip() for name in span.split("-")]
        if len(names) > 2 or not set(names) <= set(_DAYS):
            return None
        first = _DAYS.index(names[0])
        length = (_DAYS.index(names[-1]) - first) % 7 + 1
        days.update((first + step) % 7 for step in range(length))
    return frozenset(days)


def _clock_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
