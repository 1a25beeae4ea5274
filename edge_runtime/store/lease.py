"""Whether a door may trust what it holds, and on what terms. Read before every grant."""

import time
from functools import cache
from pathlib import Path

from edge_runtime.settings.policy import PolicyConfig
from edge_runtime.store.database import Database
from edge_runtime.store.terms import Terms

MEMBER_FACT = "member"  # set at a door that has joined a hub
LOCKDOWN_FACT, TERMS_FACT, CONFIRMED_FACT = "lockdown", "hub terms", "hub confirmed"


def uptime_sec() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


def terms(database: Database) -> Terms | None:
    stored = database.fact(TERMS_FACT)
    return stored and Terms.model_validate(stored)


def policy_in_force(database: Database, own: PolicyConfig) -> PolicyConfig:
    return given.policy(own) if (given := terms(database)) else own


def locked_down(database: Database) -> bool:
    """At the door itself, or by its hub. Neither can lift the other's."""
    given = terms(database)
    return bool(database.fact(LOCKDOWN_FACT) or (given and given.settings.lockdown))


def confirm(database: Database, asked_sec: float) -> None:
    """Notes that this door held all that the hub did, at that uptime."""
    when = time.time() - (uptime_sec() - asked_sec)
    database.set_fact(CONFIRMED_FACT, {"boot": _boot(), "uptime": asked_sec, "time": when})


def up_to_date(database: Database, now: float | None) -> bool:
    """`now` is Unix time, or None if the clock cannot be trusted."""
    if not database.fact(MEMBER_FACT):
        return not awaited_doors(database)
    given, confirmed = terms(database), database.fact(CONFIRMED_FACT)
    if not (given and confirmed):
        return False
    if confirmed["boot"] == _boot():
        age_sec = uptime_sec() - confirmed["uptime"]
    elif now is None:
        return False
    else:
        age_sec = now - confirmed["time"]
    return 0 <= age_sec <= 3600 * given.max_offline_hours


def awaited_doors(database: Database) -> bool:
    """At a hub that was restored: whether a door may know of a revocation that it does not."""
    return bool(database.execute("SELECT 1 FROM doors WHERE standing = 'awaited' LIMIT 1"))
