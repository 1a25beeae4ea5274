"""The hub's people, as pages that carry a door from its version to the newest."""

import json
from functools import lru_cache

from edge_runtime.base.layout import ACTIVE, MANIFEST
from edge_runtime.fleet.messages import PAGE_PEOPLE, Details, Page, Version
from edge_runtime.fleet.recovery import receipt
from edge_runtime.gallery.person import Record
from edge_runtime.gallery.site_store import SiteStore

START = Version()
_KEPT_PAGES = 32


class Feed:
    def __init__(self, store: SiteStore) -> None:
        self._store = store
        # Doors ask for the same pages. Any change empties this, so none outlives a revocation.
        self.page = lru_cache(_KEPT_PAGES)(self._page)
        self.head = START
        self.refresh()

    def refresh(self) -> None:
        manifest = json.loads((self._store.folder / ACTIVE / MANIFEST).read_bytes())
        query = "SELECT sequence, time FROM changes ORDER BY sequence DESC LIMIT 1"
        [(sequence, time)] = self._store.database.execute(query) or [(0, 0)]
        head = Version(sequence=sequence, time=time, space=manifest["embedding_space"])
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
        last, records = len(records) <= PAGE_PEOPLE, records[:PAGE_PEOPLE]
        version = base
        if records:
            version = Version(sequence=records[-1].sequence, time=records[-1].time, space=space)
        people = [
            (receipt(self._store.key, x.id, x.time, x.person is None), _details(x)) for x in records
        ]
        page = Page(base=base, version=version, last=last, people=people)
        return page.model_dump_json(exclude_defaults=True).encode(), version, last


def _details(record: Record) -> Details | None:
    if not (person := record.person):
        return None
    templates = [(each.colour, each.vector.tobytes()) for each in record.templates]
    return Details(
        name=person.name, enabled=person.enabled, profile=person.profile, templates=templates
    )
