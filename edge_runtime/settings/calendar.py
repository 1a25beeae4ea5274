"""Closed days: public holidays by country and region, and days of the site's own."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cache, lru_cache

_REGION = re.compile(r"[A-Z]{2}(-[\w ]{1,40})?")
_PERIOD = re.compile(r"(\d{4}-\d\d-\d\d)(?:\s*\.\.\s*(\d{4}-\d\d-\d\d))?")


def tidy_region(text: str) -> str:
    """A country's ISO 3166 code, with or without a region's: "US" or "GB-ENG"."""
    country, dash, region = text.strip().partition("-")
    # A few regions go by a name, such as Augsburg in Germany.
    code = country.upper() + dash + (region.upper() if len(region) <= 3 else region)
    if not _REGION.fullmatch(code):
        raise ValueError(
            f'write {text!r} as a country\'s code or a region\'s, like "US" or "GB-ENG"'
        )
    return code


@cache
def regions() -> dict[str, list[str]]:
    """The codes of each country's regions, by the country's code."""
    import holidays  # slow to import, and most doors have no use for it

    return holidays.list_supported_countries(include_aliases=False)


def check_region(code: str) -> str:
    if public_holidays(code, date.today().year) is not None:
        return code
    country = code.partition("-")[0]
    if country not in regions():
        raise ValueError(f'no holidays are known for {country}; use a code like "US" or "GB"')
    known = ", ".join(regions()[country]) or "none"
    raise ValueError(f"{code} is not a region; those of {country} are {known}")


@lru_cache(256)
def public_holidays(code: str, year: int) -> Mapping[date, str] | None:
    """Days off in lieu included. None if the installed `holidays` package lacks that region."""
    import holidays

    country, _, region = code.partition("-")
    try:
        return dict(holidays.country_holidays(country, subdiv=region or None, years=year))
    except NotImplementedError:
        return None


@lru_cache(4096)
def parse_period(text: str) -> tuple[date, date]:
    """The first and last day of "2027-12-24" or "2027-12-27..2027-12-31"."""
    parts = _PERIOD.fullmatch(text.strip())
    if not parts:
        raise ValueError(f'write {text!r} like "2027-12-24" or "2027-12-27..2027-12-31"')
    try:
        first = date.fromisoformat(parts[1])
        last = date.fromisoformat(parts[2] or parts[1])
    except ValueError as error:
        raise ValueError(f"{text!r} has a day that does not exist") from error
    if last < first:
        raise ValueError(f"{text!r} ends before it starts")
    return first, last


def tidy_period(period: object) -> str:
    """TOML gives a date that has no quotes as a date."""
    first, last = parse_period(str(period))
    return str(first) if first == last else f"{first}..{last}"


@lru_cache(64)
def why_closed(codes: tuple[str, ...], periods: tuple[str, ...], day: date) -> str | None:
    """The holiday's name, or the like. None on an ordinary day."""
    for code in codes:
        days = public_holidays(code, day.year)
        if days is None:
            return f"The holidays of {code} are not known here"
        if day in days:
            return days[day]
    for first, last in map(parse_period, periods):
        if first <= day <= last:
            return "Closed"
    return None
