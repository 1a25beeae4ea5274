"""Tables as spreadsheets save them: CSV in its many dialects, and .xlsx."""

import codecs
import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.workbook import read_sheets

MAX_BYTES, MAX_LINES = 50_000_000, 2_000_000
ZIP_START = b"PK\x03\x04"
_OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"
_HEADER_WITHIN_LINES = 50
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")

_Lines = Iterable[tuple[int, list[str]]]  # the number of a row's first line, and its cells
IsHeader = Callable[[list[str]], bool]  # is given `heading_key` of each cell


@dataclass(frozen=True)
class Table:
    headings: list[str]  # as written
    rows: list[tuple[int, list[str]]]  # a line's number, and at least a cell for each heading


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by `heading_key`
    fault: str | None


def heading_key(heading: str) -> str:
    """In lower case, without spaces or punctuation."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", heading)).casefold()


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise NightgateError(f"{path} is larger than {MAX_BYTES // 10**6} MB.")
    return data


def read_lines(path: Path) -> list[str]:
    return _text_lines(str(path), read_bounded(path))


def read_table(path: Path, *required: tuple[str, ...]) -> list[Row]:
    """Each of `required` lists a column's spellings; the rows use the first of them."""
    table = parse_table(
        str(path), read_bounded(path), lambda keys: all(set(keys) & set(x) for x in required)
    )
    if table is None or len(table.headings) < 2:
        names = " and ".join(f'"{spellings[0]}"' for spellings in required)
        raise NightgateError(f"{path} needs a header row with {names} among its columns.")
    keys = [heading_key(heading) for heading in table.headings]
    for spellings in required:
        key = next(key for key in spellings if key in keys)
        if keys.count(key) != 1:
            raise NightgateError(f'{path} needs exactly one "{key}" column.')
        keys[keys.index(key)] = spellings[0]
    rows = []
    for line, cells in table.rows:
        named = dict(zip(keys, cells, strict=False))
        empty = [f"line {line} has no {key}" for key, *_ in required if not named[key]]
        rows.append(Row(line, named, overflow(table, line, cells) or next(iter(empty), None)))
    return rows


def overflow(table: Table, line: int, cells: list[str]) -> str | None:
    if any(cells[len(table.headings) :]):
        return f"line {line} has more cells than the header; quote those that hold its separator"
    return None


def parse_table(name: str, data: bytes, is_header: IsHeader) -> Table | None:
    """What lies under the header, less empty rows and repeats of it. None if there is no header."""
    if data.startswith(_OLD_EXCEL_START):
        raise NightgateError(f"{name} is an .xls file, or has a password. Save it as plain .xlsx.")
    if data.startswith(ZIP_START):
        return _from_workbook(name, data, is_header)
    lines = _text_lines(name, data)
    if len(lines) > MAX_LINES:
        raise NightgateError(f"{name} has more than {MAX_LINES:,} lines.")
    found = _find_header(lines, is_header)
    return _table(_records(name, lines, *found)) if found else None


def spreadsheet_csv(rows: Iterable[Iterable[object]]) -> str:
    """Lines of CSV in which no cell runs as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _text_lines(name: str, data: bytes) -> list[str]:
    """Excel writes UTF-16 with a mark, UTF-8, or Windows-1252, which is hardly ever valid UTF-8."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text or "\N{REPLACEMENT CHARACTER}" in text:
        raise NightgateError(f'{name} is not a table of text. Save it as "CSV UTF-8" or .xlsx.')
    return io.StringIO(text, newline=None).readlines()


def _find_header(lines: list[str], is_header: IsHeader) -> tuple[int, str] | None:
    """The header's index, and the delimiter that makes it one. A title is a single cell."""
    single = None
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in sorted(",;\t|", key=line.count, reverse=True):
            keys = [heading_key(cell) for cell in line.split(delimiter)]
            if is_header(keys):
                if len(keys) > 1:
                    return index, delimiter
                single = single or (index, delimiter)
    return single


def _records(name: str, lines: list[str], start: int, delimiter: str) -> _Lines:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    first = start
    try:
        for cells in reader:
            end = start + reader.line_num
            if end > first + 1:
                # A quote that was left open swallows the rows below it. Only `strict` notices.
                spanned = [line.rstrip() + "\n" for line in lines[first:end]]
                list(csv.reader(spanned, reader.dialect, strict=True))
            yield first + 1, cells
            first = end
    except csv.Error as error:
        raise NightgateError(
            f"{name}, line {first + 1}: a quote is not closed, or a cell is too long. Mend it."
        ) from error


def _from_workbook(name: str, data: bytes, is_header: IsHeader) -> Table | None:
    tables = {}
    for title, rows in read_sheets(name, data).items():
        for index, cells in enumerate(rows[:_HEADER_WITHIN_LINES]):
            if is_header([heading_key(cell) for cell in cells]):
                tables[title] = _table(enumerate(rows[index:], index + 1))
                break
    filled = [title for title, table in tables.items() if table.rows]
    if len(filled) > 1:
        raise NightgateError(f"{name} has a table on each of {', '.join(filled)}. Keep one sheet.")
    return tables[filled[0]] if filled else next(iter(tables.values()), None)


def _table(lines: _Lines) -> Table:
    stripped: Iterator[tuple[int, list[str]]] = (
        (line, [cell.strip() for cell in cells]) for line, cells in lines
    )
    _, headings = next(stripped)
    rows = []
    for line, cells in stripped:
        cells.extend(itertools.repeat("", len(headings) - len(cells)))
        if any(cells) and not _repeats(cells, headings):
            rows.append((line, cells))
    return Table(headings, rows)


def _repeats(cells: list[str], headings: list[str]) -> bool:
    pairs = zip(cells, headings, strict=False)
    return all(heading_key(cell) == heading_key(heading) for cell, heading in pairs)
