"""Photos that arrive ahead of their roster, examined once and kept until it is applied."""

import os
import tempfile
import weakref
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base.errors import StorageUnavailable
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.enrol import Enroller, Portrait
from edge_runtime.enrolment.portrait import Refused
from edge_runtime.gallery.person import Template
from edge_runtime.store.keys import KEY_BYTES, Cipher


class _Spool:
    """A file with no name, under a key that is only in memory. Both go with this object."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: BinaryIO | None = None
        self._cipher = Cipher(os.urandom(KEY_BYTES))

    def write(self, data: bytes) -> range:
        sealed = self._cipher.seal(data, "staged photo")
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                weakref.finalize(self, _close, self._file)
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(sealed)
            self._file.flush()
        except OSError as error:
            raise StorageUnavailable(f"The photos cannot be kept: {error.strerror}.") from error
        return range(start, start + len(sealed))

    def read(self, place: range) -> bytes:
        assert self._file
        sealed = os.pread(self._file.fileno(), len(place), place.start)
        return self._cipher.open(sealed, "staged photo")


def _close(file: BinaryIO) -> None:
    with suppress(OSError):  # on a full disk, it tries again to write what it could not
        file.close()


@dataclass(frozen=True)
class _Accepted:
    space: str
    template: Template
    note: str | None
    spool: _Spool
    jpeg_place: range


@dataclass(frozen=True)
class StagedPhoto:
    file_tag: bytes | None
    result: _Accepted | tuple[Reason, str | None]  # or why it is refused

    def portrait(self, space: str) -> Portrait:
        """Raises `Refused`, as examining the photo did."""
        result = self.result
        if not isinstance(result, _Accepted):
            raise Refused(*result)
        if result.space != space:
            raise Refused(Reason.ERROR, "the recogniser has changed; send it again")
        jpeg = result.spool.read(result.jpeg_place)
        return Portrait(result.template, jpeg, self.file_tag, result.note)


class Staging:
    """It keeps only each head and its template, which is what enrolment would store."""

    def __init__(self, folder: Path) -> None:
        self.photos: dict[str, StagedPhoto] = {}  # by name
        self._spool = _Spool(folder)

    def add(self, name: str, file: BinaryIO, read: Future[Picture], enroller: Enroller) -> None:
        file_tag = enroller.file_tag(file, read)
        try:
            portrait = enroller.examine(file, read, file_tag)
        except Refused as refusal:
            # The exception itself would keep the whole picture in memory, through its traceback.
            self.photos[name] = StagedPhoto(file_tag, (refusal.reason, refusal.detail))
            return
        place = self._spool.write(portrait.jpeg)
        accepted = _Accepted(enroller.space, portrait.template, portrait.note, self._spool, place)
        self.photos[name] = StagedPhoto(file_tag, accepted)
