"""What a page may say of a door: only what that door has confirmed."""

from edge_runtime.console.wording import without_commands
from edge_runtime.door.states import PARTLY_WORKING, STATE_TEXTS
from edge_runtime.store.door_entry import DoorSummary

_STATES = {
    "ok": "Working",
    "starting": "Starting",
    "offline": "No picture",
    "frozen": "Frozen picture",
    "dark": "Dark picture",
    "covered": "Lens covered",
    "storage": "Disk full or busy",
    "clock": "Clock in doubt",
    "lock_away": "Lock not answering",
    "panel_away": "Panel not answering",
    "reader_away": "Reader not answering",
    "late": "Late pictures",
    "slow": "Too few pictures",
}
_LOCKDOWNS = {
    "on": ("bad", "Locked down"),
    "locking": ("waiting", "Lockdown not confirmed"),
    "lifting": ("waiting", "Reopening not confirmed"),
}
_MEMBERSHIPS = {
    "awaited": "Awaited since the restore",
    "unapproved": "Needs approval",
    "removed": "Removal not confirmed",
}


def is_online(door: DoorSummary) -> bool:
    return bool(door.status and door.status.get("online"))


def door_tags(door: DoorSummary) -> list[tuple[str, str]]:
    """Each is a tone, and a few words."""
    tags = [_health_tag(door)]
    if door.membership == "new":
        return tags
    if door.status and is_online(door):
        if door.status.get("shadow"):
            tags.append(("waiting", "On trial: opens nothing"))
        if door.status.get("door_open"):
            tags.append(("info", "Open"))
    if door.membership in _MEMBERSHIPS:
        tags.append(("waiting", _MEMBERSHIPS[door.membership]))
    if door.lockdown_state in _LOCKDOWNS:
        tags.append(_LOCKDOWNS[door.lockdown_state])
    elif door.waiting_for and door.membership == "joined":
        tags.append(("waiting", "Changes not confirmed"))
    return tags


def fault_text(door: DoorSummary) -> str:
    """What is wrong with a running door, and how to mend it. Empty if nothing is."""
    if not door.status or not is_online(door) or door.status["state"] == "ok":
        return ""
    return STATE_TEXTS.get(door.status["state"]) or without_commands(door.status.get("text", ""))


def _health_tag(door: DoorSummary) -> tuple[str, str]:
    state = door.status.get("state", "") if door.status else ""
    if state == "unresponsive":
        return "bad", "Not answering"
    if not is_online(door):
        return "bad", {"own": "Not running", "new": "Has not joined"}.get(
            door.membership, "Offline"
        )
    words = _STATES.get(state) or state.replace("_", " ").capitalize()
    if state == "ok":
        return "good", words
    return "waiting" if state == "starting" or state in PARTLY_WORKING else "bad", words
