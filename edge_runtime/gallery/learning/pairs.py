"""Packs what `adapt` trains on: the active bundle, and the pictures of those who agreed.

It is a tar stream of `site.id`, of `bundle/FILE`, and of `SITE_ID/PERSON_ID/{nir,vis}/NAME.jpg`.
It holds nobody's name.
"""

import io
import tarfile
from typing import IO

from edge_runtime.base.layout import ACTIVE
from edge_runtime.base.words import counted
from edge_runtime.bundle.store import FILES
from edge_runtime.gallery.learning.views import DoorViews
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit

SITE_ID = "site.id"


def write_pairs(store: SiteStore, stream: IO[bytes]) -> None:
    views = DoorViews(store.people)
    person_ids = views.people_with_views()
    subject = counted(len(person_ids), "person", "people")
    audit.record(store.database, store.author, "views_collected", subject)
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        _add(archive, SITE_ID, store.id.encode())
        bundle = (store.folder / ACTIVE).resolve()
        for name in FILES:
            if (bundle / name).exists():
                _add(archive, f"bundle/{name}", (bundle / name).read_bytes())
        for person_id in person_ids:
            for name, jpeg in _pictures(store, views, person_id).items():
                _add(archive, f"{store.id}/{person_id}/{name}.jpg", jpeg)


def _pictures(store: SiteStore, views: DoorViews, person_id: str) -> dict[str, bytes]:
    """Nothing unless the person still agrees, and has both a colour photo and a night view."""
    with store.database.transaction(write=False):
        person = store.people.get(person_id)
        if person is None or not store.people.may_learn(person):
            return {}
        query = "SELECT id FROM photos WHERE person = ? AND colour"
        in_colour = {photo for (photo,) in store.database.execute(query, (person_id,))}
        held = views.of(person_id)
        if not in_colour or all(view.colour for view in held):
            return {}
        # Named to sort first, since a person's first photo is the one that a gallery takes.
        photos = store.people.photos(person_id)
        pictures = {f"vis/enrolled-{photo}": photos[photo] for photo in in_colour & set(photos)}
        for view in held:
            pictures[f"{'vis' if view.colour else 'nir'}/view-{view.id}"] = views.jpeg(view)
        return pictures


def _add(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(data)
    archive.addfile(entry, io.BytesIO(data))
