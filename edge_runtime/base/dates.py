"""Dates as people and spreadsheets write them, where they can mean only one day."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = "january february march april may june july august september october november december"
_MIDNIGHT = re.compile(r"[t ](0?0:00(:00)?z?|12:00(:00)? ?am)$")
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]{3,})")


def parse_day(text: str) -> date:
    """Raises ValueError, with the cause."""
    words = re.split(r"[-/., ]+", _MIDNIGHT.sub("", text.strip().lower()).rstrip("."))
    days = set()
    if len(words) == 3 and all(map(_PART.fullmatch, words)):
        first, second, third = words
        orders = [(first, second, third), (third, second, first), (third, first, second)]
        for year, month, day in orders:
            with suppress(ValueError):
                if len(year) == 4:
                    days.add(date(int(year), _month(month), int(day.rstrip("stndrh"))))
    if len(days) == 1:
        return days.pop()
    meanings = " or ".join(map(str, sorted(days)))
    cause = f"could mean {meanings}" if days else "is not a date with a four-digit year"
    raise ValueError(f"{text!r} {cause}; write it as YYYY-MM-DD")


def _month(word: str) -> int:
    named = (n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(word))
    return next(named, None) or int(word)
