"""Lists whom to enrol from which photo, given a folder or a CSV roster."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.tables import Row, read_table
from edge_runtime.faces.photos import files_under, visible_entries
from edge_runtime.gallery.profile import Profile

NAME_HEADS = ("name", "fullname", "person")
PHOTO_HEADS = ("photo", "photos", "photofile", "photopath", "image", "picture", "file", "path")
_PROFILE_HEADS = {key.replace("_", ""): key for key in Profile.model_fields} | {
    "group": "groups",
    "card": "card_number",
    "facility": "facility_code",
    "consent": "consent_date",
    "validto": "valid_until",
    "startdate": "valid_from",
    **dict.fromkeys(("expires", "expiry", "expirydate", "enddate"), "valid_until"),
}


@dataclass(frozen=True)
class Entry:
    name: str
    file: Path
    fault: str | None = None  # why this entry cannot be tried
    profile: dict[str, str] = field(default_factory=dict)


def read_entries(source: Path) -> list[Entry]:
    if not source.exists():
        raise NightgateError(f"There is no folder or roster at {source}.")
    entries = _from_folder(source) if source.is_dir() else _from_roster(source)
    if not entries:
        raise NightgateError(f"{source} lists no photos.")
    return entries


def _from_folder(folder: Path) -> list[Entry]:
    entries = []
    for person in visible_entries(folder):
        if not person.is_dir():
            entries.append(Entry("", person, "put it in a subfolder named after the person"))
        elif files := list(files_under(person)):
            entries += [Entry(person.name, file) for file in files]
        else:
            entries.append(Entry(person.name, person, "the folder holds no photo"))
    return entries


def _from_roster(roster: Path) -> list[Entry]:
    entries = []
    for row in read_table(roster, NAME_HEADS, PHOTO_HEADS):
        file = roster if row.fault else photo_path(roster, row.cells["photo"])
        entries.append(Entry(row.cells["name"], file, row.fault, profile_cells(row)))
    return entries


def photo_path(roster: Path, cell: str) -> Path:
    return roster.parent / cell.replace("\\", "/")


def profile_cells(row: Row) -> dict[str, str]:
    return {key: row.cells[head] for head, key in _PROFILE_HEADS.items() if row.cells.get(head)}
