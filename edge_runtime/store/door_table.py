"""A hub's record of the other doors."""

from dataclasses import dataclass
from typing import Literal

from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import DoorReport, DoorSettings, Mark

# own: the site's own door, which has no row here.
# new: added, and never heard from.
# awaited: the hub was restored, and this door has yet to report what the hub has lost.
# unapproved: it has reported, and an operator has yet to say that it still belongs.
Membership = Literal["own", "new", "joined", "awaited", "unapproved", "removed"]


@dataclass(frozen=True)
class DoorRow:
    id: str
    name: str
    membership: Membership
    settings: DoorSettings
    last_event: Mark  # the last of its events that the hub holds
    report: DoorReport


def rows(database: Database, only: str | None = None) -> list[DoorRow]:
    """Removed doors too: their events keep their names."""
    found = database.execute(
        "SELECT id, name, membership, settings, event_sequence, event_time, report FROM doors "
        "LEFT JOIN door_reports ON door = id WHERE id = coalesce(?, id) ORDER BY name",
        (only,),
    )
    return [
        DoorRow(
            id=door_id,
            name=name,
            membership=membership,
            settings=DoorSettings.model_validate_json(settings),
            last_event=Mark(sequence=sequence, time=event_time),
            report=DoorReport.model_validate_json(report or "{}"),
        )
        for door_id, name, membership, settings, sequence, event_time, report in found
    ]


def row(database: Database, door_id: str) -> DoorRow | None:
    return next(iter(rows(database, door_id)), None)


def any_awaited(database: Database) -> bool:
    """Whether a door may know of a revocation that this hub does not."""
    return bool(database.execute("SELECT 1 FROM doors WHERE membership = 'awaited' LIMIT 1"))


def insert(
    database: Database, door_id: str, name: str, membership: Membership, settings: DoorSettings
) -> None:
    database.execute(
        "INSERT INTO doors (id, name, membership, settings) VALUES (?, ?, ?, ?)",
        (door_id, name, membership, settings.model_dump_json()),
    )


def set_settings(database: Database, door_id: str, settings: DoorSettings) -> None:
    query = "UPDATE doors SET settings = ? WHERE id = ?"
    database.execute(query, (settings.model_dump_json(), door_id))


def set_membership(database: Database, door_id: str, membership: Membership) -> None:
    """A door that was removed stays removed."""
    query = "UPDATE doors SET membership = ? WHERE id = ? AND membership != 'removed'"
    database.execute(query, (membership, door_id))


def set_last_event(database: Database, door_id: str, mark: Mark) -> None:
    query = "UPDATE doors SET event_sequence = ?, event_time = ? WHERE id = ?"
    database.execute(query, (mark.sequence, mark.time, door_id))


def set_report(database: Database, door_id: str, report: DoorReport) -> None:
    database.execute("REPLACE INTO door_reports VALUES (?, ?)", (door_id, report.model_dump_json()))


def report(database: Database, door_id: str) -> DoorReport:
    found = database.execute("SELECT report FROM door_reports WHERE door = ?", (door_id,))
    return DoorReport.model_validate_json(found[0][0]) if found else DoorReport()


def last_event(database: Database, door_id: str) -> Mark:
    """The last of that door's events that the hub holds."""
    query = "SELECT event_sequence, event_time FROM doors WHERE id = ?"
    [(sequence, event_time)] = database.execute(query, (door_id,))
    return Mark(sequence=sequence, time=event_time)
