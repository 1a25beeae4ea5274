"""A member door's copy of what its hub holds."""

import numpy as np

from edge_runtime.fleet.messages import Details, Page, Receipt, Version
from edge_runtime.gallery.person import Person, Record, Template
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import lease, lockdown
from edge_runtime.store.door_settings import HubPolicy, LocalLockdown

_VERSION_FACT = "hub version"
_HUB_STATE_FACT = "hub state"


class Replica:
    def __init__(self, store: SiteStore) -> None:
        self._database = store.database
        self._events = store.events
        self._people = store.acting_for("the hub").people

    @property
    def version(self) -> Version:
        return Version(**self._database.fact(_VERSION_FACT) or {})

    @property
    def hub_state(self) -> bytes:
        return bytes.fromhex(self._database.fact(_HUB_STATE_FACT) or "")

    def keep_hub_state(self, sealed: bytes) -> None:
        self._database.set_fact(_HUB_STATE_FACT, sealed.hex())

    def set_policy(self, policy: HubPolicy) -> None:
        """A lockdown is logged here, so that the log shows when it took effect at this door."""
        settings = policy.settings
        with self._database.transaction():
            if settings.lockdown != lockdown.by_hub(self._database):
                lockdown.log(self._events, settings.lockdown, settings.lockdown_set.author)
            self._database.set_fact(lease.POLICY_FACT, policy.model_dump())

    def take_back_lockdown(self, lost: LocalLockdown) -> None:
        """Unless someone has lifted it at this door since."""
        with self._database.transaction():
            if lost.stands_against(lockdown.local(self._database)):
                lockdown.switch(self._database, self._events, True, lost.stamp)

    def apply(self, page: Page) -> None:
        """The caller has checked that the page starts at this version."""
        with self._database.transaction():
            for receipt, details in page.people:
                self._people.copy_in(_record(receipt, details), page.version.space)
                row = receipt.person_id, receipt.time, receipt.deleted, receipt.tag
                self._database.execute("REPLACE INTO receipts VALUES (?, ?, ?, ?)", row)
            self._database.set_fact(_VERSION_FACT, page.version.model_dump())
            if not page.last:  # what is still to come may be a revocation
                lease.end(self._database)

    def forget_people(self) -> None:
        """The receipts stay. They hold ids alone, and a restored hub may need them."""
        with self._database.transaction():
            for (person_id,) in self._database.execute("SELECT id FROM people"):
                self._people.copy_in(Record(person_id, 0, 0, None, []), "")
            self._database.set_fact(_VERSION_FACT, None)
            lease.end(self._database)

    def receipts(self) -> list[Receipt]:
        rows = self._database.execute("SELECT person, time, deleted, tag FROM receipts")
        return [
            Receipt(person_id=person_id, time=time, deleted=deleted, tag=tag)
            for person_id, time, deleted, tag in rows
        ]


def _record(receipt: Receipt, details: Details | None) -> Record:
    if details is None:
        return Record(receipt.person_id, 0, receipt.time, None, [])
    templates = [Template(np.frombuffer(x, "<f4"), colour) for colour, x in details.templates]
    person = Person(
        id=receipt.person_id,
        name=details.name,
        enabled=details.enabled,
        photos=len(templates),
        profile=details.profile,
        has_pin=details.pin_hash is not None,
        look_alikes=details.look_alikes,
    )
    night = np.frombuffer(details.night, "<f4") if details.night else None
    return Record(person.id, 0, receipt.time, person, templates, details.pin_hash, night)
