"""What an operator does to a fleet at its hub: name the broker, and add or remove doors."""

import time
import uuid
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import name_key, tidy_name
from edge_runtime.fleet.broker import BROKER_FACT, BrokerCredentials, write_broker
from edge_runtime.fleet.membership import Credential
from edge_runtime.fleet.sealing import HubSeal
from edge_runtime.gallery.site_store import SiteStore, current_user
from edge_runtime.store import audit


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
        settings = doors[0].settings.model_copy(update={"changed": time.time()})
        store.database.execute(
            "INSERT INTO doors (id, name, settings, standing) VALUES (?, ?, ?, 'new')",
            (door, name, settings.model_dump_json()),
        )
        store.events.begin(door)
        audit.record(store.database, store.author, "door_added", name)
    seal = HubSeal(store.key)
    secret = seal.secret_of(door)
    return Credential(door=door, name=name, broker=broker, secret=secret, hub=seal.public)


def remove_door(store: SiteStore, name_or_id: str) -> None:
    """The door erases its people when it next hears from the hub, and gets nothing more."""
    with store.database.transaction():
        door = store.doors.find(name_or_id)
        if door.standing == "own":
            raise NightgateError("A site cannot remove its own door.")
        store.database.execute("UPDATE doors SET standing = 'removed' WHERE id = ?", (door.id,))
        audit.record(store.database, store.author, "door_removed", door.name)
