"""All that a site stores, opened: settings, database, master key, people, events and doors."""

import copy
import getpass
import os
from functools import cached_property
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import CONFIG, DATABASE
from edge_runtime.gallery.people import People
from edge_runtime.settings.file import read_config
from edge_runtime.settings.schema import Config
from edge_runtime.store import lease
from edge_runtime.store.accounts import Accounts
from edge_runtime.store.clock import Clock
from edge_runtime.store.database import Database
from edge_runtime.store.doors import Doors
from edge_runtime.store.events import EventLog
from edge_runtime.store.keys import MasterKey, default_key_file

_DAY_SEC = 86400


class SiteStore:
    """It starts no model, so it opens quickly and needs no back end."""

    def __init__(self, folder: Path) -> None:
        if not (folder / CONFIG).is_file():
            raise NightgateError(
                f"{folder} is not a site: it has no {CONFIG}. "
                "Name one with --site, or make one with `nightgate init`."
            )
        self.folder = folder
        self.config = read_config(folder / CONFIG)
        self.database = Database(folder / DATABASE)
        [(self.id, key_check)] = self.database.execute("SELECT id, key_check FROM site")
        self.key_file = key_file_of(folder, self.config, self.id)
        self.key = MasterKey.load(self.key_file, key_check)
        self.people = People(self.database, self.key, current_user())
        self.events = EventLog(
            self.database, self.key.events, self.id, self.config.storage.keep_events
        )

    @property
    def author(self) -> str:
        return self.people.author

    @property
    def doors(self) -> Doors:
        return Doors(self.folder, self.id, self.database, self.events, self.author)

    @property
    def accounts(self) -> Accounts:
        return Accounts(self.database, self.author)

    @property
    def lockdown(self) -> bool:
        return lease.locked_down(self.database)

    @cached_property
    def clock(self) -> Clock:
        last = self.events.own_last()
        return Clock(last.time if last else 0)

    def acting_for(self, author: str) -> "SiteStore":
        """The same open store, with changes recorded as another's. Close the original only."""
        other = copy.copy(self)
        other.people = People(self.database, self.key, author)
        return other

    def expire_events(self) -> None:
        # Never by a clock in doubt: one that leapt ahead would erase the whole log.
        if (days := self.config.storage.keep_days) and (now := self.clock.now()):
            self.events.expire(now - days * _DAY_SEC)

    def path(self, setting: str) -> Path:
        """The file that a setting names."""
        return self.folder / os.path.expanduser(setting)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "SiteStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def key_file_of(folder: Path, config: Config, site_id: str) -> Path:
    named = config.storage.key_file
    return folder / os.path.expanduser(named) if named else default_key_file(site_id)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's or a dynamic user's id has no name
        return f"uid {os.getuid()}"
