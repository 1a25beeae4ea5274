"""A roster's photos, whether they lie on the disk, in a zip or in a request."""

import io
import posixpath
import unicodedata
import zipfile
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.base.workbook import ZIP_ERRORS
from edge_runtime.enrolment.enrol import Enroller, Portrait
from edge_runtime.enrolment.portrait import Refused
from edge_runtime.enrolment.staging import StagedPhoto, Staging
from edge_runtime.faces.photos import MAX_BYTES, UnreadableImage, is_visible

_UTF8_NAMES = 0x800  # a zip member's flag

Opener = Callable[[], Path | BinaryIO]  # raises `UnreadableImage`


@dataclass(frozen=True)
class PhotoFile:
    spelled: str  # as the roster gives it
    path: str  # as results give it
    open: Opener | None  # None for one that was staged, or not sent at all
    staged: StagedPhoto | None = None

    @property
    def at_hand(self) -> bool:
        return bool(self.open or self.staged)

    def portrait(
        self, enroller: Enroller, file_tag: bytes | None, read: Future[Picture] | None = None
    ) -> Portrait:
        """Of one that is at hand. Raises `Refused`."""
        if self.staged:
            return self.staged.portrait(enroller.space)
        assert self.open
        try:
            return enroller.examine(self.open(), read, file_tag)
        except UnreadableImage as error:
            raise Refused(Reason.UNREADABLE, str(error)) from error


FindPhoto = Callable[[str], PhotoFile]


def on_disk(folder: Path, spelled: str) -> PhotoFile:
    path = folder / spelled.replace("\\", "/")
    return PhotoFile(spelled, str(path), lambda: path)


class Archive:
    """A zip, read in place: nothing in it is ever written to the disk."""

    def __init__(self, name: str, archive: zipfile.ZipFile) -> None:
        self._name = name
        self._archive = archive
        members = {_member_path(member): member for member in archive.infolist()}
        self._members = {
            path: member
            for path, member in sorted(members.items())
            if not member.is_dir() and all(map(is_visible, path.split("/")))
        }
        self._by_key = {_path_key(path): path for path in self._members}

    @property
    def paths(self) -> list[str]:
        return list(self._members)

    def photo(self, folder: str, spelled: str) -> PhotoFile:
        path = posixpath.join(folder, spelled)
        if path not in self._members:
            path = self._by_key.get(_path_key(path), path)
        return PhotoFile(spelled, f"{self._name}/{path}", partial(self.open, path))

    def open(self, path: str, max_bytes: int = MAX_BYTES) -> io.BytesIO:
        member = self._members.get(path)
        if member is None:
            raise UnreadableImage("it is not in the zip")
        if member.file_size > max_bytes:
            raise UnreadableImage(f"larger than {max_bytes // 10**6} MB")
        try:
            with self._archive.open(member) as file:
                return io.BytesIO(file.read(member.file_size))
        except (OSError, *ZIP_ERRORS) as error:
            raise UnreadableImage("the zip is damaged, or has a password") from error


class Uploads:
    """Browsers send a file's name without its folder, so `Al/1.jpg` may arrive as `1.jpg`."""

    def __init__(self, files: Mapping[str, bytes], staging: Staging | None) -> None:
        staged = dict(staging.photos) if staging else {}
        self._staged = {_path_key(name): photo for name, photo in staged.items()}
        self._files = {_path_key(name): data for name, data in files.items()}
        self._claims: dict[str, set[str]] = {}

    def photo(self, spelled: str) -> PhotoFile:
        path = _path_key(spelled)
        if path in self._staged:
            return PhotoFile(spelled, spelled, None, self._staged[path])
        key = path if path in self._files else posixpath.basename(path)
        self._claims.setdefault(key, set()).add(path)
        return PhotoFile(spelled, spelled, partial(self._open, key) if key in self._files else None)

    def _open(self, key: str) -> BinaryIO:
        if len(self._claims[key]) > 1:
            raise UnreadableImage("several folders have a photo of this name; send them as a zip")
        return io.BytesIO(self._files[key])


def _path_key(path: str) -> str:
    """Windows and macOS take these for one file."""
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/"))).casefold()


def _member_path(member: zipfile.ZipInfo) -> str:
    path = member.filename
    if not member.flag_bits & _UTF8_NAMES:
        with suppress(UnicodeError):  # macOS writes UTF-8 and does not say so
            path = path.encode("cp437").decode()
    return posixpath.normpath(path.replace("\\", "/")).lstrip("/")
