"""All that a hub decides apart from people, sealed so that every door can keep a copy for it.

A hub that was restored gets its lockdowns, hours, calendar and list of doors back from these.
Doors can neither read nor forge them.
"""

import time
import zlib
from typing import Any, Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.message import Message
from edge_runtime.base.names import name_key
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import door_table, lockdown
from edge_runtime.store.door_settings import DoorReport, DoorSettings, Stamp
from edge_runtime.store.door_table import DoorRow
from edge_runtime.store.keys import Cipher

_LABEL = "hub state"


class DoorState(Message):
    name: str
    removed: bool
    settings: DoorSettings


class HubState(Message):
    format: Literal[1] = 1
    hours: dict[str, tuple[Stamp, Any]]  # of the hub's own door, by the fields of `Hours`
    lockdown: Stamp | None  # of that door, if it is on
    doors: dict[str, DoorState]


class _Dated(Message):
    time: float
    state: HubState


def read(store: SiteStore, doors: list[DoorRow]) -> HubState:
    stored = store.doors.hours.stored()
    hours = store.doors.hours.in_force(stored)
    return HubState(
        hours={key: (stored.stamp(key), value) for key, value in hours},
        lockdown=lockdown.stamp(store.database) if lockdown.is_on(store.database) else None,
        doors={
            door.id: DoorState(
                name=door.name, removed=door.membership == "removed", settings=door.settings
            )
            for door in doors
        },
    )


def seal(store: SiteStore, state: HubState) -> bytes:
    plain = _Dated(time=time.time(), state=state).model_dump_json().encode()
    return Cipher(store.key.derived(_LABEL)).seal(zlib.compress(plain), _LABEL)


def take_back(store: SiteStore, sealed: bytes) -> float:
    """Takes whatever in the copy is newer. Returns the copy's time if anything was, or else 0."""
    try:
        packed = Cipher(store.key.derived(_LABEL)).open(sealed, _LABEL)
    except NightgateError:  # the door has no copy, or that of another hub
        return 0
    copy = _Dated.model_validate_json(zlib.decompress(packed))
    taken = [_take_hours(store, copy.state), _take_lockdown(store, copy.state)]
    known = {door.id: door for door in door_table.rows(store.database)}
    for door_id, state in copy.state.doors.items():
        if door_id in known:
            taken.append(_take_door(store, known[door_id], state))
        else:
            add_lost_door(store, door_id, state)
            taken.append(True)
    return copy.time if any(taken) else 0


def add_lost_door(store: SiteStore, door_id: str, state: DoorState) -> None:
    """One that was added after the backup was made."""
    name = state.name
    if name_key(name) in (name_key(door.name) for door in store.doors.all()):
        name = f"{name} {door_id[:8]}"
    if state.removed:
        door_table.insert(store.database, door_id, state.name, "removed", state.settings)
    else:
        door_table.insert(store.database, door_id, name, "awaited", state.settings)
        door_table.set_report(store.database, door_id, DoorReport(lease_renewed=time.time()))
    store.events.begin(door_id)


def _take_hours(store: SiteStore, copy: HubState) -> bool:
    hours = store.doors.hours
    stored = hours.stored()
    newer = {key: x for key, x in copy.hours.items() if x[0].time > stored.stamp(key).time}
    for key, (stamp, value) in newer.items():
        hours.choose({key: value}, store.author, stamp)
    hours.tidy_file(*newer)
    return bool(newer)


def _take_lockdown(store: SiteStore, copy: HubState) -> bool:
    if not copy.lockdown or copy.lockdown.time <= lockdown.stamp(store.database).time:
        return False
    lockdown.switch(store.database, store.events, True, copy.lockdown)
    return True


def _take_door(store: SiteStore, door: DoorRow, copy: DoorState) -> bool:
    settings = door.settings.brought_up_to(copy.settings)
    newly_removed = copy.removed and door.membership != "removed"
    if settings != door.settings:
        door_table.set_settings(store.database, door.id, settings)
    if newly_removed:
        door_table.set_membership(store.database, door.id, "removed")
    return newly_removed or settings != door.settings
