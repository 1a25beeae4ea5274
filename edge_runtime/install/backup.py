"""A whole site, master key included, in one file under a passphrase."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from typing import IO

from edge_runtime.base import layout
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import filling, replacing
from edge_runtime.base.layout import ACTIVE, CONFIG, DATABASE, OWNER
from edge_runtime.bundle.store import FILES
from edge_runtime.fleet.recovery import after_restore
from edge_runtime.gallery.site_store import key_file_of
from edge_runtime.install.sealed_file import seal, unseal
from edge_runtime.settings.file import read_config
from edge_runtime.site import Site
from edge_runtime.store.keys import MasterKey

MIN_PASSPHRASE = 12
_KEY = "master.key"


def back_up(site: Site, file: Path, passphrase: str) -> None:
    """Safe while the door runs."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise NightgateError(f"A passphrase needs {MIN_PASSPHRASE} characters or more.")
    if file.exists():
        raise NightgateError(f"{file} exists. Choose another name.")
    with tempfile.TemporaryFile() as packed:
        _pack(site, packed)
        packed.seek(0)
        seal(packed, file, passphrase)


def _pack(site: Site, packed: IO[bytes]) -> None:
    with zipfile.ZipFile(packed, "w") as archive, tempfile.TemporaryDirectory() as folder:
        site.database.execute("VACUUM INTO ?", (snapshot := os.path.join(folder, DATABASE),))
        archive.write(snapshot, DATABASE)
        archive.writestr(_KEY, site.store.key.secret)
        config, assistant = site.config, site.config.home_assistant
        secrets = [config.osdp.key_file, config.webhook.secret_file]
        secrets += [assistant.password_file, assistant.ca_file]
        for name in {
            CONFIG,
            OWNER,
            *(f"{ACTIVE}/{name}" for name in FILES),
            *filter(_is_plain, secrets),
        }:
            if (site.folder / name).is_file():
                archive.writestr(name, (site.folder / name).read_bytes())


def restore(file: Path, folder: Path, passphrase: str) -> None:
    """Into a folder that is new or empty."""
    with tempfile.TemporaryFile() as packed:
        unseal(file, packed, passphrase)
        _unpack(packed, folder)


def _unpack(packed: IO[bytes], folder: Path) -> None:
    with filling(folder), zipfile.ZipFile(packed) as archive:
        for name in archive.namelist():
            if name != _KEY and _is_plain(name.removeprefix(f"{ACTIVE}/")):
                with archive.open(name) as source, replacing(folder / name, 0o600) as target:
                    shutil.copyfileobj(source, target)
        layout.link(folder, ACTIVE, layout.shelve(folder, folder / ACTIVE))
        with closing(sqlite3.connect(folder / DATABASE)) as database:
            (site_id,) = database.execute("SELECT id FROM site").fetchone()
        key_file = key_file_of(folder, read_config(folder / CONFIG), site_id)
        if not key_file.exists():
            MasterKey.create(key_file, archive.read(_KEY))
        with Site(folder) as site:
            after_restore(site.store)


def _is_plain(name: str) -> bool:
    return Path(name).name == name
