"""A person's photos and templates, encrypted under their key. `People` records the changes."""

import uuid

import numpy as np

from edge_runtime.gallery.person import Template
from edge_runtime.gallery.person_rows import Stored
from edge_runtime.store.database import Database
from edge_runtime.store.keys import Cipher

VECTOR_TYPE = "<f4"


class PersonPhotos:
    def __init__(self, database: Database) -> None:
        self._database = database

    def jpegs(self, cipher: Cipher, person_id: str, lacking_space: str = "") -> dict[str, bytes]:
        rows = self._database.execute(
            "SELECT id, sealed_jpeg FROM photos WHERE person = ? AND length(sealed_jpeg) "
            "AND NOT EXISTS (SELECT 1 FROM templates WHERE photo = id AND space = ?) "
            "ORDER BY rowid",
            (person_id, lacking_space),
        )
        return {photo: cipher.open(sealed, f"photo {photo}") for photo, sealed in rows}

    def templates(self, stored: Stored, space: str) -> list[Template]:
        rows = self._database.execute(
            "SELECT id, colour, sealed_vector FROM photos JOIN templates ON photo = id "
            "WHERE person = ? AND space = ? ORDER BY photos.rowid",
            (stored.person.id, space),
        )
        templates = []
        for photo, colour, sealed in rows:
            vector = np.frombuffer(stored.cipher.open(sealed, f"{photo} in {space}"), VECTOR_TYPE)
            templates.append(Template(vector, bool(colour)))
        return templates

    def insert(self, stored: Stored, jpeg: bytes | None, space: str, template: Template) -> str:
        """Returns the photo's id. A door that follows a hub has templates with no JPEG."""
        photo = str(uuid.uuid4())
        sealed = b"" if jpeg is None else stored.cipher.seal(jpeg, f"photo {photo}")
        row = photo, stored.person.id, bool(template.colour), sealed
        self._database.execute("INSERT INTO photos VALUES (?, ?, ?, ?)", row)
        self.insert_template(stored.cipher, photo, space, template.vector)
        return photo

    def insert_template(self, cipher: Cipher, photo: str, space: str, vector: np.ndarray) -> None:
        sealed = cipher.seal(vector.astype(VECTOR_TYPE).tobytes(), f"{photo} in {space}")
        self._database.execute("REPLACE INTO templates VALUES (?, ?, ?)", (photo, space, sealed))

    def note_file(self, photo: str, file_tag: bytes) -> None:
        self._database.execute("REPLACE INTO photo_sources VALUES (?, ?)", (photo, file_tag))

    def file_tags(self, person_id: str) -> dict[bytes, str]:
        """Each file that they were enrolled from, with its photo's id."""
        query = "SELECT file_tag, id FROM photos JOIN photo_sources ON photo = id WHERE person = ?"
        return dict(self._database.execute(query, (person_id,)))


def seal_night(stored: Stored, space: str, vector: np.ndarray | None) -> bytes | None:
    if vector is None:
        return None
    plain = space.encode() + b"\0" + vector.astype(VECTOR_TYPE).tobytes()
    return stored.cipher.seal(plain, f"night template of {stored.person.id}")


def open_night(
    cipher: Cipher, person_id: str, sealed: bytes | None, space: str
) -> np.ndarray | None:
    """None also where the night template is of another space."""
    if not sealed:
        return None
    its_space, _, vector = cipher.open(sealed, f"night template of {person_id}").partition(b"\0")
    return np.frombuffer(vector, VECTOR_TYPE) if its_space == space.encode() else None
