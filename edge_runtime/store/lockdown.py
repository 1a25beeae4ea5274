"""The lockdown of a site's own door. It needs only the database."""

from edge_runtime.base.reasons import Reason
from edge_runtime.store import lease
from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import LocalLockdown, Stamp
from edge_runtime.store.events import EventLog

_FACT = "lockdown"
_STAMP_FACT = "lockdown set"


def is_on(database: Database) -> bool:
    """At the door itself, or by its hub. Neither can lift the other's."""
    return bool(database.fact(_FACT)) or by_hub(database)


def by_hub(database: Database) -> bool:
    policy = lease.hub_policy(database)
    return bool(policy and policy.settings.lockdown)


def stamp(database: Database) -> Stamp:
    return Stamp.model_validate(database.fact(_STAMP_FACT) or {})


def local(database: Database) -> LocalLockdown:
    return LocalLockdown(on=bool(database.fact(_FACT)), stamp=stamp(database))


def switch(database: Database, events: EventLog, on: bool, new_stamp: Stamp) -> None:
    with database.transaction():
        database.set_fact(_FACT, on)
        database.set_fact(_STAMP_FACT, new_stamp.model_dump())
        log(events, on, new_stamp.author)


def log(events: EventLog, on: bool, author: str) -> None:
    events.append("lockdown" if on else "reopen", Reason.OPERATOR.value, None, {"author": author})
