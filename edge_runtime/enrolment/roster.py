"""Reads a roster's table into one entry for each person, whatever number of rows they have."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_runtime.base.dates import Order, column_order, parse_moment
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import employee_key, name_key, tidy_name
from edge_runtime.base.tables import Table, heading_key, overflow, parse_table, spreadsheet_csv
from edge_runtime.enrolment.columns import IGNORE, Columns
from edge_runtime.enrolment.photo_files import FindPhoto, PhotoFile
from edge_runtime.gallery.pins import check_pin_form
from edge_runtime.gallery.profile import NO_PROFILE, Profile

_DATES = ("valid_from", "valid_until", "consent_date", "learning_consent_date")
_NAME_PARTS = ("first_name", "middle_name", "last_name")
_NUMBERS = ("facility_code", "card_number", "pin")
_PHOTO_ENDS = ("jpg", "jpeg", "png", "heic")
_NO_NUMBER = ("", "na", "none", "null")
_NOBODY = re.compile(r"((sub|grand)?totals?\d*)?")  # a sum's row, or a name of punctuation alone
_REFUSED_HEADING = "Notes"
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_STATUSES = {
    **dict.fromkeys(("active", "enabled", "current", "employed", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("inactive", "disabled", "no", "n", "false", "0", "terminated", "left"), False),
    **dict.fromkeys(("leaver", "former", "resigned", "retired", "dismissed", "suspended"), False),
    **dict.fromkeys(("revoked", "blocked", "expired", "deactivated", "archived"), False),
}


@dataclass
class Entry:
    """All that a roster says of one person."""

    name: str
    employee: str | None = None  # `employee_key` of their id
    lines: list[int] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)  # of the profile, as JSON values
    enabled: bool | None = None
    pin: str | None = field(default=None, repr=False)
    photos: list[PhotoFile] = field(default_factory=list)
    fault: str | None = None


@dataclass(frozen=True)
class Roster:
    name: str
    entries: list[Entry]
    table: Table | None = None  # None for a folder of photos, each of which stands or falls alone
    fields: list[str] = field(default_factory=list)  # for each of the table's columns

    @property
    def ignored_columns(self) -> list[str]:
        columns = zip(self.table.headings if self.table else (), self.fields, strict=True)
        return [heading for heading, column in columns if heading and column == IGNORE]

    def refused_csv(self, causes: dict[int, str]) -> str:
        """The rows at these lines, to be mended and imported again. PINs are left out."""
        if not self.table or not causes:
            return ""
        rows = [[_REFUSED_HEADING, *self.table.headings]]
        for line, cells in self.table.rows:
            if line in causes:
                # In a row that has slipped sideways, any number could be the PIN.
                slipped = "pin" in self.fields and overflow(self.table, line, cells)
                shown = ["" if slipped and cell.isdecimal() else cell for cell in cells]
                for index, column in enumerate(self.fields):
                    if column == "pin":
                        shown[index] = ""
                rows.append([causes[line], *shown])
        return "\N{ZERO WIDTH NO-BREAK SPACE}" + spreadsheet_csv(rows)


def holds_refused_rows(path: Path) -> bool:
    """Whether the file is as `Roster.refused_csv` writes one. It is empty if no row was refused."""
    if not path.is_file():
        return False
    start = f"{_REFUSED_HEADING},".encode("utf-8-sig")
    with path.open("rb") as file:
        return file.read(len(start)) in (start, b"")


def parse_roster(name: str, data: bytes, columns: Columns, find_photo: FindPhoto) -> Roster:
    table = parse_table(name, data, columns.is_header) or parse_table(name, data, _could_be_header)
    fields = columns.fields(name, table) if table else []
    if table is None or not ("name" in fields or {"first_name", "last_name"} <= set(fields)):
        raise NightgateError(
            f'{name} needs a header row with "name", or "first name" and "surname".'
        )
    if set(fields) <= {"name", *_NAME_PARTS}:
        raise NightgateError(
            f'{name} holds names alone. Add a "photo" column to enrol people, or one such as '
            '"employee id" or "groups" to change them.'
        )
    reader = _RowReader(table, fields, find_photo)
    entries = _by_person([reader.read(line, cells) for line, cells in table.rows])
    if not any(entry.name for entry in entries):
        raise NightgateError(f"{name} lists nobody.")
    columns.remember(table)
    return Roster(name, entries, table, fields)


def _could_be_header(keys: list[str]) -> bool:
    """Such as one in another language, whose columns the user can then explain."""
    words = [key for key in keys if key]
    return len(words) > 1 and all(key.isalpha() and not key.endswith(_PHOTO_ENDS) for key in words)


class _RowReader:
    def __init__(self, table: Table, fields: list[str], find_photo: FindPhoto) -> None:
        self._table = table
        self._find_photo = find_photo
        self._columns = [(index, key) for index, key in enumerate(fields) if key != IGNORE]
        self._orders: dict[int, Order | None] = {
            index: column_order(cells[index] for _, cells in table.rows)
            for index, key in self._columns
            if key in _DATES
        }

    def read(self, line: int, cells: list[str]) -> Entry:
        """A row with a fault still says whose it is, so that none of their rows applies."""
        texts: dict[str, str] = {}
        for index, key in self._columns:
            texts[key] = texts.get(key) or cells[index]
        entry = Entry(_full_name(texts), employee_key(texts.get("employee_id")), [line])
        for index, key in self._columns:
            if key == "photo" and cells[index]:
                entry.photos.append(self._find_photo(cells[index]))
        entry.fault = overflow(self._table, line, cells)
        if entry.fault:
            return entry
        try:
            self._fill(entry, self._values(cells))
        except NightgateError as error:
            entry.fault = f"line {line}: {error}"
            entry.enabled = self._status(cells)
        return entry

    def _status(self, cells: list[str]) -> bool | None:
        """Read apart from the other cells, so that a slip in one cannot keep a leaver enabled."""
        words = [cells[index] for index, key in self._columns if key == "status" and cells[index]]
        statuses = {_STATUSES.get(heading_key(word)) for word in words}
        return statuses.pop() if len(statuses) == 1 else None

    def _values(self, cells: list[str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for index, key in self._columns:
            value: Any = cells[index]
            if not value or (key in _NUMBERS and heading_key(value) in _NO_NUMBER):
                continue
            heading = self._table.headings[index]
            if "\n" in value and key != "groups":
                raise NightgateError(f'"{heading}" spans lines; close its quote')
            if key in _DATES:
                try:
                    value = str(parse_moment(value, self._orders[index]))
                except ValueError as error:
                    raise NightgateError(f"{heading}: {error}") from error
            if key == "groups" and key in values:
                values[key] += f",{value}"
            elif key != "photo" and values.setdefault(key, value) != value:
                raise NightgateError(f'"{heading}" differs from another column for the {key}')
        return values

    def _fill(self, entry: Entry, values: dict[str, Any]) -> None:
        if not entry.name:
            raise NightgateError("there is no name")
        entry.name = tidy_name(entry.name)
        if _NOBODY.fullmatch(heading_key(entry.name)):
            raise NightgateError("this does not look like a person")
        if status := values.get("status"):
            entry.enabled = _STATUSES.get(heading_key(status))
            if entry.enabled is None:
                raise NightgateError(
                    f"the status {status!r} is not known; write active or inactive"
                )
        if pin := values.get("pin"):
            check_pin_form(pin)
            entry.pin = pin
        if not entry.employee:
            values.pop("employee_id", None)
        elif _ROUNDED_NUMBER.fullmatch(values["employee_id"]):
            raise NightgateError("the spreadsheet has rounded the employee id; format it as text")
        given = {key: value for key, value in values.items() if key in Profile.model_fields}
        entry.fields = NO_PROFILE.changed(given).model_dump(mode="json", include=set(given))


def _full_name(texts: dict[str, str]) -> str:
    name, last = texts.get("name", ""), texts.get("last_name", "")
    if not name:
        return " ".join(filter(None, map(texts.get, _NAME_PARTS)))
    # Beside "Surname" alone, "Name" is the first name, unless it has the surname already.
    has_surname = f" {name_key(last)} " in f"{name_key(name)} " or "," in name
    if "first_name" in texts or has_surname:
        return name
    return " ".join(filter(None, (name, texts.get("middle_name"), last)))


def _by_person(rows: list[Entry]) -> list[Entry]:
    """Rows are one person's if they share an employee id, or a name where they give no id."""
    ids_of_name: dict[str, set[str]] = defaultdict(set)
    names_of_id: dict[str, set[str]] = defaultdict(set)
    names = [name_key(row.name) for row in rows]
    for name, row in zip(names, rows, strict=True):
        if row.employee:
            ids_of_name[name].add(row.employee)
            names_of_id[row.employee].add(name)

    entries: dict[tuple[str, str | int | None], Entry] = {}
    unclear: dict[str, int] = {}
    for name, row in zip(names, rows, strict=True):
        ids = ids_of_name.get(name, set())
        if not row.employee and len(ids) == 1:
            [row.employee] = ids
        elif not row.employee and ids:
            unclear[name] = row.lines[0]
        if row.employee and len(names_of_id[row.employee]) > 1:
            row.fault = row.fault or f"line {row.lines[0]}: another name has that employee id too"
        entry = entries.setdefault((name, row.employee if name else row.lines[0]), row)
        if entry is not row:
            _merge(entry, row)
    for (name, _), entry in entries.items():
        if name in unclear and not entry.fault:
            entry.fault = f"line {unclear[name]} needs an employee id, as namesakes are listed"
    return list(entries.values())


def _merge(entry: Entry, row: Entry) -> None:
    entry.lines += row.lines
    entry.photos += row.photos
    differing = [
        key
        for key, value in row.fields.items()
        if entry.fields.setdefault(key, value) != value and key != "employee_id"
    ]
    if entry.enabled is None:
        entry.enabled = row.enabled
    elif row.enabled not in (None, entry.enabled):
        differing.append("status")
        entry.enabled = True  # as of someone who was hired again; it enables nobody
    if entry.pin is None:
        entry.pin = row.pin
    elif row.pin not in (None, entry.pin):
        differing.append("PIN")
    entry.fault = entry.fault or row.fault
    if differing and not entry.fault:
        entry.fault = f"line {row.lines[0]} gives them another {differing[0]}"
