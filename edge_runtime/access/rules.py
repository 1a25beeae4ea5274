"""A site's settings and state, as the questions that its own door asks of them."""

import time
from collections.abc import Iterable

from edge_runtime.access.pace import Pace
from edge_runtime.access.policy import Policy
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.policy import Hours
from edge_runtime.settings.schedule import parse_window
from edge_runtime.store import lease, lockdown


def own_policy(store: SiteStore, now: float | None) -> Policy:
    """That of the site's own door, from the database as it stands."""
    osdp = store.config.osdp
    return Policy(
        store.doors.hours.in_force(),
        now,
        lockdown=lockdown.is_on(store.database),
        up_to_date=lease.up_to_date(store.database, now),
        panel=osdp if osdp.device else None,
    )


def any_holds(hours: Hours, now: float | None, texts: Iterable[str]) -> bool | None:
    """Whether one of these windows holds now, or None if that is in doubt.

    It is when the clock cannot be trusted, and for an ordinary window on a closed day: the
    window may be there to ask for more than usual, or for less.
    """
    if now is None:
        return None
    local = hours.local_time(now)
    windows = list(map(parse_window, texts))
    if any(window.holds(local, hours.why_closed) for window in windows):
        return True
    return None if any(window.holds(local) for window in windows) else False


class Rules:
    def __init__(self, store: SiteStore, previous: "Rules | None" = None) -> None:
        """A reload passes the `previous` rules, whose cool-downs and slow-down then go on."""
        self.store = store
        self.config = store.config
        self.clock = store.clock
        self.database = store.database
        self._hours = store.doors.hours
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

    def holds(self, texts: Iterable[str]) -> bool | None:
        return any_holds(self._hours.in_force(), self.clock.now(), texts)
