"""One encrypted picture of each attempt, on a site that has chosen to keep them."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from edge_runtime.base.errors import NotFound
from edge_runtime.base.picture import Picture
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit
from edge_runtime.store.keys import Cipher

_LONGEST_SIDE = 640
_JPEG_QUALITY = 80


@dataclass(frozen=True)
class Snapshot:
    id: int  # its event's
    time: float


class Snapshots:
    """`SiteStore.tend` removes the old ones. Deleting a person removes theirs (triggers.py)."""

    def __init__(self, store: SiteStore) -> None:
        self._store = store
        self._database = store.database

    def keep(self, sequence: int, person_id: str | None, picture: Picture) -> None:
        """For this door's event of that number, if the settings ask for it."""
        storage = self._store.config.storage
        if storage.snapshots == "off" or (person_id is None and storage.snapshots == "enrolled"):
            return
        jpeg = _jpeg(picture)
        with self._database.transaction():
            if person_id and self._store.people.get(person_id) is None:
                return  # deleted since the attempt
            query = "SELECT id, time FROM events WHERE door = ? AND sequence = ?"
            for event_id, time in self._database.execute(query, (self._store.id, sequence)):
                sealed = self._cipher(person_id).seal(jpeg, f"snapshot {event_id}")
                row = event_id, time, person_id, len(sealed), sealed
                self._database.execute("REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?)", row)
            self._trim(storage.snapshot_megabytes * 1_000_000)

    def kept(self, event_ids: Iterable[int]) -> set[int]:
        """Those of these events that have a picture."""
        query = "SELECT 1 FROM snapshots WHERE event = ?"
        return {each for each in event_ids if self._database.execute(query, (each,))}

    def of_person(self, person_id: str) -> list[Snapshot]:
        query = "SELECT event, time FROM snapshots WHERE person = ? ORDER BY event"
        return [Snapshot(*row) for row in self._database.execute(query, (person_id,))]

    def look(self, event_id: int) -> bytes:
        """The JPEG. It is given only once the audit log says who looked."""
        self._store.expire_snapshots()  # no door may be running to do it
        with self._database.transaction():
            query = "SELECT person, sealed_jpeg FROM snapshots WHERE event = ?"
            rows = self._database.execute(query, (event_id,))
            if not rows:
                raise NotFound("That event has no picture.")
            [(person_id, sealed)] = rows
            subject = f"event {event_id}"
            author = self._store.author
            audit.record(self._database, author, "snapshot_viewed", subject, person_id=person_id)
            return self._cipher(person_id).open(sealed, f"snapshot {event_id}")

    def _cipher(self, person_id: str | None) -> Cipher:
        if person_id:
            return self._store.people.cipher(person_id)
        return Cipher(self._store.key.derived("snapshots"))

    def _trim(self, budget_bytes: int) -> None:
        [(used_bytes,)] = self._database.execute("SELECT total(bytes) FROM snapshots")
        while used_bytes > budget_bytes:
            query = "SELECT event, bytes FROM snapshots ORDER BY event LIMIT 1"
            [(oldest, size)] = self._database.execute(query)
            self._database.execute("DELETE FROM snapshots WHERE event = ?", (oldest,))
            used_bytes -= size


def _jpeg(picture: Picture) -> bytes:
    height, width = picture.shape
    scale = min(_LONGEST_SIDE / max(height, width), 1)
    size_wh = max(round(width * scale), 1), max(round(height * scale), 1)
    bgr = cv2.cvtColor(picture.crop_rgb(scale * np.eye(2, 3), size_wh), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
