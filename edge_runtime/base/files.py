"""Writes that a crash or a power cut cannot leave half done."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base.errors import NightgateError


def config_folder() -> Path:
    """Where this user's keys are."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "nightgate")


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def write_private(path: Path, data: bytes) -> None:
    with private_file(path) as file:
        file.write(data)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """For faces, names and secrets: only this user can read it, or the folders made for it."""
    private_folder(path.parent)
    with replacing(path, 0o600) as file:
        yield file


def require_new(path: Path) -> None:
    """For a file that a user names, where a slip could name the site's database or settings."""
    if path.exists():
        raise NightgateError(f"{path} exists. Choose another name.")


def private_folder(path: Path) -> Path:
    """Makes the folder and its missing parents for this user alone. Others keep their modes."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that becomes `path` if the block succeeds. The umask narrows `mode` as usual."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_of(path)
    try:
        with _drafting(draft, mode) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A draft folder that becomes `path` if the block succeeds. `path` must be absent or empty."""
    draft = _draft_of(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Refuses a `folder` that holds anything, and empties it again if the block fails.

    Unlike `new_folder`, this suits a mount point, a working directory or a read-only parent.
    """
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise NightgateError(f"{folder} is not an empty folder. Choose another.")
    private_folder(folder)
    try:
        yield
    except BaseException:
        for entry in folder.iterdir():
            remove(entry)
        if not existed:
            folder.rmdir()
        raise


def remove(path: Path) -> None:
    """A file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def point_link(link: Path, target: str) -> None:
    draft = _draft_of(link)
    draft.symlink_to(target)
    draft.replace(link)
    sync_folder(link.parent)


@contextmanager
def exclusively(lock: Path, otherwise: str) -> Iterator[None]:
    """Held across processes, and let go however this one ends."""
    lock.parent.mkdir(mode=0o700, exist_ok=True)
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise NightgateError(f"{otherwise} on {lock.absolute().parent.parent}.") from error
        yield


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Waits for its turn, so that two programs that rewrite one file do not undo each other."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _drafting(draft: Path, mode: int) -> Iterator[BinaryIO]:
    """The file gets its name only when it is whole, so that a kill leaves no part of it behind."""
    try:
        descriptor = os.open(draft.parent, os.O_WRONLY | os.O_TMPFILE, mode)
        named = False
    except OSError:  # FAT and NFS have no files without names
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        named = True
    with open(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fsync(descriptor)
        if not named:  # only with a src_dir_fd does Python call linkat, which follows this link
            os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
