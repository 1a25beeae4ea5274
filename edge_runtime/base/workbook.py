"""The cells of an Excel workbook, as text."""

import io
import re
import sys
import zipfile
import zlib
from datetime import datetime

from edge_runtime.base.errors import NightgateError

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_MAX_UNPACKED_BYTES, _MAX_CELLS = 200_000_000, 20_000_000
_EXACT_BELOW = 1e15  # Excel keeps 15 digits of a number
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# A formula with no result stored. One whose result is empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]* t="str")[^<>]*>\s*<f(?:\s[^<>]*)?(?:/>|>[^<]*</f>)'
    rb"\s*(?:<v\s*/>|<v></v>)?\s*</c>"
)


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def read_sheets(name: str, data: bytes) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, from its first. A merged cell counts in each of its rows."""
    import python_calamine as calamine  # only for workbooks, so that a door never loads it

    sheets = {}
    try:
        book = calamine.CalamineWorkbook.from_filelike(_prepared(name, data))
        for about in book.sheets_metadata:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                continue
            if sys.version_info >= (3, 11):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            else:  # python-calamine 0.8, the last for Python 3.10, always loads them
                sheet = book.get_sheet_by_name(about.name)
            values = sheet.to_python(skip_empty_area=False)
            rows = [[_text(value) for value in row] for row in values]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            sheets[about.name] = rows
    except (calamine.CalamineError, *ZIP_ERRORS) as error:
        raise NightgateError(f"{name} is not a readable .xlsx file: {error}.") from error
    return sheets


def _prepared(name: str, data: bytes) -> io.BytesIO:
    """With error cells retyped as text. They would read as empty, and #REF! as no last day."""
    prepared = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(prepared, "w") as copy:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise NightgateError(f"{name} unpacks to over {_MAX_UNPACKED_BYTES // 10**6} MB.")
        for member in archive.infolist():
            with archive.open(member) as file:
                content = file.read(member.file_size)
            if "worksheets/" in member.filename:
                _check_span(name, content)
                _check_calculated(name, content)
                content = content.replace(b' t="e"', b' t="str"')
            copy.writestr(member.filename, content)
    prepared.seek(0)
    return prepared


def _check_span(name: str, sheet: bytes) -> None:
    """The reader allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    cells = _FILLED_CELL.findall(sheet)
    columns = max(map(_column_number, {letters for letters, _ in cells}), default=0)
    if columns * max((int(row) for _, row in cells), default=0) > _MAX_CELLS:
        raise NightgateError(
            f"A sheet of {name} spans over {_MAX_CELLS:,} cells. Delete any strays."
        )


def _check_calculated(name: str, sheet: bytes) -> None:
    """Scripts write formulas without results. They would read as empty, and so as no limit."""
    if cell := _UNCALCULATED.search(sheet):
        raise NightgateError(
            f"{name} has a formula in {cell[1].decode()} that was never calculated. "
            "Open it in a spreadsheet program, and save it again."
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _text(value: object) -> str:
    if isinstance(value, float) and abs(value) >= _EXACT_BELOW:
        return f"{value:E}"  # as Excel shows it, which no field takes for a number
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")
    return str(value)
