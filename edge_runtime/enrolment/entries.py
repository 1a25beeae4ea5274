"""Lists whom to enrol from which photo, given a folder or a CSV roster."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.errors import NightgateError
from edge_runtime.faces.photos import files_under, visible_entries

MAX_ROSTER_BYTES = 50_000_000
_NAME_HEADS = ("name", "fullname", "person")
_PHOTO_HEADS = ("photo", "photos", "photofile", "photopath", "image", "picture", "file", "path")
_HEADER_WITHIN_LINES = 50


@dataclass(frozen=True)
class Entry:
    name: str
    file: Path
    fault: str | None = None  # why this entry cannot be tried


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
    if roster.stat().st_size > MAX_ROSTER_BYTES:
        raise NightgateError(f"{roster} is larger than {MAX_ROSTER_BYTES // 10**6} MB.")
    try:
        lines = io.StringIO(roster.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise NightgateError(f'{roster} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    start, delimiter, heads = _find_header(roster, lines)
    name_at, photo_at = (_column(roster, heads, wanted) for wanted in (_NAME_HEADS, _PHOTO_HEADS))

    entries = []
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row] + [""] * (len(heads) - len(row))
            if not any(cells) or _heads(cells) == heads:
                continue
            name, photo, line = cells[name_at], cells[photo_at], start + rows.line_num
            fault = None
            if any(cells[len(heads) :]):
                fault = (
                    f"line {line} has more cells than the header; quote those with {delimiter!r}"
                )
            elif "\n" in name + photo:
                fault = f"the name or photo that ends on line {line} spans lines; close its quote"
            elif not name or not photo:
                fault = f"line {line} has no {'photo' if name else 'name'}"
            file = roster.parent / photo.replace("\\", "/")
            entries.append(Entry(name, roster if fault else file, fault))
    except csv.Error as error:
        raise NightgateError(f"{roster}, line {start + rows.line_num}: {error}.") from error
    return entries


def _find_header(roster: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line after the header, the delimiter that makes it one, and its column names."""
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            heads = _heads(line.split(delimiter))
            if set(heads) & set(_NAME_HEADS) and set(heads) & set(_PHOTO_HEADS):
                # Split again, properly: a quoted heading may hold the delimiter.
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                return index + 1, delimiter, _heads(cells)
    raise NightgateError(f'{roster} needs a header row with the columns "name" and "photo".')


def _heads(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]


def _column(roster: Path, heads: list[str], wanted: tuple[str, ...]) -> int:
    head = next((head for head in wanted if head in heads), wanted[0])
    if heads.count(head) != 1:
        raise NightgateError(f'{roster} needs exactly one "{head}" column.')
    return heads.index(head)
