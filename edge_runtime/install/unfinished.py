"""A folder that a restore is filling. It is no site until it is whole, and a retry clears it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import (
    locked_folder,
    private_folder,
    remove,
    sync_folder,
    write_private,
)
from edge_runtime.base.layout import ACTIVE, BUNDLE_FOLDERS, DATABASE, UNFINISHED

_JOURNALS = tuple(f"{DATABASE}-{suffix}" for suffix in ("journal", "wal", "shm"))


@contextmanager
def unfinished(folder: Path, names: list[str]) -> Iterator[Callable[[Path], None]]:
    """The marker lists what the restore makes, so that a retry removes nothing else.

    That is the database, the bundle, `names`, and any path passed to the function that is given.
    """
    existed = folder.exists()
    if existed and not folder.is_dir():
        raise NightgateError(f"{folder} is not an empty folder. Choose another.")
    marker = private_folder(folder) / UNFINISHED
    made = {ACTIVE, DATABASE, *_JOURNALS, *BUNDLE_FOLDERS}

    def claim(*paths: Path) -> None:
        made.update(path.parts[0] for path in paths)
        write_private(marker, json.dumps(sorted(made)).encode())

    with locked_folder(folder):
        _clear(folder)
        try:
            claim(*map(Path, names))
            yield claim
        except BaseException:
            _clear(folder)
            if not existed:
                folder.rmdir()
            raise
        sync_folder(folder)
        marker.unlink()
        sync_folder(folder)


def _clear(folder: Path) -> None:
    marker = folder / UNFINISHED
    made = json.loads(marker.read_bytes()) if marker.exists() else []
    drafts = tuple(f".{name}." for name in (*made, UNFINISHED))
    entries = [entry for entry in folder.iterdir() if entry.name not in (UNFINISHED, "lost+found")]
    if any(entry.name not in made and not entry.name.startswith(drafts) for entry in entries):
        raise NightgateError(f"{folder} is not an empty folder. Choose another.")
    for entry in entries:
        remove(entry)
    sync_folder(folder)
    marker.unlink(missing_ok=True)
