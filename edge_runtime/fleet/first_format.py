"""Format 1 of the messages, as far as it takes to stop a door that has not been upgraded.

Such a door would read a visitor's hours, a closed day or a PIN as no limit at all. So it gets no
person and no hours, and its lease is not renewed.
"""

from typing import Any, Literal

from edge_runtime.base.message import Message
from edge_runtime.fleet.messages import Health, Version
from edge_runtime.store.door_settings import DoorSettings, HubPolicy, Mark

# Older than any that a door holds, so it keeps its own. With none at all, it would take itself
# for removed, and erase its receipts.
_IGNORED_TERMS = {
    "settings": {"schedules": {}, "lockdown": True, "changed": -1},
    "time_zone": "",
    "max_offline_hours": 0,
}


class FirstUp(Message):
    format: Literal[1]
    nonce: bytes
    version: Version
    settings: dict[str, Any] | None
    health: Health
    unsent_events: int

    def holds(self, policy: HubPolicy) -> bool:
        """Whether the door is on the hours and the lockdown that the hub now asks of it."""
        if not self.settings or policy.calendar_time or policy.holidays or policy.closed_days:
            return False
        held = DoorSettings.model_validate(self.settings)
        return (
            held == policy.settings and held.schedules.keys() == self.settings["schedules"].keys()
        )


class FirstDown(Message):
    format: Literal[1] = 1
    nonce: bytes
    count: int
    session: bytes = b""
    terms: dict[str, Any] | None
    stored: Mark
    order: Literal["forget"] | None = None


def stop(heard: FirstUp, count: int, stored: Mark) -> FirstDown:
    """The door erases its people, and keeps its receipts and events for after its upgrade."""
    terms = _IGNORED_TERMS
    return FirstDown(nonce=heard.nonce, count=count, terms=terms, stored=stored, order="forget")


def remove(heard: FirstUp, count: int) -> FirstDown:
    return FirstDown(nonce=heard.nonce, count=count, terms=None, stored=Mark())
