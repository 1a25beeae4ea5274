"""What follows from a write, whichever code made it: its seal, and what a deletion takes along.

These triggers are temporary: they belong to a connection that has the master key. A write by any
other program does not run them, and that is how it shows.
"""

import secrets
import sqlite3

# Deleting a row of one of these owes a wipe of the journal.
_PRIVATE_TABLES = ("people", "photos", "door_views", "snapshots")
_WRITE_ACTIONS = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)


def install(connection: sqlite3.Connection, sealed: dict[str, list[str]]) -> None:
    """`sealed` has each sealed table's columns, as SQL with {row} in place of the table."""
    prefix = f"own_{secrets.token_hex(8)}_"
    bodies = _bodies(sealed)
    connection.execute("CREATE TEMP TABLE unsealed (name TEXT PRIMARY KEY, digest BLOB NOT NULL)")
    for number, (event, body) in enumerate(bodies):
        connection.execute(f"CREATE TEMP TRIGGER {prefix}{number} AFTER {event} BEGIN {body}; END")

    def authorize(
        action: int, _table: object, _column: object, _schema: object, trigger: str | None
    ) -> int:
        # A trigger planted in the file would otherwise have its writes sealed as ours.
        planted = trigger is not None and not trigger.startswith(prefix)
        return sqlite3.SQLITE_DENY if planted and action in _WRITE_ACTIONS else sqlite3.SQLITE_OK

    connection.set_authorizer(authorize)


def _bodies(sealed: dict[str, list[str]]) -> list[tuple[str, str]]:
    bodies = [
        (
            "INSERT ON main.changes WHEN NEW.kind = 'deleted'",
            "DELETE FROM snapshots WHERE person = NEW.person",
        ),
    ]
    for table in _PRIVATE_TABLES:
        bodies.append((f"DELETE ON main.{table}", "UPDATE wipes SET owed = owed + 1"))
    for table, columns in sealed.items():
        add = _fold(table, columns, "NEW", 1)
        remove = _fold(table, columns, "OLD", -1)
        bodies.append((f'INSERT ON main."{table}"', add))
        bodies.append((f'DELETE ON main."{table}"', remove))
        bodies.append((f'UPDATE ON main."{table}"', f"{remove}; {add}"))
    return bodies


def _fold(table: str, columns: list[str], row: str, sign: int) -> str:
    """Adds a row to the table's digest for this transaction, or takes it away."""
    values = ", ".join(columns).format(row=row)
    return (
        f"INSERT INTO unsealed SELECT '{table}', x'' "
        f"WHERE NOT EXISTS (SELECT 1 FROM unsealed WHERE name = '{table}'); "
        f"UPDATE unsealed SET digest = fold_row(digest, {sign}, '{table}', {values}) "
        f"WHERE name = '{table}'"
    )
