"""Reads CSV files as spreadsheets save them."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.base.errors import NightgateError

MAX_BYTES, MAX_LINES = 50_000_000, 2_000_000
_HEADER_WITHIN_LINES = 50


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by heading, in lower case without spaces or punctuation
    fault: str | None


def read_bounded(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise NightgateError(f"{path} is larger than {MAX_BYTES // 10**6} MB.")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    return _lines(str(path), read_bounded(path))


def _lines(path: str, data: bytes) -> list[str]:
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None).readlines()
    except UnicodeDecodeError as error:
        raise NightgateError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error


def read_table(path: Path, *required: tuple[str, ...]) -> list[Row]:
    return parse_table(str(path), read_bounded(path), *required)


def parse_table(path: str, data: bytes, *required: tuple[str, ...]) -> list[Row]:
    """Each of `required` lists a column's spellings; the rows use the first of them."""
    lines = _lines(path, data)
    if len(lines) > MAX_LINES:
        raise NightgateError(f"{path} has more than {MAX_LINES:,} lines.")
    start, delimiter, written = _find_header(path, lines, required)
    heads = list(written)
    for spellings in required:
        head = next((head for head in spellings if head in heads), spellings[0])
        if heads.count(head) != 1:
            raise NightgateError(f'{path} needs exactly one "{head}" column.')
        heads[heads.index(head)] = spellings[0]

    rows = []
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * (len(heads) - len(row))
            if not any(cells) or _heads(cells) == written:
                continue
            named, line = dict(zip(heads, cells, strict=False)), start + reader.line_num
            fault = None
            if any(cells[len(heads) :]):
                fault = f"line {line} has more cells than the header; quote those with {delimiter}"
            for head, *_ in required:
                if "\n" in named[head]:
                    fault = (
                        fault or f"the {head} ending on line {line} spans lines; close its quote"
                    )
                if not named[head]:
                    fault = fault or f"line {line} has no {head}"
            rows.append(Row(line, named, fault))
    except csv.Error as error:
        raise NightgateError(f"{path}, line {start + reader.line_num}: {error}.") from error
    return rows


def _find_header(
    path: str, lines: list[str], required: tuple[tuple[str, ...], ...]
) -> tuple[int, str, list[str]]:
    """The line after the header, the delimiter that makes it one, and its headings."""
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            heads = _heads(line.split(delimiter))
            if len(heads) > 1 and all(set(heads) & set(spellings) for spellings in required):
                # Split again, properly: a quoted heading may hold the delimiter.
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                return index + 1, delimiter, _heads(cells)
    names = " and ".join(f'"{spellings[0]}"' for spellings in required)
    raise NightgateError(f"{path} needs a header row with {names} among its columns.")


def _heads(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
