"""The SQLite file: its migrations, its transactions, and the wipe that follows a deletion."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.store import triggers
from edge_runtime.store.checkpoint import Checkpoint
from edge_runtime.store.connection import BUSY_SEC, connect, connect_to_read, disk_fault, explained
from edge_runtime.store.seals import Seals

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("[0-9]*.sql"))
_FIRST_SEALED_FORMAT = 3
_WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE|REPLACE|WITH)\b", re.IGNORECASE)
_RECONNECT_SEC = 1
_WIPE_WAIT_MS = 50  # a wipe holds the write lock while it waits for readers


class Database:
    """One connection, which threads take turns on."""

    def __init__(self, path: Path, create: bool = False, migrate: bool = True) -> None:
        """A site's database is opened with `migrate` off, and then given its key by `use_key`."""
        if create:
            path.touch(0o600)
        elif not path.is_file() or not path.stat().st_size:
            raise NightgateError(f"The database {path} is missing or empty. Restore a backup.")
        self.path = path
        self._location = path.absolute()
        self._opened = path.stat()
        self._lock = threading.RLock()
        self._seals: Seals | None = None
        self._read_only_since: float | None = None
        self.has_write_lock = False
        with self._reporting():
            try:
                self._connection = connect(path)
            except sqlite3.OperationalError:
                if not disk_fault(path):
                    raise
                self._connection = connect_to_read(path)
                self._read_only_since = time.monotonic()
        if migrate:
            self._migrate()

    def use_key(
        self,
        key: bytes,
        checkpoint: Checkpoint | None,
        adopt: Callable[[], None] | None = None,
        new: bool = False,
    ) -> None:
        """Migrates, and from then on seals whatever is written.

        `adopt` runs once, in the upgrade of a database from before seals. A `new` one has no seal.
        """
        seals = Seals(self, key, checkpoint)
        with self._lock, self._reporting():
            seals.add_functions(self._connection)
            self._migrate(seals, adopt)
            if new:
                with self.transaction():
                    seals.begin()
            self._watch(seals)
            self._seals = seals

    @property
    def seals(self) -> Seals:
        if self._seals is None:
            raise NightgateError(f"{self.path} was opened without its master key.")
        return self._seals

    @property
    def has_key(self) -> bool:
        return self._seals is not None

    @property
    def in_transaction(self) -> bool:
        with self._lock:
            return self._connection.in_transaction

    def execute(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                if not self._connection.in_transaction:
                    self._reconnect()
                    if verb := _WRITES.match(statement):  # its seal must be committed with it
                        with self.transaction(write=verb[1].upper() != "WITH"):
                            return self._connection.execute(statement, values).fetchall()
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise explained(error, self.path) from error

    def execute_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction(), self._reporting():
            self._connection.executemany(statement, rows)

    def batches(self, query: str, rows: int) -> Iterator[list[Any]]:
        """A result that may be too large for memory. Call it inside a transaction."""
        with self._lock, self._reporting():
            cursor = self._connection.execute(query)
            while batch := cursor.fetchmany(rows):
                yield batch

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing, and one consistent view. An inner block joins the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self.has_write_lock = write
            changes_before = self._connection.total_changes
            try:
                yield
                if self._seals and self._connection.total_changes != changes_before:
                    self._seals.commit()
                else:
                    self.execute("COMMIT")
            finally:
                self.has_write_lock = False
                self._connection.rollback()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keeps other threads off the connection."""
        with self._lock:
            yield

    def fact(self, name: str) -> Any:
        """None if it was never set."""
        rows = self.execute("SELECT value FROM facts WHERE name = ?", (name,))
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def moved(self) -> bool:
        """Whether the path now leads to another file than the one that is open, or to none."""
        try:
            return not os.path.samestat(self._opened, self._location.stat())
        except OSError:
            return True

    @property
    def wipe_owed(self) -> bool:
        """Whether the disk may still hold something that was deleted."""
        return bool(self.execute("SELECT 1 FROM wipes WHERE owed > done"))

    def wipe_journal(self) -> bool:
        """Empties the write-ahead log, which holds pages as they were before a deletion.

        False if a reader or the disk prevents it. The wipe then stays owed.
        """
        with self._lock, suppress(StorageUnavailable):
            owed = self.execute("SELECT max(owed) FROM wipes")[0][0]
            self.execute("PRAGMA wal_checkpoint(PASSIVE)")  # most of the work, with no lock held
            self.execute(f"PRAGMA busy_timeout={_WIPE_WAIT_MS}")
            try:
                [(busy, _, _)] = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                if not busy:
                    self.execute("UPDATE wipes SET done = ? WHERE done < ?", (owed, owed))
                    return True
            finally:
                self.execute(f"PRAGMA busy_timeout={1000 * BUSY_SEC}")
        return False

    def close(self) -> None:
        self._connection.close()

    def _watch(self, seals: Seals) -> None:
        triggers.install(self._connection, seals.columns())

    def _reconnect(self) -> None:
        """Goes back to an ordinary connection once the disk allows one."""
        since = self._read_only_since
        if since is None or time.monotonic() - since < _RECONNECT_SEC:
            return
        self._read_only_since = time.monotonic()
        # Closed first, since closing a file drops every lock that this process has on it.
        self._connection.close()
        try:
            self._connection = connect(self._location)
            self._read_only_since = None
        except sqlite3.OperationalError:
            self._connection = connect_to_read(self._location)
        if self._seals:
            self._seals.add_functions(self._connection)
            self._watch(self._seals)

    def _migrate(self, seals: Seals | None = None, adopt: Callable[[], None] | None = None) -> None:
        if self._version() == len(MIGRATIONS):
            return
        with self.transaction():
            version = self._version()  # another process may have got here first
            if version > len(MIGRATIONS):
                raise NightgateError(f"{self.path} has format {version}. Upgrade Nightgate.")
            if version == len(MIGRATIONS):
                return
            was_sealed = version >= _FIRST_SEALED_FORMAT
            altered = seals.altered() if seals and was_sealed else []
            for migration in MIGRATIONS[version:]:
                # Not executescript, which would commit and so give up the lock.
                for statement in migration.read_text().split(";\n"):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version={len(MIGRATIONS)}")
            if seals and was_sealed:
                seals.renew(altered)
            elif seals:
                if adopt:
                    adopt()
                seals.begin()

    def _version(self) -> int:
        return self.execute("PRAGMA user_version")[0][0]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise explained(error, self.path) from error
