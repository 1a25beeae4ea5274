"""A door screen's credential. It lets a page watch this door and send it a PIN, and no more."""

import hashlib
import secrets
import time
import uuid
from dataclasses import dataclass

from edge_runtime.base.errors import NotFound
from edge_runtime.base.names import tidy_name
from edge_runtime.store import audit
from edge_runtime.store.database import Database


@dataclass(frozen=True)
class Screen:
    id: str
    label: str
    created: float


@dataclass(frozen=True)
class NewScreen:
    id: str
    label: str
    link: str  # holds the secret, which is not kept


class Screens:
    def __init__(self, database: Database, author: str) -> None:
        self._database = database
        self._author = author

    def all(self) -> list[Screen]:
        rows = self._database.execute("SELECT id, label, created FROM screens ORDER BY created")
        return [Screen(*row) for row in rows]

    def add(self, label: str, console_url: str) -> NewScreen:
        label = tidy_name(label)
        screen_id = uuid.uuid4().hex[:12]
        secret = secrets.token_urlsafe(18)
        with self._database.transaction():
            row = screen_id, _digest(secret), label, time.time()
            self._database.execute("INSERT INTO screens VALUES (?, ?, ?, ?)", row)
            audit.record(self._database, self._author, "screen_added", label)
        # After the #, so that the secret reaches no proxy's log.
        return NewScreen(screen_id, label, f"{console_url.rstrip('/')}/screen/#{secret}")

    def revoke(self, screen_id: str) -> Screen:
        with self._database.transaction():
            screen = next((each for each in self.all() if each.id == screen_id), None)
            if screen is None:
                raise NotFound("There is no such door screen.")
            self._database.execute("DELETE FROM screens WHERE id = ?", (screen_id,))
            audit.record(self._database, self._author, "screen_revoked", screen.label)
        return screen

    def admits(self, secret: str) -> bool:
        query = "SELECT 1 FROM screens WHERE hash = ?"
        return bool(self._database.execute(query, (_digest(secret),)))


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
