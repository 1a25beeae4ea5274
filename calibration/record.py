"""Records a consenting person: into the site, encrypted, or as files for other tools to read."""

import io
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from edge_runtime import Site
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_private
from edge_runtime.base.names import tidy_name
from edge_runtime.door.watch import one_face
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import in_colour
from edge_runtime.gallery.learning.night_template import close_to_others
from edge_runtime.gallery.learning.views import DoorViews, View, offer
from edge_runtime.store import audit


def record_views(site: Site, name: str, source: str | None, duration_sec: float) -> Iterator[View]:
    """Keeps each view under the person's key. None joins their template."""
    person = site.people.find(name)
    if not site.people.may_learn(person):
        raise NightgateError(
            f"{person.name} has not agreed to learning as of today. Once they have, record "
            "that with `nightgate people set NAME --learning-consent-date YYYY-MM-DD`."
        )
    site.doors.require_hub()
    views = DoorViews(site.people)
    kept = 0
    refusal = "No frame showed exactly one usable face."
    for picture, face in one_face(site.store, site.models, source, duration_sec):
        colour = in_colour(picture, face)
        embedding = site.models.embed(picture, face, colour)
        own = site.index.scores(embedding, rows=site.index.rows(person))
        if not site.matcher.verifies(own.max(initial=-1)):
            refusal = f"The face does not match {person.name}'s photo, so no view was kept."
            continue
        if close_to_others(site.matcher, person, embedding, colour):
            refusal = "The face is too like someone else who is enrolled, so no view was kept."
            continue
        offered = offer(person.id, time.time(), site.index.space, picture, face, embedding, colour)
        if view := views.keep(offered):
            kept += 1
            yield view
    if not kept:
        raise NightgateError(refusal)


def record(
    site: Site, name: str, out: Path, source: str | None, duration_sec: float
) -> Iterator[Path]:
    """Each file as it is written. An enrolled person's colour photos go in too."""
    person = site.people.find(name) if site.people.named(name) else None
    name = person.name if person else tidy_name(name)
    if "/" in name or name.startswith("."):
        raise NightgateError(
            "The name becomes a folder's, so it cannot hold / or start with a dot."
        )
    take = uuid.uuid4().hex[:8]
    saved = 0
    for picture, face in one_face(site.store, site.models, source, duration_sec):
        colour = in_colour(picture, face)
        path = out / name / ("vis" if colour else "nir") / f"frame-{take}-{saved:04d}.png"
        png = io.BytesIO()
        Image.fromarray(picture.rgb() if colour else picture.grey).save(png, "PNG")
        write_private(path, png.getvalue())
        saved += 1
        yield path
    if not saved:
        raise NightgateError("No frame showed exactly one usable face.")
    if person:
        yield from _write_colour_photos(site, person.id, out / name / "vis")


def _write_colour_photos(site: Site, person_id: str, folder: Path) -> Iterator[Path]:
    subject = "unencrypted, with a recording"
    audit.record(site.database, site.store.author, "photos_exported", subject, person_id=person_id)
    for photo, jpeg in site.people.photos(person_id).items():
        picture = read_photo(io.BytesIO(jpeg))
        if any(in_colour(picture, face) for face in site.models.detector.detect(picture)):
            # Named to sort first, since a person's first photo is the one that a gallery takes.
            path = folder / f"enrolled-{photo[:8]}.jpg"
            write_private(path, jpeg)
            yield path
