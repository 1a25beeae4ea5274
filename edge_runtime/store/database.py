"""The SQLite file: its settings, migrations and transactions."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError, StorageUnavailable

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("[0-9]*.sql"))
_BUSY_SEC = 10


class Database:
    """One connection, which threads take turns on."""

    def __init__(self, path: Path, create: bool = False) -> None:
        if create:
            path.touch(0o600)
        elif not path.is_file() or not path.stat().st_size:
            raise NightgateError(f"The database {path} is missing or empty. Restore a backup.")
        self.path = path
        self._lock = threading.RLock()
        with self._reporting():
            self._connection = sqlite3.connect(
                path, _BUSY_SEC, isolation_level=None, check_same_thread=False
            )
        for setting in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "secure_delete=1",
            "foreign_keys=1",
        ):
            self.execute(f"PRAGMA {setting}")
        self._migrate()

    def execute(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._lock, self._reporting():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing, and one consistent view. An inner block joins the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.execute("COMMIT")
            finally:
                self._connection.rollback()

    def fact(self, name: str) -> Any:
        """None if it was never set."""
        rows = self.execute("SELECT value FROM facts WHERE name = ?", (name,))
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def wipe_journal(self) -> None:
        """Empties the write-ahead log, which still holds pages as they were before a deletion."""
        [(busy, _, _)] = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise NightgateError(
                f"Deleted, but another program is reading {self.path}, so its journal still holds "
                "old pages. They go when every program has closed it."
            )

    def close(self) -> None:
        self._connection.close()

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        with self.transaction():
            version = self._version()  # another process may have got here first
            if version > len(MIGRATIONS):
                raise NightgateError(f"{self.path} has format {version}. Upgrade Nightgate.")
            for migration in MIGRATIONS[version:]:
                # Not executescript, which would commit and so give up the lock.
                for statement in migration.read_text().split(";\n"):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version={len(MIGRATIONS)}")

    def _version(self) -> int:
        return self.execute("PRAGMA user_version")[0][0]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            kind = StorageUnavailable if type(error) is sqlite3.OperationalError else NightgateError
            raise kind(f"The database {self.path} failed: {error}.") from error
