"""What a hub stores of a door's message: its events, and whatever a restore has lost here."""

import hmac
from contextlib import suppress

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import tidy_name
from edge_runtime.fleet import hub_state, recovery
from edge_runtime.fleet.hub_state import DoorState
from edge_runtime.fleet.messages import Events, Up
from edge_runtime.fleet.sealing import HubSeal, proof_of
from edge_runtime.gallery.learning.views import DoorViews
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit, door_table
from edge_runtime.store.door_settings import DoorReport, DoorSettings, Stamp
from edge_runtime.store.door_table import DoorRow

_NOBODY = DoorSettings(schedules={}, hours_set=Stamp(), lockdown=False, lockdown_set=Stamp())


class Intake:
    def __init__(self, store: SiteStore, seal: HubSeal) -> None:
        self._store = store
        self._database = store.database
        self._seal = seal

    def take(self, door_id: str, heard: Up) -> bool:
        """Returns whether it may have changed what the hub tells its doors."""
        door = door_table.row(self._database, door_id)
        if door and door.membership == "removed":
            return False
        recovers = not door or _may_know_more(door, heard)
        if recovers:
            self._recover(door_id, heard)
        elif door and heard.events and heard.events.after == door.last_event:
            self._take_events(door_id, heard.events, self._former_ids(door_id, heard))
        if door and door.membership == "joined":
            self._take_views(door, heard)
        return recovers

    def _recover(self, door_id: str, heard: Up) -> None:
        store = self._store.acting_for(f"recovery from {tidy_name(heard.name)}")
        lost = recovery.lost_changes(store, heard.receipts or [])
        with self._database.transaction():
            recovery.revoke(store, lost)
            lost_times = [each.time for each in lost]
            lost_times.append(hub_state.take_back(store, heard.hub_state or b""))
            lost_times.append(self._take_settings(store, door_id, heard))
            recovery.await_doors_if_behind(store, max(lost_times))
            self._retire_former_ids(store, door_id, heard)
            if heard.receipts is not None:
                self._note_reported(door_id)

    def _take_settings(self, store: SiteStore, door_id: str, heard: Up) -> float:
        """Returns a time at which the hub knew this door, if it knows it no longer, or else 0."""
        held = heard.policy.settings if heard.policy else _NOBODY
        door = door_table.row(self._database, door_id)
        if door is None:
            state = DoorState(name=tidy_name(heard.name), removed=False, settings=held)
            hub_state.add_lost_door(store, door_id, state)
            return held.hours_set.time
        settings = door.settings.brought_up_to(held)
        if settings != door.settings:
            door_table.set_settings(self._database, door_id, settings)
        return 0

    def _retire_former_ids(self, store: SiteStore, door_id: str, heard: Up) -> None:
        """A door that has joined again will never report under its old id."""
        for former_id in self._former_ids(door_id, heard):
            former = door_table.row(self._database, former_id)
            if former is None:
                state = DoorState(name=tidy_name(heard.name), removed=True, settings=_NOBODY)
                hub_state.add_lost_door(store, former_id, state)
            elif former.membership != "removed":
                door_table.set_membership(self._database, former_id, "removed")
                audit.record(self._database, store.author, "door_removed", former.name)
            door_table.set_report(self._database, former_id, DoorReport())

    def _note_reported(self, door_id: str) -> None:
        door = door_table.row(self._database, door_id)
        if door and door.membership == "awaited":
            door_table.set_membership(self._database, door_id, "unapproved")
        elif door and door.membership == "new":
            door_table.set_membership(self._database, door_id, "joined")

    def _take_events(self, door_id: str, events: Events, former_ids: list[str]) -> None:
        entries = [
            (time, decision, reason.value, person_id, details)
            for time, decision, reason, person_id, details in events.entries
        ]
        with self._database.transaction():
            self._store.events.receive(door_id, entries, former_ids)
            door_table.set_last_event(self._database, door_id, events.through)

    def _take_views(self, door: DoorRow, heard: Up) -> None:
        for view in heard.views:
            with suppress(NightgateError):  # a view is never worth a door's answer
                DoorViews(self._store.acting_for(door.name).people).keep(view)

    def _former_ids(self, door_id: str, heard: Up) -> list[str]:
        return [
            former_id
            for former_id, proof in heard.former_ids.items()
            if former_id != door_id
            and hmac.compare_digest(proof, proof_of(self._seal.secret_of(former_id)))
        ]


def _may_know_more(door: DoorRow, heard: Up) -> bool:
    if heard.receipts is not None or heard.hub_state is not None:
        return True
    held = heard.policy.settings if heard.policy else _NOBODY
    return door.settings.brought_up_to(held) != door.settings
