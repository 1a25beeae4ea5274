"""Makes a site's folder: its first bundle, master key, database and settings."""

import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from edge_runtime.base import layout
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import filling, write_private
from edge_runtime.base.layout import ACTIVE, CONFIG, DATABASE
from edge_runtime.settings.file import render_config
from edge_runtime.settings.schema import Config
from edge_runtime.store.database import Database
from edge_runtime.store.events import EventLog
from edge_runtime.store.keys import MasterKey, default_key_file


def make_site(folder: Path, config: Config, write_bundle: Callable[[Path], None]) -> None:
    """Whole or not at all, in a folder that is new or empty."""
    site_id = str(uuid.uuid4())
    key_file = default_key_file(site_id)
    if key_file.resolve().is_relative_to(folder.resolve()):
        raise NightgateError(f"The master key would lie inside {folder}. Choose another folder.")
    with filling(folder):
        write_bundle(folder / "first")
        layout.link(folder, ACTIVE, layout.shelve(folder, folder / "first"))
        key = MasterKey.create(key_file)
        with closing(Database(folder / DATABASE, create=True)) as database:
            database.execute("INSERT INTO site VALUES (?, ?)", (site_id, key.check))
            database.use_key(key.seals, None, new=True)
            EventLog(database, key.events, site_id, config.storage.keep_events).begin()
        # Last, since it marks a site. Private, since a camera's URL holds a password.
        write_private(folder / CONFIG, render_config(config).encode())
