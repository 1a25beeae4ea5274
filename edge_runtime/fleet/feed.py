"""The hub's people, as pages that carry a door from its version to the newest."""

import json
from functools import lru_cache

from edge_runtime.base.layout import ACTIVE, MANIFEST
from edge_runtime.fleet.messages import PAGE_PEOPLE, Details, Page, Receipt, Version
from edge_runtime.fleet.recovery import receipt
from edge_runtime.gallery.person import Record
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store.door_status import last_change

START = Version()
_KEPT_PAGES = 32


class Feed:
    def __init__(self, store: SiteStore) -> None:
        self._store = store
        # Doors ask for the same pages. Any change empties this, so none outlives a revocation.
        self.page = lru_cache(_KEPT_PAGES)(self._page)
        self.head = START

    def refresh(self) -> None:
        """If it raises, `head` and the pages may be out of date, and must not be served."""
        manifest = json.loads((self._store.folder / ACTIVE / MANIFEST).read_bytes())
        last = last_change(self._store.database)
        head = Version(sequence=last.sequence, time=last.time, space=manifest["embedding_space"])
        if head != self.head:
            self.page.cache_clear()
            self.head = head

    def knows(self, version: Version) -> bool:
        """Whether a door at this version has had nothing but what this database still holds."""
        query = "SELECT 1 FROM changes WHERE sequence = ? AND time = ?"
        found = self._store.database.execute(query, (version.sequence, version.time))
        return not version.sequence or bool(found and version.space == self.head.space)

    def _page(self, base: Version) -> tuple[bytes, Version, bool]:
        """Its JSON, the version that it leads to, and whether that is the newest."""
        space = self.head.space
        records = self._store.people.since(base.sequence, space, PAGE_PEOPLE + 1)
        last = len(records) <= PAGE_PEOPLE
        records = records[:PAGE_PEOPLE]
        version = base
        if records:
            version = Version(sequence=records[-1].sequence, time=records[-1].time, space=space)
        people = [(self._receipt(record), _details(record)) for record in records]
        page = Page(base=base, version=version, last=last, people=people)
        return page.model_dump_json(exclude_defaults=True).encode(), version, last

    def _receipt(self, record: Record) -> Receipt:
        # Not of a template that was worked out since: losing that should disable nobody.
        return receipt(self._store.key, record.id, record.decided, record.person is None)


def _details(record: Record) -> Details | None:
    if not (person := record.person):
        return None
    return Details(
        name=person.name,
        enabled=person.enabled,
        profile=person.profile,
        templates=[(each.colour, each.vector.tobytes()) for each in record.templates],
        night=None if record.night is None else record.night.astype("<f4").tobytes(),
        pin_hash=record.pin_hash,
        look_alikes=person.look_alikes,
    )
