"""Authenticates the database, so that a row changed without the master key shows.

A table's digest is the sum of its rows' keyed hashes, so a write updates it in constant time, and
no later write can hide an alteration. The digests are committed with every transaction, in one row
under an HMAC. Events have their own chain, and each person a MAC.
"""

import hashlib
import hmac
import json
import re
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.store.checkpoint import Checkpoint, Progress

if TYPE_CHECKING:
    from edge_runtime.store.database import Database

# The small tables that bear on everyone's access. They are checked before every grant.
ACCESS_TABLES = ("facts", "doors")
ACCOUNT_TABLES = ("users", "tokens", "screens")
_AUDIT_TABLES = ("changes", "actions")
# These are authenticated in their own ways: by this seal, by a chain, or by a MAC for each person.
_UNSEALED_TABLES = (
    "seal",
    "wipes",
    "events",
    "chains",
    "people",
    "photos",
    "templates",
    "template_blocks",
    "snapshots",
)
_UNSEALED_COLUMNS = ("sealed_jpeg",)
# A process of a release from before seals would make changes that look like tampering, so these
# writes need a collation that only later releases have. SQLite's refusal quotes its name.
_FENCE = "restart_nightgate_after_its_upgrade"
_FENCED = ("INSERT ON changes", "INSERT ON facts", "UPDATE ON doors")
_DIGEST_BYTES = 16
_MODULUS = 1 << (8 * _DIGEST_BYTES)
_BATCH_ROWS = 2000

Cause = Literal["restored", "older_copy", "altered"]


@dataclass
class State:
    commits: int = 0
    access_changes: int = 0
    time: float | None = None  # of the last commit
    digests: dict[str, int] = field(default_factory=dict)
    hold: Cause | None = None  # why nobody is admitted, until an operator confirms the site
    hold_since: float | None = None
    lost_commits: bool = False  # an older copy was put back, be it only of the events

    @property
    def progress(self) -> Progress:
        return Progress(self.commits, self.access_changes)


