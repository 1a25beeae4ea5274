"""A whole site, master key included, in one file under a passphrase."""

import json
import logging
import os
import shutil
import time
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from edge_runtime.base import layout
from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.files import private_file, require_new
from edge_runtime.base.layout import ACTIVE, CONFIG, DATABASE, OWNER
from edge_runtime.bundle.store import FILES
from edge_runtime.fleet.recovery import after_restore
from edge_runtime.gallery.site_store import SiteStore, key_file_of
from edge_runtime.install.sealed_file import sealing, unsealed
from edge_runtime.install.unfinished import unfinished
from edge_runtime.settings.file import files_made_out, files_named, read_config, repoint_files
from edge_runtime.site import Site
from edge_runtime.store import audit, hold
from edge_runtime.store.checkpoint import Checkpoint
from edge_runtime.store.database import Database
from edge_runtime.store.dump import load_dump, write_dump
from edge_runtime.store.keys import MasterKey

log = logging.getLogger(__name__)
MIN_PASSPHRASE = 12
# Entries of the archive, besides the site's own files under their own names.
_KEY = "master.key"
_DUMP = "database.jsonl"
_CONTENTS = "backup.json"  # its time, the key's setting, and each outside file's setting
_OUTSIDE = "restored-files"


def back_up(site: Site | SiteStore, file: Path, passphrase: str) -> None:
    """Safe while the door runs."""
    store = site.store if isinstance(site, Site) else site
    if len(passphrase) < MIN_PASSPHRASE:
        raise NightgateError(f"A passphrase needs {MIN_PASSPHRASE} characters or more.")
    require_new(file)
    files, outside = _files_of(store)
    contents = {"time": time.time(), "outside": outside, "key_file": store.key_setting}
    with sealing(file, passphrase) as plain, zipfile.ZipFile(plain, "w") as archive:
        archive.writestr(_CONTENTS, json.dumps(contents))
        archive.writestr(_KEY, store.key.secret)
        for name, path in files.items():
            archive.writestr(name, path.read_bytes())
        with archive.open(_DUMP, "w", force_zip64=True) as dump:
            write_dump(store.database, dump)
    with suppress(StorageUnavailable):  # a full disk is a good reason for a backup
        audit.record(store.database, store.author, "backed_up", "the site")


def restore(file: Path, folder: Path, passphrase: str) -> None:
    """Into a folder that is new or empty, or that an interrupted restore left.

    The site admits nobody until it is confirmed.
    """
    with unsealed(file, passphrase) as plain, zipfile.ZipFile(plain) as archive:
        names = [
            x for x in archive.namelist() if x not in (_KEY, _DUMP, _CONTENTS) and _is_inside(x)
        ]
        with unfinished(folder, names) as claim:
            for name in names:
                with archive.open(name) as source, private_file(folder / name) as target:
                    shutil.copyfileobj(source, target)
            layout.adopt_bundles(folder)
            if _DUMP in archive.namelist():
                with archive.open(_DUMP) as dump:
                    load_dump(dump, folder / DATABASE)
                contents = json.loads(archive.read(_CONTENTS))
            else:  # format 1, which holds the database's own file
                made = time.mktime((*archive.getinfo(_KEY).date_time, 0, 0, -1))
                key_file = read_config(folder / CONFIG).storage.key_file
                contents = {"time": made, "outside": {}, "key_file": key_file}
            _use_outside_files(folder, contents["outside"])
            _place_key(folder, contents["key_file"], archive.read(_KEY), claim)
            store = SiteStore(folder, despite_typos=True, restoring=True)
            with store, store.database.transaction():
                hold.after_restore(store.database, contents["time"])
                after_restore(store)


def _files_of(store: SiteStore) -> tuple[dict[str, Path], dict[str, str]]:
    """Each file by its name in the archive; and, by setting, the names of those from outside."""
    bundle = (store.folder / ACTIVE).resolve()  # once, in case another is activated meanwhile
    files = {f"{ACTIVE}/{name}": bundle / name for name in FILES}
    files |= {name: store.folder / name for name in (CONFIG, OWNER)}
    outside = {}
    for number, (setting, is_default) in enumerate(_files_named(store).items()):
        path = store.path(setting)
        if not path.is_file():
            if not is_default:
                log.warning("Warning: site.toml names %s, which is not there.", path)
            continue
        name = os.path.normpath(os.path.expanduser(setting))
        if not _is_inside(name):
            name = outside[setting] = f"{_OUTSIDE}/{number}/{path.name}"
        files[name] = path
    return {name: path for name, path in files.items() if path.is_file()}, outside


def _files_named(store: SiteStore) -> dict[str, bool]:
    named = files_named(store.config)
    if store.config_fault:
        made_out = files_made_out(store.folder / CONFIG)
        named |= {setting: True for setting in made_out if setting != store.key_setting}
        log.warning("The backup may lack a file that a faulty line names. Back up again later.")
    return named


def _use_outside_files(folder: Path, outside: dict[str, str]) -> None:
    """A file from outside the site is restored inside it, unless it is still where it was."""
    moved = {}
    for setting, name in outside.items():
        original = folder / os.path.expanduser(setting)
        if os.access(original, os.R_OK) and original.read_bytes() == (folder / name).read_bytes():
            (folder / name).unlink()
        else:
            moved[setting] = name
    if not moved:
        return
    try:
        read_config(folder / CONFIG)
    except NightgateError:
        for setting, name in moved.items():
            log.warning("%s is now %s. Say so when you mend site.toml.", setting, folder / name)
        return
    repoint_files(folder / CONFIG, moved)
    for setting, name in moved.items():
        log.info("%s is now %s, and site.toml says so.", setting, folder / name)


def _place_key(folder: Path, setting: str, secret: bytes, claim: Callable[[Path], None]) -> None:
    with closing(Database(folder / DATABASE, migrate=False)) as database:
        [(site_id,)] = database.execute("SELECT id FROM site")
    key_file = key_file_of(folder, setting, site_id)
    if key_file.resolve().is_relative_to(folder.resolve()):
        claim(key_file.resolve().relative_to(folder.resolve()))
        claim(Checkpoint(key_file, site_id, folder).path.resolve().relative_to(folder.resolve()))
    if not key_file.exists():
        MasterKey.create(key_file, secret)


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
