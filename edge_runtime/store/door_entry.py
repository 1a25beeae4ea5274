"""One door, as the console, the API and the commands show it."""

import hashlib
import json
from dataclasses import dataclass, field

from edge_runtime.settings.policy import Hours, Schedules, describe
from edge_runtime.settings.schedule import parse_window
from edge_runtime.store.door_settings import DoorSettings
from edge_runtime.store.door_status import (
    Awaiting,
    Confirmation,
    LockdownState,
    Status,
    lockdown_state,
)
from edge_runtime.store.door_table import Membership


@dataclass(frozen=True)
class DoorSummary:
    """`schedules` and `lockdown` are what was asked of the door. Times are Unix seconds."""

    id: str
    name: str
    membership: Membership
    standing: Membership  # the same, under the name that the API was released with
    schedules: Schedules
    hours_revision: str
    lockdown: bool
    lockdown_state: LockdownState
    confirmed: bool
    waiting_for: tuple[Awaiting, ...]
    since: float | None
    lease_ends: float | None
    notices: tuple[str, ...]
    status: Status | None


@dataclass(frozen=True)
class DoorEntry:
    id: str
    name: str
    membership: Membership
    settings: DoorSettings
    hours: Hours  # its schedules, with the site's time zone and closed days
    confirmation: Confirmation = field(default_factory=Confirmation)
    notices: tuple[str, ...] = ()
    status: Status | None = None  # None if it is not running, or nothing has been heard from it

    @property
    def hours_revision(self) -> str:
        return revision_of(self.hours.schedules, self.hours.time_zone)

    @property
    def holiday_hours(self) -> str:
        """Who may enter on a closed day, in words."""
        by_group = {
            group: tuple(text for text in windows if parse_window(text).holiday)
            for group, windows in self.settings.schedules.items()
        }
        return describe({group: windows for group, windows in by_group.items() if windows})

    @property
    def lockdown_state(self) -> LockdownState:
        return lockdown_state(self.settings.lockdown, self.confirmation, self.status)

    def summary(self) -> DoorSummary:
        return DoorSummary(
            id=self.id,
            name=self.name,
            membership=self.membership,
            standing=self.membership,
            schedules=self.settings.schedules,
            hours_revision=self.hours_revision,
            lockdown=self.settings.lockdown,
            lockdown_state=self.lockdown_state,
            confirmed=not self.confirmation.waiting_for,
            waiting_for=self.confirmation.waiting_for,
            since=self.confirmation.since,
            lease_ends=self.confirmation.lease_ends,
            notices=self.notices,
            status=self.status,
        )


def revision_of(*values: object) -> str:
    """A form sends back the one that it was filled from, which shows whether it is stale."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
