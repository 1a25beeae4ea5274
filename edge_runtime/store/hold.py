"""A site that may have lost a revocation admits nobody until an operator has confirmed it."""

import time
from dataclasses import dataclass
from datetime import datetime

from edge_runtime.base.errors import NightgateError
from edge_runtime.store import audit
from edge_runtime.store.database import Database
from edge_runtime.store.seals import ACCESS_TABLES, ACCOUNT_TABLES, Cause

_WHAT_HAPPENED = {
    "restored": "This site was restored from a backup",
    "older_copy": "This site's database was replaced by an older copy",
    "altered": "This site's database was altered by another program",
}
_TABLE_NAMES = {"changes": "the audit log", "actions": "the audit log"}


@dataclass(frozen=True)
class Hold:
    cause: Cause
    since: float | None  # the Unix time of the backup or the copy

    @property
    def text(self) -> str:
        made = f" of {_with_age(self.since)}" if self.since else ""
        return (
            f"{_WHAT_HAPPENED[self.cause]}{made}. It may have lost a revocation or a lockdown, "
            "so it admits nobody until it is confirmed."
        )


def current(database: Database) -> Hold | None:
    """Read before every grant."""
    state = database.seals.state()
    if database.seals.altered(ACCESS_TABLES):
        return Hold("altered", None)
    return Hold(state.hold, state.hold_since) if state.hold else None


def after_restore(database: Database, backup_time: float) -> None:
    """Holds the site, and ends its logins: any of them may have been withdrawn since."""
    with database.transaction():
        state = database.seals.state()
        if state.hold != "altered":
            state.hold = "restored"
            state.hold_since = backup_time
        state.lost_commits = False
        database.seals.store(state)
        _end_logins(database)


def release(database: Database, author: str) -> None:
    """For a site that its doors have brought up to date. An altered one stays held."""
    with database.transaction():
        if (held := current(database)) and held.cause != "altered":
            _lift(database, author, "brought_up_to_date", held.cause, held.cause == "older_copy")


def confirm(database: Database, author: str) -> None:
    """An operator's word that the site is right as it stands. The audit log keeps the faults."""
    faults(database)  # slow on a large site, so done first; it is cached until the next commit
    with database.transaction():
        held, found = current(database), faults(database)
        if not (held or found):
            return
        # The digests show that something changed, but not what: any login may be an intruder's.
        old = held is not None and held.cause == "older_copy"
        end_logins = old or bool(database.seals.altered(ACCOUNT_TABLES))
        if found:
            database.seals.renew()
        state = database.seals.state()
        state.lost_commits = False
        database.seals.store(state)
        _lift(database, author, "site_confirmed", "; ".join(found) or "restored", end_logins)


def faults(database: Database) -> list[str]:
    """Checks every sealed table, and the checkpoint."""
    state = database.seals.state()
    names = dict.fromkeys(
        _TABLE_NAMES.get(table, f"the table {table}") for table in database.seals.altered()
    )
    found = [f"{name} was altered" for name in names]
    if state.hold == "altered":
        found = ["the database's seal was altered"]
    if state.lost_commits or state.hold == "older_copy":
        found.append("an older copy of the database was put back")
    return found


def verify(database: Database) -> None:
    if found := faults(database):
        raise NightgateError(
            f"The site was altered: {'; '.join(found)}. Restore a backup, or review the site and "
            "run `nightgate confirm`."
        )


def _lift(database: Database, author: str, kind: str, subject: str, end_logins: bool) -> None:
    state = database.seals.state()
    state.hold = None
    state.hold_since = None
    database.seals.store(state)
    if end_logins:
        _end_logins(database)
    audit.record(database, author, kind, subject)


def _end_logins(database: Database) -> None:
    database.execute("DELETE FROM tokens")
    database.execute("DELETE FROM screens")
    database.execute("UPDATE users SET password = NULL")


def _with_age(unix_sec: float) -> str:
    when = datetime.fromtimestamp(unix_sec).astimezone().strftime("%Y-%m-%d %H:%M %Z")
    age_sec = time.time() - unix_sec
    for unit, unit_sec in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if age_sec >= 2 * unit_sec:
            return f"{when}, {int(age_sec // unit_sec)} {unit} ago"
    return when
