"""Keeps a restored backup from undoing a revocation. The doors remember what the hub has lost."""

import hmac
import time

from edge_runtime.fleet.messages import Receipt
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit, door_table, lease
from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import DoorReport
from edge_runtime.store.keys import MasterKey

_TAG_BYTES = 16
_AWAITED_FACT = "doors awaited"  # when the hub last began to wait for its doors


def after_restore(store: SiteStore) -> None:
    """A member waits for its hub, and a hub for its doors."""
    database = store.database
    with database.transaction():
        lease.end(database)
        await_doors(database, time.time())
        audit.record(database, store.author, "restored", "the site")


def await_doors(database: Database, now: float) -> None:
    """Until each has reported and been approved, it gets no people."""
    for door in door_table.rows(database):
        if door.membership != "removed":
            door_table.set_membership(database, door.id, "awaited")
            door_table.set_report(database, door.id, DoorReport(lease_renewed=now))
    database.set_fact(_AWAITED_FACT, now)


def await_doors_if_behind(store: SiteStore, lost_time: float) -> None:
    """A door has shown a change that the hub made at `lost_time` and does not hold.

    If no restore since then explains that, an older image of the hub's disk was put back.
    """
    if not lost_time:
        return
    [(restored,)] = store.database.execute("SELECT max(time) FROM actions WHERE kind = 'restored'")
    if lost_time > max(restored or 0, store.database.fact(_AWAITED_FACT) or 0):
        await_doors(store.database, max(time.time(), lost_time))
        audit.record(store.database, store.author, "found_behind", "the site")


def receipt(master: MasterKey, person_id: str, time: float, deleted: bool) -> Receipt:
    """A door cannot make one up, so a stolen door cannot have the hub disable or delete people."""
    tag = master.derived(f"receipt {person_id} {time!r} {deleted}")[:_TAG_BYTES]
    return Receipt(person_id=person_id, time=time, deleted=deleted, tag=tag)


def lost_changes(store: SiteStore, receipts: list[Receipt]) -> list[Receipt]:
    """The true receipts of changes that are not in this database. It takes no write lock."""
    known = "SELECT 1 FROM changes WHERE person = ? AND time = ?"
    lost = []
    for each in receipts:
        if not store.database.execute(known, (each.person_id, each.time)):
            true = receipt(store.key, each.person_id, each.time, each.deleted)
            if hmac.compare_digest(each.tag, true.tag):
                lost.append(each)
    return lost


def revoke(store: SiteStore, lost: list[Receipt]) -> None:
    """Deletes or disables them. What the change was is lost, and it may have narrowed access."""
    for each in lost:
        if store.people.get(each.person_id):
            # Under the lost change's own time, so that the next door's report finds it known.
            store.people.revoke(each.person_id, each.deleted, each.time)
