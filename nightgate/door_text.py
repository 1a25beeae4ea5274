"""A door's state in words, for the commands that show or change doors."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_runtime.store.door_entry import DoorEntry

LOCAL_LOCKDOWN = "last reported a lockdown that was set at the door, and is lifted only there"
_LOCKDOWN = {
    "on": "locked down",
    "locking": "lockdown NOT confirmed",
    "lifting": "end of lockdown not confirmed",
}
_WAITING_ON = {
    "new": "has not joined",
    "awaited": "has not reported since the restore",
    "unapproved": "has reported since the restore, and needs `nightgate doors approve`",
    "removed": "has not heard that it was removed",
}


def health_text(health: dict[str, Any]) -> str:
    """Of a running door's own answer. Its sentences, `text` and `warnings`, are left out."""
    words = [
        f"{key} {_in_words(value)}"
        for key, value in health.items()
        if key not in ("text", "warnings", "settings_pending") and value not in (None, [])
    ]
    lines = [", ".join(words)]
    for section in health.get("settings_pending") or ():
        lines.append(f"[{section}] in site.toml has changed, and is not yet in force.")
    return "\n".join(lines)


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return " and ".join(map(str, value))
    return str(value)


def door_text(door: "DoorEntry") -> str:
    status = door.status or {}
    words = [status["state"], status["bundle"]] if status.get("online") else ["unreachable"]
    if door.lockdown_state in _LOCKDOWN:
        words.append(_LOCKDOWN[door.lockdown_state])
    parts = [", ".join(words), door.settings.hours]
    if door.membership != "own":
        parts.append(confirmation_text(door))
    if door.confirmation.local_lockdown:
        parts.append(LOCAL_LOCKDOWN)
    return f"{door.name}: {'; '.join(parts)}"


def confirmation_text(door: "DoorEntry") -> str:
    confirmation = door.confirmation

    def when(unix_sec: float) -> str:
        return f"{door.hours.local_time(unix_sec):%Y-%m-%d %H:%M}"

    if not confirmation.waiting_for:
        text = "confirmed"
    elif door.membership in _WAITING_ON:
        text = _WAITING_ON[door.membership]
    else:
        text = f"waiting for changes to {', '.join(confirmation.waiting_for)}"
    if confirmation.since and door.membership == "joined":
        text += f" since {when(confirmation.since)}"

    if not (confirmation.may_admit and confirmation.lease_ends):
        return f"{text}, and admits nobody"
    if confirmation.waiting_for:
        return f"{text}, and may admit people as before until {when(confirmation.lease_ends)}"
    return f"{text}, with a lease until {when(confirmation.lease_ends)}"
