"""A whole site, master key included, in one file under a passphrase."""

import io
import os
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from edge_runtime import layout
from edge_runtime.bundle.store import FILES
from edge_runtime.config_file import read_config
from edge_runtime.errors import NightgateError
from edge_runtime.files import filling, write_atomically
from edge_runtime.fleet.recovery import after_restore
from edge_runtime.gallery.keys import KEY_BYTES, Cipher, MasterKey
from edge_runtime.layout import ACTIVE, CONFIG, DATABASE, OWNER
from edge_runtime.site import Site, key_file_of

MIN_PASSPHRASE = 12
_MAGIC, FORMAT = b"nightgate backup ", b"1\n"
_SALT_BYTES = 16
_KEY = "master.key"


def back_up(site: Site, file: Path, passphrase: str) -> None:
    """Safe while the door runs."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise NightgateError(f"A passphrase needs {MIN_PASSPHRASE} characters or more.")
    if file.exists():
        raise NightgateError(f"{file} exists. Choose another name.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive, tempfile.TemporaryDirectory() as folder:
        site.database.execute("VACUUM INTO ?", (snapshot := os.path.join(folder, DATABASE),))
        archive.write(snapshot, DATABASE)
        archive.writestr(_KEY, site.key.secret)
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
    salt = os.urandom(_SALT_BYTES)
    sealed = _cipher(passphrase, salt).seal(packed.getvalue(), "backup")
    write_atomically(file, _MAGIC + FORMAT + salt + sealed, mode=0o600)


def restore(file: Path, folder: Path, passphrase: str) -> None:
    """Into a folder that is new or empty."""
    data = file.read_bytes()
    if not data.startswith(_MAGIC + FORMAT):
        later = data.startswith(_MAGIC)
        raise NightgateError(
            f"{file} is {'of a later format. Upgrade Nightgate' if later else 'not a backup'}."
        )
    start = len(_MAGIC + FORMAT) + _SALT_BYTES
    try:
        packed = _cipher(passphrase, data[start - _SALT_BYTES : start]).open(data[start:], "backup")
    except NightgateError as error:
        raise NightgateError(f"The passphrase is wrong, or {file} is damaged.") from error

    with filling(folder), zipfile.ZipFile(io.BytesIO(packed)) as archive:
        for name in archive.namelist():
            if name != _KEY and _is_plain(name.removeprefix(f"{ACTIVE}/")):
                write_atomically(folder / name, archive.read(name), mode=0o600)
        layout.link(folder, ACTIVE, layout.shelve(folder, folder / ACTIVE))
        with closing(sqlite3.connect(folder / DATABASE)) as database:
            (site_id,) = database.execute("SELECT id FROM site").fetchone()
        key_file = key_file_of(folder, read_config(folder / CONFIG), site_id)
        if not key_file.exists():
            MasterKey.create(key_file, archive.read(_KEY))
        with Site(folder) as site:
            after_restore(site)


def _is_plain(name: str) -> bool:
    return Path(name).name == name


def _cipher(passphrase: str, salt: bytes) -> Cipher:
    return Cipher(Scrypt(salt, KEY_BYTES, n=2**17, r=8, p=1).derive(passphrase.encode()))
