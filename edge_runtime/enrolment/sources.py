"""Opens what people give as a roster: a table, a folder of photos, or a zip of either."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import name_key, tidy_name
from edge_runtime.base.tables import MAX_BYTES, ZIP_START, read_bounded
from edge_runtime.base.workbook import ZIP_ERRORS, is_workbook
from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.photo_files import Archive, FindPhoto, Uploads, on_disk
from edge_runtime.enrolment.roster import Entry, Roster, parse_roster
from edge_runtime.enrolment.staging import Staging
from edge_runtime.faces.photos import SUFFIXES, UnreadableImage, files_under, visible_entries

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
# What browsers, Windows and macOS add to the name of a second file.
_COPY_MARK = re.compile(r"( \(\d+\)| - Copy| copy( \d+)?){1,4}$")
_CAMERA_NAME = re.compile(r"(img|image|dsc[fn]?|pxl|photo|screenshot)[-_ \d.]*", re.IGNORECASE)


@contextmanager
def open_roster(source: Path, columns: Columns) -> Iterator[Roster]:
    """Its photos can be read until the block ends."""
    if not source.exists():
        raise NightgateError(f"There is no folder or roster at {source}.")
    if source.is_dir():
        yield _from_folder(source)
        return
    if source.is_file() and zipfile.is_zipfile(source):
        with _opened_zip(str(source), source) as archive:
            if not is_workbook(archive):
                yield _from_zip(str(source), archive, columns)
                return
    yield parse_roster(str(source), read_bounded(source), columns, partial(on_disk, source.parent))


def uploaded_roster(
    name: str,
    data: bytes,
    photos: Mapping[str, bytes],
    columns: Columns,
    staging: Staging | None = None,
) -> Roster:
    """It never names a file of this machine."""
    if data.startswith(ZIP_START):
        archive = _opened_zip(name, io.BytesIO(data))
        if not is_workbook(archive):
            return _from_zip(name, archive, columns)
    return parse_roster(name, data, columns, Uploads(photos, staging).photo)


def _opened_zip(name: str, file: Path | io.BytesIO) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (ValueError, *ZIP_ERRORS) as error:
        raise NightgateError(f"{name} is damaged: {error}.") from error


def _from_folder(folder: Path) -> Roster:
    paths = []
    for entry in visible_entries(folder):
        files = [file.relative_to(folder).as_posix() for file in files_under(entry)]
        paths += files or [f"{entry.name}/"]
    return _from_photos(str(folder), paths, partial(on_disk, folder))


def _from_zip(name: str, opened: zipfile.ZipFile, columns: Columns) -> Roster:
    if "content.xml" in opened.namelist():
        raise NightgateError(f"{name} is an OpenDocument file. Save it as .xlsx or CSV.")
    archive = Archive(name, opened)
    tables = [path for path in archive.paths if path.lower().endswith(_TABLE_SUFFIXES)]
    if len(tables) > 1:
        raise NightgateError(f"{name} holds several rosters: {', '.join(tables[:5])}. Keep one.")
    if tables:
        try:
            data = archive.open(tables[0], MAX_BYTES).getvalue()
        except UnreadableImage as error:
            raise NightgateError(f"{name}/{tables[0]} cannot be read: {error}.") from error
        find_photo = partial(archive.photo, posixpath.dirname(tables[0]))
        return parse_roster(f"{name}/{tables[0]}", data, columns, find_photo)
    wrapper = _wrapping_folder(archive.paths)
    paths = [path.removeprefix(wrapper) for path in archive.paths]
    return _from_photos(name, paths, partial(archive.photo, wrapper))


def _wrapping_folder(paths: list[str]) -> str:
    """Zipping a folder puts everything under its name, which is nobody's."""
    tops = {path.partition("/")[0] for path in paths}
    if len(tops) != 1 or not all("/" in path for path in paths):
        return ""
    inside = [path.partition("/")[2] for path in paths]
    stems = [PurePosixPath(path).stem for path in inside]
    is_one_person = not any("/" in path for path in inside) and all(
        _CAMERA_NAME.fullmatch(stem) or (stem.isdecimal() and len(stem) < 3) for stem in stems
    )
    return "" if is_one_person else f"{tops.pop()}/"


def _from_photos(name: str, paths: list[str], find_photo: FindPhoto) -> Roster:
    """A photo belongs to the person whom its subfolder names, or else to the one that it names."""
    tables = [path for path in paths if "/" not in path and path.lower().endswith(_TABLE_SUFFIXES)]
    entries: dict[str, Entry] = {}
    for path in paths:
        try:
            person = _owner(path, tables)
        except NightgateError as error:
            owner = path.partition("/")[0] if "/" in path else ""
            entries[f"\0{path}"] = Entry(owner, photos=[find_photo(path)], fault=str(error))
        else:
            entries.setdefault(name_key(person), Entry(person)).photos.append(find_photo(path))
    if not entries:
        raise NightgateError(f"{name} lists no photos.")
    return Roster(name, list(entries.values()))


def _owner(path: str, tables: list[str]) -> str:
    if path.endswith("/"):
        raise NightgateError("the folder holds no photo")
    if "/" in path:
        return tidy_name(path.partition("/")[0])
    file = PurePosixPath(path)
    if tables:  # enrolled by their file names, people would lack the limits that it gives them
        raise NightgateError(f"the folder holds the roster {tables[0]}; import that instead")
    if file.suffix.lower() not in SUFFIXES:
        raise NightgateError("it is not a photo")
    name = _COPY_MARK.sub("", file.stem)
    if _CAMERA_NAME.fullmatch(name):
        raise NightgateError("name the file after the person, or put it in a subfolder that is")
    return tidy_name(name)
