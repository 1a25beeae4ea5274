"""A site's settings and state, as the questions that its own door asks of them."""

import time
from collections.abc import Iterable
from datetime import datetime

from edge_runtime.access.pace import Pace
from edge_runtime.access.policy import Policy
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.schedule import parse_window
from edge_runtime.store import lease, lockdown
from edge_runtime.store.hours import HoursStore


def own_policy(store: SiteStore, now: float | None) -> Policy:
    """That of the site's own door, from the database as it stands."""
    osdp = store.config.osdp
    return Policy(
        HoursStore(store.folder, store.database).in_force(),
        now,
        lockdown=lockdown.is_on(store.database),
        up_to_date=lease.up_to_date(store.database, now),
        panel=osdp if osdp.device else None,
    )


class Rules:
    def __init__(self, store: SiteStore, previous: "Rules | None" = None) -> None:
        """A reload passes the `previous` rules, whose cool-downs and slow-down then go on."""
        self.store = store
        self.config = store.config
        self.clock = store.clock
        self.database = store.database
        self._hours = HoursStore(store.folder, store.database)
        self._pace: Pace = previous._pace if previous else Pace(store.config.policy)
        # Loads the holidays now, and not while the first person waits.
        hours = self._hours.in_force()
        hours.why_closed(hours.local_time(time.time()).date())

    @property
    def pace(self) -> Pace:
        """Under the limits that site.toml gives now."""
        if config := self._hours.config():
            self._pace.limits = config.policy
        return self._pace

    def refusal(self, matched: Person, time_sec: float) -> Reason | None:
        """Call it in the event's transaction, so that no revocation can come between the two.

        The person is read again: they may have been changed since their face was matched.
        """
        person = self.store.people.get(matched.id)
        if person is None:
            return Reason.UNKNOWN
        if reason := own_policy(self.store, self.clock.now()).refusal(person):
            return reason
        return Reason.COOLDOWN if self.pace.cooling(person, time_sec) else None

    def local_time(self) -> datetime | None:
        """None if the clock cannot be trusted."""
        now = self.clock.now()
        return None if now is None else self._hours.in_force().local_time(now)

    def holds(self, windows: Iterable[str]) -> bool | None:
        """Whether one of these weekly windows holds now. None if the clock cannot be trusted."""
        local = self.local_time()
        return None if local is None else any(parse_window(x).holds(local) for x in windows)
