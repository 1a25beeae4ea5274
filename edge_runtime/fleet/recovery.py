"""Keeps a restored backup from undoing a revocation. The doors remember what the hub has lost."""

import hmac

from edge_runtime.fleet.messages import Receipt
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit
from edge_runtime.store.keys import MasterKey
from edge_runtime.store.lease import CONFIRMED_FACT

_TAG_BYTES = 16


def after_restore(store: SiteStore) -> None:
    """Any of these may have been withdrawn since the backup."""
    with (database := store.database).transaction():
        database.set_fact(CONFIRMED_FACT, None)
        database.execute("UPDATE doors SET standing = 'awaited' WHERE standing != 'removed'")
        database.execute("DELETE FROM tokens")
        database.execute("UPDATE users SET password = NULL")
        audit.record(database, store.people.author, "restored", "the site")


def receipt(master: MasterKey, person_id: str, time: float, deleted: bool) -> Receipt:
    """A door cannot make one up, so a stolen door cannot have the hub disable or delete people."""
    tag = master.derived(f"receipt {person_id} {time!r} {deleted}")[:_TAG_BYTES]
    return Receipt(person_id=person_id, time=time, deleted=deleted, tag=tag)


def recover(store: SiteStore, receipts: list[Receipt]) -> None:
    """Deletes or disables whoever had a change that is not in this database.

    What the change was is lost, and it may have narrowed their access.
    """
    database, people = store.database, store.people
    known = "SELECT 1 FROM changes WHERE person = ? AND time = ?"
    with database.transaction():
        for each in receipts:
            true = receipt(store.key, each.person_id, each.time, each.deleted)
            if database.execute(known, (each.person_id, each.time)):
                continue
            if hmac.compare_digest(each.tag, true.tag) and people.get(each.person_id):
                change = "DELETE FROM people" if each.deleted else "UPDATE people SET enabled = 0"
                database.execute(f"{change} WHERE id = ?", (each.person_id,))
                # Under the lost change's own time, so that the next door's report finds it known.
                kind = "deleted" if each.deleted else "disabled"
                people.note_change(each.person_id, kind, each.time)
