"""What site.toml says of hours, and how that combines with what was set elsewhere. Pure."""

from typing import Any

from edge_runtime.settings.policy import (
    STARTING_SCHEDULES,
    Hours,
    PolicyConfig,
    as_they_count,
    overlap,
    windows_by_group,
)
from edge_runtime.settings.schedule import ALWAYS

CALENDAR_KEYS = ("time_zone", "holidays", "closed_days")  # these hold for every door of a site

Values = dict[str, Any]  # some fields of `Hours`, as JSON has them


def stated_by(policy: PolicyConfig) -> Values:
    """An empty time zone or list states nothing."""
    values = policy.model_dump(mode="json")
    stated = {key: values[key] for key in CALENDAR_KEYS if values[key]}
    if "schedules" in policy.model_fields_set:
        stated["schedules"] = as_they_count(values["schedules"], policy.admit_ungrouped)
    return stated


def kept_when_left_out(last_stated: Values, chosen: Values, policy: PolicyConfig) -> Values:
    """A line that goes missing from the file must not open the door, or move its clock."""
    left_out = last_stated.keys() - stated_by(policy).keys() - chosen.keys()
    kept: Values = {}
    if "time_zone" in left_out:
        kept["time_zone"] = last_stated["time_zone"]
    for key in ("holidays", "closed_days"):
        if key in left_out and key not in policy.model_fields_set:  # an empty list clears it
            kept[key] = last_stated[key]
    if "schedules" in left_out:
        both = overlap(last_stated["schedules"], STARTING_SCHEDULES)
        kept["schedules"] = {group: list(windows) for group, windows in both.items()}
    return kept


def clashes(from_file: Values, chosen: Values) -> list[str]:
    """The settings to which the two give different values."""
    first = _hours_of(from_file)
    second = _hours_of(chosen)
    shared = (key for key in from_file if key in chosen)
    return [key for key in shared if getattr(first, key) != getattr(second, key)]


def combined(from_file: Values, chosen: Values) -> Hours:
    """Where the two clash, these hours admit only whom both would."""
    values = from_file | chosen
    clashing = clashes(from_file, chosen) if chosen else []
    if "schedules" in clashing:
        values["schedules"] = overlap(chosen["schedules"], from_file["schedules"])
    for key in ("holidays", "closed_days"):
        if key in clashing:
            values[key] = sorted({*chosen[key], *from_file[key]})
    if "time_zone" in clashing:  # only "always" means the same in both zones
        windows = windows_by_group(values.get("schedules", STARTING_SCHEDULES))
        values["schedules"] = {group: ["always"] for group in windows if ALWAYS in windows[group]}
    return _hours_of(values)


def _hours_of(values: Values) -> Hours:
    """Unchecked: each side was checked when it was set, and together they may pass a limit."""
    schedules = values.get("schedules", STARTING_SCHEDULES)
    return Hours.model_construct(
        time_zone=values.get("time_zone", ""),
        schedules={group: tuple(windows) for group, windows in schedules.items()},
        holidays=tuple(values.get("holidays", ())),
        closed_days=tuple(values.get("closed_days", ())),
    )
