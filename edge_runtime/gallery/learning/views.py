"""Views of a consenting person from the door's camera: a few, varied, under their own key."""

import io
import uuid
from dataclasses import dataclass

import numpy as np
from PIL import Image
from pydantic import Field

from edge_runtime.base.errors import NotFound
from edge_runtime.base.message import Message
from edge_runtime.base.picture import Picture
from edge_runtime.faces.align import TEMPLATE_XY, aligned
from edge_runtime.faces.detect import Face
from edge_runtime.gallery.people import People

MAX_NIGHT_VIEWS = 24
MAX_DAY_VIEWS = 8
# The aligned face takes the middle half, so that any detector can find it again.
_SIDE_PX = 256
_HEAD_TEMPLATE_XY = 0.25 + TEMPLATE_XY / 2


class OfferedView(Message):
    """A view on its way to the store, from this door or from another."""

    person_id: str = Field(max_length=64)
    time: float = Field(ge=0, le=2.5e11)
    colour: bool
    space: str = Field(max_length=255)
    vector: bytes = Field(max_length=16384)  # float32
    jpeg: bytes = Field(max_length=200_000)


@dataclass(frozen=True)
class View:
    id: str
    person_id: str
    time: float
    colour: bool
    space: str
    in_template: bool
    vector: np.ndarray


def offer(
    person_id: str,
    time: float,
    space: str,
    picture: Picture,
    face: Face,
    embedding: np.ndarray,
    colour: bool,
) -> OfferedView:
    head = aligned(picture, face.landmarks_xy, _SIDE_PX, colour, _HEAD_TEMPLATE_XY)
    jpeg = io.BytesIO()
    Image.fromarray(head).save(jpeg, "JPEG", quality=95)
    return OfferedView(
        person_id=person_id,
        time=time,
        colour=colour,
        space=space,
        vector=embedding.astype("<f4").tobytes(),
        jpeg=jpeg.getvalue(),
    )


class DoorViews:
    def __init__(self, people: People) -> None:
        self._people = people
        self._database = people.database

    def of(self, person_id: str) -> list[View]:
        """Oldest first."""
        rows = self._database.execute(
            "SELECT id, time, colour, space, in_template, sealed_vector FROM door_views "
            "WHERE person = ? ORDER BY time",
            (person_id,),
        )
        if not rows:
            return []
        cipher = self._people.cipher(person_id)
        views = []
        for view_id, time, colour, space, in_template, sealed in rows:
            vector = np.frombuffer(cipher.open(sealed, f"view {view_id}"), "<f4")
            views.append(
                View(view_id, person_id, time, bool(colour), space, bool(in_template), vector)
            )
        return views

    def find(self, person_id: str, view_id: str) -> View:
        for view in self.of(person_id):
            if view.id == view_id:
                return view
        raise NotFound("This person has no such view. It may have made way for a newer one.")

    def jpeg(self, view: View) -> bytes:
        query = "SELECT sealed_jpeg FROM door_views WHERE id = ?"
        [(sealed,)] = self._database.execute(query, (view.id,))
        return self._people.cipher(view.person_id).open(sealed, f"picture of view {view.id}")

    def people_with_views(self) -> list[str]:
        rows = self._database.execute("SELECT DISTINCT person FROM door_views ORDER BY person")
        return [person_id for (person_id,) in rows]

    def recently_seen(self, limit: int) -> list[tuple[str, float]]:
        """People's ids, each with the time of their newest view, newest first."""
        newest: dict[str, float] = {}
        query = "SELECT person, time FROM door_views ORDER BY time DESC LIMIT ?"
        rows = self._database.execute(query, (limit * (MAX_NIGHT_VIEWS + MAX_DAY_VIEWS),))
        for person_id, time in rows:
            newest.setdefault(person_id, time)
        return list(newest.items())[:limit]

    def keep(self, offered: OfferedView) -> View | None:
        """None unless the person, as stored now, has agreed. It joins no template."""
        if len(offered.vector) % 4:
            return None
        if not abs(np.linalg.norm(np.frombuffer(offered.vector, "<f4")) - 1) < 0.01:
            return None
        view_id = str(uuid.uuid4())
        with self._database.transaction():
            person = self._people.get(offered.person_id)
            if person is None or not self._people.may_learn(person):
                return None
            self._make_room(offered)
            cipher = self._people.cipher(person.id)
            self._database.execute(
                "INSERT INTO door_views VALUES (?, ?, ?, ?, ?, 0, ?, ?)",
                (
                    view_id,
                    person.id,
                    offered.time,
                    offered.colour,
                    offered.space,
                    cipher.seal(offered.vector, f"view {view_id}"),
                    cipher.seal(offered.jpeg, f"picture of view {view_id}"),
                ),
            )
            return self.find(person.id, view_id)

    def mark(self, view: View, in_template: bool) -> None:
        query = "UPDATE door_views SET in_template = ? WHERE id = ?"
        self._database.execute(query, (in_template, view.id))

    def erase(self, view: View) -> None:
        self._database.execute("DELETE FROM door_views WHERE id = ?", (view.id,))

    def _make_room(self, offered: OfferedView) -> None:
        """Drops the view that is most like another, so that those which stay are varied."""
        views = [view for view in self.of(offered.person_id) if view.colour == offered.colour]
        if len(views) < (MAX_DAY_VIEWS if offered.colour else MAX_NIGHT_VIEWS):
            return

        def nearest_likeness(view: View) -> float:
            return max(
                (
                    float(view.vector @ other.vector)
                    for other in views
                    if other is not view
                    and other.space == view.space
                    and other.vector.shape == view.vector.shape
                ),
                default=1,
            )

        self.erase(max((view for view in views if not view.in_template), key=nearest_likeness))
