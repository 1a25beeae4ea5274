"""How far a database had got, kept beside its master key, so that an older copy of it shows."""

import fcntl
import hashlib
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_runtime.base.files import private_folder

_FORMAT = 1
_RECORD = struct.Struct("<BQQ")  # the format and the progress; a CRC-32 of them follows


class Progress(NamedTuple):
    commits: int = 0
    access_changes: int = 0  # the commits that bear on who may enter


class Checkpoint:
    """It is written after each commit is on the disk, so it may lag the database but never lead.

    One that is missing, torn or cannot be written therefore proves nothing, and raises no alarm.
    """

    def __init__(self, key_file: Path, site_id: str, folder: Path) -> None:
        # One for each folder, so that a copy of a site does not make the original look old.
        place = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self.path = key_file.absolute().with_name(f"{site_id}.{place}.checkpoint")

    def read(self) -> Progress | None:
        with suppress(OSError), open(self.path, "rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return _unpack(file.read())
        return None

    def advance(self, progress: Progress) -> None:
        with suppress(OSError):
            if not self.path.exists():
                private_folder(self.path.parent)
            descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            with open(descriptor, "r+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                stored = _unpack(file.read()) or Progress()
                record = _RECORD.pack(_FORMAT, *map(max, stored, progress))
                os.pwrite(descriptor, record + _crc(record), 0)


def _unpack(content: bytes) -> Progress | None:
    record = content[: _RECORD.size]
    if len(record) < _RECORD.size or not content.startswith(_crc(record), _RECORD.size):
        return None
    return Progress(*_RECORD.unpack(record)[1:])


def _crc(record: bytes) -> bytes:
    return zlib.crc32(record).to_bytes(4, "little")
