"""What an owner is told when site.toml says something other than the hours in force."""

from edge_runtime.base.layout import CONFIG
from edge_runtime.settings.policy import (
    STARTING_SCHEDULES,
    PolicyConfig,
    keeps_starting_hours,
    windows_by_group,
)
from edge_runtime.store.hours_sources import Values


def clash_notice(key: str, is_member: bool) -> str:
    if is_member:
        other = "this door's hub"
        fix = "Take it out of the file."
    else:
        other = "the console or a command"
        fix = "Take it out of the file, or run `nightgate doors hours --from-file`."
    return (
        f"{CONFIG} gives another policy.{key} than {other} set, so the door admits only "
        f"whom both would. {fix}"
    )


def file_notices(policy: PolicyConfig, kept: Values) -> list[str]:
    """`kept` is what stays in force of the settings that the file no longer has."""
    notices = []
    schedules = kept.get("schedules", STARTING_SCHEDULES)
    if windows_by_group(schedules) != windows_by_group(STARTING_SCHEDULES):
        notices.append(
            f"{CONFIG} has lost policy.schedules, so the door admits only whom both the old hours "
            "and a new site's would. Write the hours there again, or run `nightgate doors hours`."
        )
    for key in ("holidays", "closed_days"):
        if key in kept:
            notices.append(
                f"{CONFIG} has lost policy.{key}, so those days stay closed. "
                f"To open them, write {key} = [] under [policy]."
            )
    if keeps_starting_hours(policy.schedules) and not policy.admit_ungrouped:
        notices.append(
            "People with no group do not enter, now that other groups have hours. "
            f"To admit them, set policy.admit_ungrouped = true in {CONFIG}."
        )
    return notices
