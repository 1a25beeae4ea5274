"""A member door's copy of its hub's people."""

from contextlib import suppress

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.fleet.messages import Page, Receipt, Version
from edge_runtime.gallery.person import Person, Record, Template
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store.lease import CONFIRMED_FACT, TERMS_FACT

_VERSION_FACT = "hub version"


class Replica:
    def __init__(self, store: SiteStore) -> None:
        self._database, self._people = store.database, store.acting_for("the hub").people

    @property
    def version(self) -> Version:
        return Version(**self._database.fact(_VERSION_FACT) or {})

    def apply(self, page: Page) -> None:
        """The caller has checked that the page starts at this version."""
        with self._database.transaction():
            for receipt, details in page.people:
                person, templates = None, []
                if details:
                    templates = [Template(np.frombuffer(x, "<f4"), c) for c, x in details.templates]
                    fields = details.name, details.enabled, len(templates), details.profile
                    person = Person(receipt.person_id, *fields)
                record = Record(receipt.person_id, 0, receipt.time, person, templates)
                self._people.copy_in(record, page.version.space)
                row = receipt.person_id, receipt.time, receipt.deleted, receipt.tag
                self._database.execute("REPLACE INTO receipts VALUES (?, ?, ?, ?)", row)
            self._database.set_fact(_VERSION_FACT, page.version.model_dump())
            if not page.last:  # what is still to come may be a revocation
                self._database.set_fact(CONFIRMED_FACT, None)

    def forget(self, removed: bool) -> None:
        """Erases everyone. Receipts stay unless the door has left its hub."""
        with self._database.transaction():
            for (person_id,) in self._database.execute("SELECT id FROM people"):
                self._people.copy_in(Record(person_id, 0, 0, None, []), "")
            for fact in (_VERSION_FACT, CONFIRMED_FACT, *[TERMS_FACT] * removed):
                self._database.set_fact(fact, None)
            if removed:
                self._database.execute("DELETE FROM receipts")

    def wipe_journal(self) -> None:
        with suppress(NightgateError):  # a reader holds it; the next checkpoint overwrites it
            self._database.wipe_journal()

    def receipts(self) -> list[Receipt]:
        rows = self._database.execute("SELECT * FROM receipts")
        return [Receipt(**dict(zip(Receipt.model_fields, row, strict=True))) for row in rows]
