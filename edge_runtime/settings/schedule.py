"""Weekly windows, such as "mon-fri 07:00-19:00" or "sat,sun 22:00-06:00"."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY_MIN = 24 * 60
_WINDOW = re.compile(r"([a-z, -]+?)\s+(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)")


@dataclass(frozen=True)
class Window:
    days: frozenset[int]  # on which it starts
    start_min: int
    length_min: int

    def holds(self, local: datetime) -> bool:
        """By the wall clock, so an hour that daylight saving repeats counts both times."""
        since_start = local.hour * 60 + local.minute - self.start_min
        return any(
            (local.weekday() - back) % 7 in self.days
            and 0 <= since_start + back * _DAY_MIN < self.length_min
            for back in (0, 1)
        )


@cache
def parse_window(text: str) -> Window:
    """Raises ValueError, which a settings file's check reports."""
    words = text.strip().lower().replace("\N{EN DASH}", "-").replace("daily", "mon-sun")
    parts = _WINDOW.fullmatch("mon-sun 0:00-24:00" if words == "always" else words)
    spans = [re.split(r"\s*-\s*", span.strip()) for span in parts[1].split(",")] if parts else []
    if not parts or any(len(span) > 2 or not set(span) <= set(_DAYS) for span in spans):
        raise ValueError(f'write {text!r} like "mon-fri 07:00-19:00", or "always"')
    start, end = (60 * int(parts[i]) + int(parts[i + 1]) for i in (2, 4))
    if start >= _DAY_MIN or end > _DAY_MIN or start == end:
        raise ValueError(f"{text!r} needs two different times, from 00:00 to 24:00")
    days: set[int] = set()
    for span in spans:
        first, last = _DAYS.index(span[0]), _DAYS.index(span[-1])
        days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return Window(frozenset(days), start, (end - start) % _DAY_MIN or _DAY_MIN)
