"""A database as a stream of JSON lines, each a statement and the rows to run it with."""

import base64
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from edge_runtime.store.connection import explained
from edge_runtime.store.database import Database

_BATCH_ROWS = 200
# Snapshots are kept for a stated time, which a backup would outlast. The blocks are a cache.
_LEFT_OUT = ("snapshots", "template_blocks")


def write_dump(database: Database, file: IO[bytes]) -> None:
    """One consistent view, while other programs go on writing."""
    with database.transaction(write=False):
        for statement, rows in _statements(database):
            file.write(json.dumps([statement, rows], default=_from_blob).encode() + b"\n")


def load_dump(lines: Iterable[bytes], path: Path) -> None:
    """Into a new file."""
    path.touch(0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute("BEGIN")
            for line in lines:
                statement, rows = json.loads(line, object_hook=_to_blob)
                if rows:
                    connection.executemany(statement, rows)
                else:
                    connection.execute(statement)
            connection.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise explained(error, path) from error


def _statements(database: Database) -> Iterator[tuple[str, list[Any]]]:
    schema = database.execute(
        "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY rowid"
    )
    for kind, name, sql in schema:
        if kind == "table":
            yield sql, []
            yield from () if name in _LEFT_OUT else _inserts(database, name)
    # The counters of ids that were used and deleted, which must not be used again.
    yield "DELETE FROM sqlite_sequence", []
    yield from _inserts(database, "sqlite_sequence")
    for kind, _, sql in schema:
        if kind != "table":
            yield sql, []
    yield f"PRAGMA user_version={database.execute('PRAGMA user_version')[0][0]}", []


def _inserts(database: Database, table: str) -> Iterator[tuple[str, list[Any]]]:
    for rows in database.batches(f'SELECT * FROM "{table}"', _BATCH_ROWS):
        places = ", ".join("?" * len(rows[0]))
        yield f'INSERT INTO "{table}" VALUES ({places})', rows


def _from_blob(blob: bytes) -> dict[str, str]:
    return {"blob": base64.b64encode(blob).decode()}


def _to_blob(fields: dict[str, str]) -> bytes:
    return base64.b64decode(fields["blob"])
