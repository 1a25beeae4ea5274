"""What every page says at its top: lockdowns, changes that wait, and risks."""

import time
from dataclasses import dataclass

from edge_runtime.console.door_tags import is_online
from edge_runtime.console.guard import Caller
from edge_runtime.console.guide import Progress
from edge_runtime.console.wording import without_shell
from edge_runtime.store import hold
from edge_runtime.store.door_entry import DoorSummary

_NAMED_DOORS = 3
_CONFIRM_SEC = 2
_UNGUARDED = "The guard against screens is off, so a video on a phone can open {}."


@dataclass(frozen=True)
class Notice:
    tone: str
    text: str
    link: str = ""
    link_text: str = ""


def notices(caller: Caller) -> list[Notice]:
    site = caller.site
    found = _of_doors(caller.console.doors())
    for_admin = []
    if held := hold.current(site.database):
        text = without_shell(held.text, site.folder)
        for_admin.append(Notice("strong bad", text, "/doors", "Review and confirm"))
    if site.store.clock.now() is None:
        text = "This machine's clock is in doubt, so people with hours or dates are refused."
        for_admin.append(Notice("bad", text, "/doors", "Check the clock"))
    config = site.doors.hours.config()
    if config is None:
        text = "The settings file has a mistake, and the door cannot start until it is mended."
        for_admin.append(Notice("bad", text, "/settings", "See the mistake"))
    elif not config.access.guard_against_screens:
        text = _UNGUARDED.format(_names(caller.console.doors()[:1]))
        for_admin.append(Notice("waiting", text, "/settings/access", "Turn it on"))
    found += for_admin if caller.admin else [Notice(x.tone, x.text) for x in for_admin]
    if caller.admin and Progress(site.database).under_way:
        found.append(
            Notice("info", "This site is not set up yet.", "/setup", "Go on with the guide")
        )
    return found


def _of_doors(doors: list[DoorSummary]) -> list[Notice]:
    found = []
    doors = [door for door in doors if door.membership != "new"]  # such a one admits nobody
    if locked := [door for door in doors if door.lockdown_state == "on"]:
        found.append(Notice("strong bad", f"Lockdown: no face opens {_names(locked)}."))
    if locking := [door for door in doors if door.lockdown_state == "locking"]:
        text = f"The lockdown has not reached {_names(locking)}. People may still get in there."
        found.append(Notice("strong waiting", text, "/doors", "See the doors"))
    if behind := [door for door in doors if _lags(door) and door not in locking]:
        text = f"The latest changes have not reached {_names(behind)}."
        found.append(Notice("waiting", text, "/doors", "See the doors"))
    unguarded = [
        door
        for door in doors
        if door.membership != "own" and (door.status or {}).get("screen_guard") is False
    ]
    if unguarded:
        found.append(Notice("waiting", _UNGUARDED.format(_names(unguarded))))
    return found


def _lags(door: DoorSummary) -> bool:
    """A door that is online gets a moment to confirm, or every save would flash a notice."""
    just_now = door.since is not None and time.time() - door.since < _CONFIRM_SEC
    return bool(door.waiting_for) and not (is_online(door) and just_now)


def _names(doors: list[DoorSummary]) -> str:
    if len(doors) > _NAMED_DOORS:
        return f"{len(doors)} doors"
    *others, last = [door.name for door in doors]
    return f"{', '.join(others)} or {last}" if others else last
