"""Opens the SQLite file, on a full or read-only disk too, and says why a write failed."""

import os
import sqlite3
from pathlib import Path

from edge_runtime.base.errors import NightgateError, StorageUnavailable

BUSY_SEC = 10
_NEARLY_FULL_BYTES = 1 << 20
_SETTINGS = (
    "synchronous=FULL",
    "secure_delete=1",
    "foreign_keys=1",
    "recursive_triggers=1",  # so that a row which REPLACE removes counts as deleted
    "temp_store=MEMORY",
    "trusted_schema=0",  # nothing stored in the file may call the functions that hold the key
)


def connect(path: Path) -> sqlite3.Connection:
    return _open(path, "mode=rw", "journal_mode=WAL")


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Takes no lock and makes no file. It is for a disk on which `connect` can do neither."""
    journal = path.with_name(f"{path.name}-wal")
    if journal.exists() and journal.stat().st_size:
        # In this mode SQLite indexes the journal in memory, and not in a file beside it.
        return _open(path, "mode=ro&vfs=unix-none", "locking_mode=EXCLUSIVE")
    return _open(path, "mode=ro&immutable=1")


def disk_fault(path: Path) -> str | None:
    """Why nothing can be written to this file, if its disk or its folder shows why."""
    folder = path.parent
    try:
        disk = os.statvfs(folder)
    except OSError:
        return None
    if disk.f_flag & os.ST_RDONLY:
        return f"The disk of {folder} is read-only. Check it for errors, and mount it writable."
    no_space = disk.f_blocks and disk.f_bavail * disk.f_frsize < _NEARLY_FULL_BYTES
    no_inodes = disk.f_files and not disk.f_favail
    if no_space or no_inodes:
        return f"The disk of {folder} is full. Free some space on it."
    if not (os.access(folder, os.W_OK) and os.access(path, os.W_OK)):
        return f"This user may not write to {folder}. Run as the user who made the site."
    return None


def explained(error: sqlite3.DatabaseError, path: Path) -> NightgateError:
    message = f"The database {path} failed: {error}."
    if type(error) is not sqlite3.OperationalError:
        return NightgateError(message)
    of_the_disk = any(word in str(error) for word in ("disk", "readonly", "unable to open"))
    if of_the_disk and (fault := disk_fault(path)):
        message = f"Nothing can be written to {path.name}. {fault}"
    return StorageUnavailable(message)


def _open(path: Path, options: str, *settings: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        BUSY_SEC,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=512,
        uri=True,
    )
    try:
        for setting in (*settings, *_SETTINGS):
            connection.execute(f"PRAGMA {setting}")
        connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    except sqlite3.DatabaseError:
        connection.close()
        raise
    return connection
