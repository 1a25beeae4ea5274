"""Keeps what each door has confirmed in the hub's database, where every interface can read it."""

import time

from edge_runtime.fleet.messages import Up
from edge_runtime.store import door_table
from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import DoorReport, LocalLockdown, Mark

# A lease is noted as renewed this far ahead, so that a heartbeat seldom costs a write.
_LEASE_AHEAD_SEC = 60
_SAVE_EVERY_SEC = 0.05


class ReportBook:
    """Writes are gathered, so that the doors' answers to one change do not hold up the next."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[str, DoorReport] = {}
        self._saved_sec = 0.0

    def note_heard(self, door_id: str, heard: Up) -> None:
        report = self._report(door_id)
        people = Mark(sequence=heard.version.sequence, time=heard.version.time)
        if (people, heard.policy) != (report.people, report.policy):
            self._change(door_id, people=people, policy=heard.policy, since=time.time())
        if not heard.holds_lease and report.lease_renewed is not None:
            self._change(door_id, lease_renewed=None)
        elif heard.holds_lease and report.lease_renewed is None:
            self.note_renewed(door_id)
        if heard.demands != report.demands:
            self._change(door_id, demands=heard.demands)
        if heard.local_lockdown != report.local_lockdown and not self.lost_lockdown(door_id, heard):
            self._change(door_id, local_lockdown=heard.local_lockdown)

    def lost_lockdown(self, door_id: str, heard: Up) -> LocalLockdown | None:
        """One that was set at that door, and that a backup or a disk image has undone there."""
        known = self._report(door_id).local_lockdown
        return known if known.stands_against(heard.local_lockdown) else None

    def note_renewed(self, door_id: str) -> None:
        now = time.time()
        if (self._report(door_id).lease_renewed or 0) < now:
            self._change(door_id, lease_renewed=now + _LEASE_AHEAD_SEC)

    def note_stopped(self, door_id: str) -> None:
        if self._report(door_id) != DoorReport():
            self._unsaved[door_id] = DoorReport()

    def save(self, at_once: bool = False) -> None:
        due = at_once or time.monotonic() - self._saved_sec > _SAVE_EVERY_SEC
        if self._unsaved and due:
            with self._database.transaction():
                for door_id, report in self._unsaved.items():
                    door_table.set_report(self._database, door_id, report)
            self._unsaved.clear()
            self._saved_sec = time.monotonic()

    def _report(self, door_id: str) -> DoorReport:
        return self._unsaved.get(door_id) or door_table.report(self._database, door_id)

    def _change(self, door_id: str, **changes: object) -> None:
        self._unsaved[door_id] = self._report(door_id).model_copy(update=changes)
