"""Brings a site's pairs to the workstation, and keeps them off its disk."""

import fcntl
import hashlib
import io
import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import locked_folder, write_private
from edge_runtime.gallery.learning.pairs import SITE_ID, write_pairs
from edge_runtime.gallery.site_store import SiteStore
from export.deploy import Host, door_command

_MEMORY = Path("/dev/shm")
_ID = r"[0-9a-f-]{36}"
_ENTRY = re.compile(
    rf"{re.escape(SITE_ID)}|bundle/\w+\.\w+|{_ID}/{_ID}/(nir|vis)/[a-z]+-{_ID}\.jpg"
)


@dataclass(frozen=True)
class Collected:
    bundle: Path
    site_id: str
    people: dict[str, Path]  # each one's folder, by id


@contextmanager
def scratch_in_memory(out: Path) -> Iterator[Path]:
    """The same folder each time for one `out`, since a run resumes only on the same data path."""
    name = hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:16]
    prefix = f"nightgate-{os.getuid()}-"
    folder = _MEMORY / f"{prefix}{name}"
    with ExitStack() as stack:
        with locked_folder(_MEMORY):
            for other in _MEMORY.glob(f"{prefix}*"):
                _remove_if_abandoned(other)
            if folder.exists():
                raise NightgateError(f"Another `adapt` is at work on {out}.")
            folder.mkdir(mode=0o700)
            stack.enter_context(locked_folder(folder))
        stack.callback(shutil.rmtree, folder)
        yield folder


def _remove_if_abandoned(folder: Path) -> None:
    """A running command holds its folder's lock. One that was killed has let go of it."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder)


def collect(source: Path | Host, scratch: Path) -> Collected:
    if isinstance(source, Host):
        packed = io.BytesIO(source.output(door_command("learning", "pairs")))
    else:
        with SiteStore(source) as store:
            write_pairs(store, packed := io.BytesIO())
        packed.seek(0)
    arrived = scratch / "arrived"
    try:
        with tarfile.open(fileobj=packed, mode="r|") as archive:
            for entry in archive:
                content = archive.extractfile(entry) if entry.isreg() else None
                if content is None or not _ENTRY.fullmatch(entry.name):
                    raise NightgateError(f"The door sent {entry.name!r}, which is not a picture.")
                write_private(arrived / entry.name, content.read())
    except tarfile.TarError as error:
        raise NightgateError(f"The door's pictures did not arrive whole ({error}).") from error
    people = {folder.name: folder for folder in arrived.glob("*-*/*")}
    return Collected(arrived / "bundle", (arrived / SITE_ID).read_text(), people)
