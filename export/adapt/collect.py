"""Brings a site's pairs to the workstation, and keeps them off its disk."""

import hashlib
import io
import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_private
from edge_runtime.gallery.learning.pairs import write_pairs
from edge_runtime.gallery.site_store import SiteStore
from export.deploy import Host, door_command

_MEMORY = Path("/dev/shm")
_ID = r"[0-9a-f-]{36}"
_ENTRY = re.compile(rf"bundle/\w+\.\w+|{_ID}/{_ID}/(nir|vis)/[a-z]+-{_ID}\.jpg")


@dataclass(frozen=True)
class Collected:
    bundle: Path
    site_id: str  # empty if nobody has pairs
    people: dict[str, Path]  # each one's folder, by id


@contextmanager
def scratch_in_memory(out: Path) -> Iterator[Path]:
    """The same folder each time for one `out`, since a run resumes only on the same data path."""
    name = hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:16]
    folder = _MEMORY / f"nightgate-{os.getuid()}-{name}"
    shutil.rmtree(folder, ignore_errors=True)  # what a kill left
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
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
    site_id = next((folder.parent.name for folder in people.values()), "")
    return Collected(arrived / "bundle", site_id, people)