class Seals:
    def __init__(self, database: "Database", key: bytes, checkpoint: Checkpoint | None) -> None:
        self._database = database
        self._key = key
        self._hasher = hashlib.blake2b(key=key, digest_size=_DIGEST_BYTES)
        self.checkpoint = checkpoint
        self._reached = Progress()
        self._columns: dict[str, list[str]] = {}
        self._intact: set[str] = set()
        self._intact_version: int | None = None
        self._watching = False

    def add_functions(self, connection: sqlite3.Connection) -> None:
        connection.create_function("fold_row", -1, self._fold_row)
        connection.create_collation(_FENCE, lambda _left, _right: 0)
        self._intact_version = None

    def columns(self) -> dict[str, list[str]]:
        """What the triggers are to seal from now on."""
        self._columns = self._read_columns()
        self._watching = True
        return self._columns

    def state(self) -> State:
        """As stored, with a hold if it is not authentic or is behind the checkpoint."""
        database = self._database
        with database.turn():
            # A reader's view may be older than a checkpoint that is read after it began.
            if self.checkpoint and (database.has_write_lock or not database.in_transaction):
                self._reached = self.checkpoint.read() or Progress()
            rows = database.execute("SELECT state, mac FROM seal")
            if len(rows) != 1 or rows[0][1] != self._mac(rows[0][0]):
                return State(*self._reached, hold="altered")
            state = State(**json.loads(rows[0][0]))
            if state.commits < self._reached.commits:
                state.lost_commits = True
                state.commits = self._reached.commits
            if state.access_changes < self._reached.access_changes:
                state.access_changes = self._reached.access_changes
                if state.hold != "altered":
                    state.hold = "older_copy"
                    state.hold_since = state.time
            return state

    def store(self, state: State) -> None:
        """Call it in the transaction in which the state was read."""
        text = json.dumps(vars(state))
        self._database.execute("DELETE FROM seal")
        self._database.execute("INSERT INTO seal VALUES (?, ?)", (text, self._mac(text)))

    def commit(self) -> None:
        """Ends a transaction that has written."""
        state, unsealed = self.state(), self._unsealed()
        for table, change in unsealed.items():
            state.digests[table] = (state.digests.get(table, 0) + change) % _MODULUS
        if unsealed:
            self._database.execute("DELETE FROM unsealed")
        state.commits += 1
        if not unsealed.keys().isdisjoint((*ACCESS_TABLES, *_AUDIT_TABLES)):
            state.access_changes += 1
        state.time = time.time()
        self.store(state)
        self._database.execute("COMMIT")
        # A folder that was renamed must not move the checkpoint of the site now in its place.
        if self.checkpoint and not self._database.moved():
            self.checkpoint.advance(state.progress)

    def altered(self, tables: Iterable[str] | None = None) -> list[str]:
        """Which of these tables, or of all, were changed without the key."""
        with self._database.transaction(write=False):
            [(version,)] = self._database.execute("PRAGMA data_version")
            if version != self._intact_version:  # another connection has committed
                self._intact = set()
                self._intact_version = version
            if tables is not None and self._intact.issuperset(tables):
                return []
            digests, unsealed = self.state().digests, self._unsealed()
            columns = self._columns or self._read_columns()
            wanted = {*digests, *columns} if tables is None else set(tables)
            for table in wanted - self._intact:
                expected = (digests.get(table, 0) + unsealed.get(table, 0)) % _MODULUS
                if self._digest(table, columns.get(table)) == expected:
                    self._intact.add(table)
            return sorted(wanted - self._intact)

    def require(self, *tables: str) -> None:
        """Raises unless these tables are as Nightgate last wrote them."""
        if self.altered(tables) or self.state().hold in ("older_copy", "altered"):
            raise NightgateError(
                "The database was altered, or an older copy of it was put back. "
                "Run `nightgate confirm` at the site."
            )

    def begin(self) -> None:
        """Seals a database that never was sealed, as it stands."""
        self.store(State())
        self.renew()

    def renew(self, altered: Iterable[str] = ()) -> None:
        """Takes the tables as they stand. Those in `altered` go on showing as altered."""
        for number, event in enumerate(_FENCED):
            self._database.execute(
                f"CREATE TRIGGER IF NOT EXISTS fence_{number} BEFORE {event} "
                f"BEGIN SELECT 'a' = 'b' COLLATE {_FENCE}; END"
            )
        state = self.state()
        columns = self._read_columns()
        state.digests = {table: self._digest(table, columns[table]) for table in columns}
        for table in altered:
            state.digests[table] = (state.digests.get(table, 0) + 1) % _MODULUS
        if self._watching:
            self._database.execute("DELETE FROM unsealed")
        self._intact = set()
        self.store(state)

    def _read_columns(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for table, column, kind in self._database.execute(
            "SELECT t.name, c.name, c.type FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
            "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid"
        ):
            if table in _UNSEALED_TABLES or column in _UNSEALED_COLUMNS:
                continue
            if not re.fullmatch(r"\w+", table + column):
                raise NightgateError(f"The database has a table {table!r} that is not Nightgate's.")
            # SQLite stores a whole REAL as an integer, and a trigger may see it as either.
            as_real = " + 0.0" if kind == "REAL" else ""
            columns.setdefault(table, []).append(f'{{row}}."{column}"{as_real}')
        return columns

    def _unsealed(self) -> dict[str, int]:
        """What this transaction has added to each digest."""
        rows = self._database.execute("SELECT * FROM unsealed") if self._watching else []
        return {table: int.from_bytes(digest, "big") for table, digest in rows}

    def _digest(self, table: str, columns: list[str] | None) -> int:
        if columns is None:
            return 0
        values = ", ".join(columns).format(row="t")
        batches = self._database.batches(
            f"SELECT '{table}', {values} FROM \"{table}\" t", _BATCH_ROWS
        )
        return sum(self._hash(row) for batch in batches for row in batch) % _MODULUS

    def _fold_row(self, digest: bytes, sign: int, *row: Any) -> bytes:
        total = int.from_bytes(digest, "big") + sign * self._hash(row)
        return (total % _MODULUS).to_bytes(_DIGEST_BYTES, "big")

    def _hash(self, row: tuple[Any, ...]) -> int:
        hasher = self._hasher.copy()
        hasher.update(ascii(row).encode())  # unlike repr, the same under every version of Unicode
        return int.from_bytes(hasher.digest(), "big")

    def _mac(self, text: object) -> bytes:
        return hmac.digest(self._key, f"seal {text}".encode(), "sha256")
