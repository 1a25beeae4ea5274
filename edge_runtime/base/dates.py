"""Dates and times of day as people and spreadsheets write them. Nothing is guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import Literal

Order = Literal["day first", "month first"]

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[,. ]+")
_TIME = re.compile(
    r"(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)?"
    r" ?(?P<half>[ap]m)?(?P<zone>z| ?utc| ?[-+]\d\d:?\d\d)?$"
)
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]{3,})")


@lru_cache(4096)  # 100,000 people have few different dates
def parse_day(text: str, order: Order | None = None) -> date:
    """The day alone. Raises ValueError, with the cause."""
    days = _readings(text)
    if order in days:
        return days[order]
    if len(set(days.values())) == 1:
        return next(iter(days.values()))
    meanings = " or ".join(map(str, sorted(days.values())))
    cause = f"could mean {meanings}" if days else "is not a date with a four-digit year"
    if re.fullmatch(r"[3-7]\d{4}(\.\d+)?", text.strip()):
        cause = "is not a date, but a spreadsheet's count of days"
    raise ValueError(f"{text!r} {cause}; write it as YYYY-MM-DD")


@lru_cache(4096)
def parse_moment(text: str, order: Order | None = None) -> date | datetime:
    """A day, or a day and a minute. Spreadsheets write a plain day as its midnight."""
    day = parse_day(text, order)
    clock = _TIME.search(_tidy(text))
    if clock is None:
        return day
    hour, minute = int(clock["hour"]), int(clock["minute"])
    if hour > (12 if clock["half"] else 23) or minute > 59:
        raise ValueError(f"{text!r} has no such time of day; write it as YYYY-MM-DD HH:MM")
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    is_midnight = (hour, minute) == (0, 0)
    if clock["zone"] and not is_midnight:
        raise ValueError(f"{text!r} has a time zone; write the door's own time, without one")
    return day if is_midnight else datetime.combine(day, time(hour, minute))


def column_order(texts: Iterable[str]) -> Order | None:
    """The order that a column's dates show, if some can be read only one way and all agree."""
    shown: set[Order] = set()
    for text in set(texts):
        days = _readings(text)
        # A month's name says nothing about how the column's numbers are written.
        if len(days) == 1 and not re.search("[a-z]{3}", _day_part(text)):
            shown.update(order for order in days if order)
    return shown.pop() if len(shown) == 1 else None


def _readings(text: str) -> dict[Order | None, date]:
    """Each day that the text can mean, by the order that gives it. None is year first."""
    words = re.split(r"[-/., ]+", _day_part(text))
    if len(words) != 3 or not all(map(_PART.fullmatch, words)):
        return {}
    first, second, third = words
    orders: dict[Order | None, tuple[str, str, str]] = {
        None: (first, second, third),
        "day first": (third, second, first),
        "month first": (third, first, second),
    }
    days = {}
    for order, (year, month, day) in orders.items():
        if len(year) == 4:
            with suppress(ValueError, OverflowError):
                days[order] = date(int(year), _month(month), int(day.rstrip("stndrh")))
    return days


def _tidy(text: str) -> str:
    return " ".join(text.lower().split())


def _day_part(text: str) -> str:
    return _WEEKDAY.sub("", _TIME.sub("", _tidy(text))).rstrip(".")


def _month(word: str) -> int:
    named = (n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(word))
    return next(named, None) or int(word)
