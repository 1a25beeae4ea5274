"""What an operator does at a hub: name the broker; add, approve or remove doors."""

import uuid
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import name_key, tidy_name
from edge_runtime.fleet.broker import BROKER_FACT, BrokerCredentials, write_broker
from edge_runtime.fleet.membership import Credential
from edge_runtime.fleet.sealing import HubSeal
from edge_runtime.gallery.site_store import SiteStore, current_user
from edge_runtime.store import audit, door_table, hold
from edge_runtime.store.door_settings import Stamp


def set_broker(store: SiteStore, host: str, port: int, folder: Path) -> None:
    store.doors.require_hub()
    write_broker(folder, store.key, host, port, current_user())
    with store.database.transaction():
        store.database.set_fact(BROKER_FACT, {"host": host, "port": port})
        audit.record(store.database, store.author, "broker_set", f"{host}:{port}")


def add_door(store: SiteStore, name: str) -> Credential:
    """The new door starts with the hours and the lockdown of the site's own."""
    store.doors.require_hub()
    name = tidy_name(name)
    door = str(uuid.uuid4())
    broker = BrokerCredentials.issue(store.database, store.key, door)
    if not store.doors.time_zone:
        raise NightgateError("Set policy.time_zone first, so that every door keeps one time.")
    with store.database.transaction():
        doors = store.doors.all()
        if name_key(name) in (name_key(each.name) for each in doors):
            raise NightgateError(f"There is a door called {name} already.")
        own = doors[0].settings
        # No lockdown has been lifted at this door, so one that it holds from before stands.
        stamps = {
            "hours_set": Stamp().next(store.author),
            "lockdown_set": own.lockdown_set if own.lockdown else Stamp(),
        }
        door_table.insert(store.database, door, name, "new", own.model_copy(update=stamps))
        store.events.begin(door)
        audit.record(store.database, store.author, "door_added", name)
    seal = HubSeal(store.key)
    secret = seal.secret_of(door)
    return Credential(door=door, name=name, broker=broker, secret=secret, hub=seal.public)


def approve_door(store: SiteStore, name_or_id: str) -> None:
    """After a restore: an operator's word that the door was not removed since the backup.

    It also confirms the restored site, so whoever asks must have been shown the backup's age.
    """
    with store.database.transaction():
        door = store.doors.find(name_or_id)
        if door.membership == "awaited":
            raise NightgateError(
                f"{door.name} has not reported since the restore. Start it and `nightgate serve`, "
                "or remove it if it is gone."
            )
        if door.membership != "unapproved":
            raise NightgateError(f"{door.name} is not waiting for approval.")
        door_table.set_membership(store.database, door.id, "joined")
        audit.record(store.database, store.author, "door_approved", door.name)
        hold.release(store.database, store.author)  # doors that are awaited still hold the site


def remove_door(store: SiteStore, name_or_id: str) -> None:
    """The door erases its people and its credential when it next hears from the hub."""
    with store.database.transaction():
        door = store.doors.find(name_or_id)
        if door.membership == "own":
            raise NightgateError("A site cannot remove its own door.")
        door_table.set_membership(store.database, door.id, "removed")
        audit.record(store.database, store.author, "door_removed", door.name)
