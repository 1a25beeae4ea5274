"""What a hub last read from its site, and so what it has for each door."""

import time
from datetime import date

from edge_runtime.fleet import hub_state, recovery
from edge_runtime.fleet.feed import Feed
from edge_runtime.fleet.hub_state import HubState
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.calendar import public_holidays
from edge_runtime.settings.policy import Hours
from edge_runtime.store import door_table, hold
from edge_runtime.store.door_settings import HubPolicy
from edge_runtime.store.door_table import DoorRow


class HubView:
    def __init__(self, store: SiteStore) -> None:
        self.feed = Feed(store)
        self.doors: dict[str, DoorRow] = {}
        self.policies: dict[str, HubPolicy] = {}
        self.sealed_state = b""
        self.people_read = False  # whether `feed` holds what the database does
        self.last_change_time = 0.0
        self._store = store
        self._state: HubState | None = None
        self._recovering = True
        self._seen: tuple[int, int] | None = None

    def refresh(self, own_write: bool = False) -> None:
        """Quick when nothing has changed. After a failure, the next call reads everything."""
        # That number moves when another connection commits. The files are read once a second.
        [(data_version,)] = self._store.database.execute("PRAGMA data_version")
        seen = data_version, int(time.monotonic())
        if seen == self._seen and not own_write:
            return
        self._seen = None
        self.policies = {}  # an old one might lift a lockdown
        try:
            self._read_doors()
            self.feed.refresh()
        except Exception:
            self.people_read = False
            raise
        self.people_read = True
        self._seen = seen

    def may_serve(self, door: DoorRow) -> bool:
        """Whether this door may be given people, which also renews its lease."""
        return self.people_read and door.membership == "joined" and not self._recovering

    def _read_doors(self) -> None:
        database = self._store.database
        [(newest,)] = database.execute("SELECT max(time) FROM changes")
        self.last_change_time = newest or 0
        held = hold.current(database)
        if held and held.cause == "older_copy" and held.since:
            with database.transaction():
                recovery.await_doors_if_behind(self._store, held.since)
        rows = door_table.rows(database)
        self.doors = {door.id: door for door in rows}
        self._recovering = bool(held) or door_table.any_awaited(database)

        stored = self._store.doors.hours.stored()
        hours = self._store.doors.hours.in_force(stored)
        public_days = _public_days(hours)
        self.policies = {
            door.id: HubPolicy.model_construct(
                settings=door.settings,
                calendar_time=stored.calendar_time,
                max_offline_hours=stored.max_offline_hours,
                time_zone=hours.time_zone,
                holidays=hours.holidays,
                closed_days=hours.closed_days,
                public_days=public_days,
            )
            for door in rows
        }
        state = hub_state.read(self._store, rows)
        if state != self._state:
            self.sealed_state = hub_state.seal(self._store, state)
            self._state = state


def _public_days(hours: Hours) -> tuple[str, ...]:
    this_year = date.today().year
    days: set[date] = set()
    for code in hours.holidays:
        for year in (this_year, this_year + 1):
            days.update(public_holidays(code, year) or ())
    return tuple(map(str, sorted(days)))
