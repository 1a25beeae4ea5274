"""All that a site stores, opened: settings, database, master key, people, events and doors."""

import copy
import getpass
import logging
import math
import os
import sys
import time
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path

from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.layout import CONFIG, DATABASE, UNFINISHED
from edge_runtime.gallery.people import People
from edge_runtime.settings.file import files_made_out, read_config
from edge_runtime.settings.schema import Config
from edge_runtime.settings.storage import StorageConfig
from edge_runtime.store import lockdown
from edge_runtime.store.accounts import Accounts
from edge_runtime.store.checkpoint import Checkpoint
from edge_runtime.store.clock import Clock
from edge_runtime.store.database import Database
from edge_runtime.store.doors import Doors
from edge_runtime.store.events import EventLog
from edge_runtime.store.keys import KEY_BYTES, MasterKey, default_key_file

log = logging.getLogger(__name__)
_DAY_SEC = 86400
_EXPIRE_EVERY_SEC = 600


class SiteStore:
    """It starts no model, so it opens quickly and needs no back end."""

    def __init__(self, folder: Path, despite_typos: bool = False, restoring: bool = False) -> None:
        if (folder / UNFINISHED).exists() and not restoring:
            raise NightgateError(
                f"{folder} is not a site: its restore did not finish. Run the restore again."
            )
        if not (folder / CONFIG).is_file():
            raise NightgateError(
                f"{folder} is not a site: it has no {CONFIG}. "
                "Name one with --site, or make one with `nightgate init`."
            )
        self.folder = folder
        self.config_fault: str | None = None
        try:
            self.config = read_config(folder / CONFIG)
        except NightgateError as error:
            if not despite_typos:
                raise
            self.config_fault = str(error)
            # The real limits are unknown, so nothing may be erased by them.
            self.config = Config(storage=StorageConfig(keep_events=sys.maxsize))
        self._expired_sec = -math.inf
        self._just_upgraded = False
        self.database = Database(folder / DATABASE, migrate=False)
        try:
            self._unlock()
        except BaseException:
            self.database.close()
            raise
        self.events = EventLog(
            self.database, self.key.events, self.id, self.config.storage.keep_events
        )
        if self._just_upgraded:  # until now its hours were in site.toml alone
            self.doors.hours.stored()
        if self.database.wipe_owed:
            self.database.wipe_journal()

    @classmethod
    def for_revocation(cls, folder: Path) -> "SiteStore":
        """A typo must hold up no revocation, lockdown or backup: they need only the database."""
        store = cls(folder, despite_typos=True)
        if store.config_fault:
            log.warning("Warning: %s A door cannot start until that is mended.", store.config_fault)
        return store

    def _unlock(self) -> None:
        [(self.id, key_check)] = self.database.execute("SELECT id, key_check FROM site")
        self.key_setting = self.config.storage.key_file
        if self.config_fault:
            self.key_setting = self._made_out_key_setting(key_check)
        self.key_file = key_file_of(self.folder, self.key_setting, self.id)
        try:
            self.key = MasterKey.load(self.key_file, key_check)
        except NightgateError as error:
            if self.config_fault and not self.key_file.exists():
                message = f"{self.config_fault} Mend that, since the master key was not found."
                raise NightgateError(message) from error
            raise
        self.people = People(self.database, self.key, current_user(), self.today)
        checkpoint = Checkpoint(self.key_file, self.id, self.folder)
        self.database.use_key(self.key.seals, checkpoint, self._adopt_released)

    def _made_out_key_setting(self, key_check: bytes) -> str:
        """Among the files that faulty settings name. Another setting can be `key_file` too."""
        for named in files_made_out(self.folder / CONFIG):
            path = self.path(named)
            with suppress(OSError, ValueError):
                if path.stat().st_size != KEY_BYTES:
                    continue
                if MasterKey(path.read_bytes()).check == key_check:
                    return named
        return ""

    def _adopt_released(self) -> None:
        self.people.adopt_released()
        self._just_upgraded = True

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
        return lockdown.is_on(self.database)

    @cached_property
    def clock(self) -> Clock:
        last = self.events.own_last()
        return Clock(self.database, last.time if last else 0)

    def today(self) -> date:
        """In the site's time zone. A clock that leaps ahead does not move it."""
        return self.doors.hours.in_force().local_time(self.clock.last_believed()).date()

    def acting_for(self, author: str) -> "SiteStore":
        """The same open store, with changes recorded as another's. Close the original only."""
        other = copy.copy(self)
        other.people = People(self.database, self.key, author, self.today)
        return other

    def moved(self) -> bool:
        """Whether the folder was renamed or replaced, so that later changes miss this store."""
        return self.database.moved()

    def verify(self) -> int:
        """Raises if anything was altered. Returns the number of events."""
        count = self.events.verify()
        self.people.verify()
        return count

    def tend(self) -> None:
        """Housekeeping, for a running door or hub to call every few seconds."""
        with suppress(StorageUnavailable):
            self.clock.remember()
            if time.monotonic() - self._expired_sec > _EXPIRE_EVERY_SEC:
                self._expired_sec = time.monotonic()
                self.expire_events()
                self.expire_snapshots()
            if self.database.wipe_owed:
                self.database.wipe_journal()

    def expire_events(self) -> None:
        # Never by a clock in doubt: one that leapt ahead would erase the whole log.
        days = self.config.storage.keep_days
        if days and (cutoff := self.clock.surely_before(days * _DAY_SEC)):
            self.events.expire(cutoff)

    def expire_snapshots(self) -> None:
        cutoff = self.clock.surely_before(self.config.storage.snapshot_days * _DAY_SEC)
        if cutoff and not self.config_fault:
            self.database.execute("DELETE FROM snapshots WHERE time < ?", (cutoff,))

    def path(self, setting: str) -> Path:
        """The file that a setting names."""
        return self.folder / os.path.expanduser(setting)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "SiteStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def key_file_of(folder: Path, named: str, site_id: str) -> Path:
    """`named` is the value of `storage.key_file`."""
    return folder / os.path.expanduser(named) if named else default_key_file(site_id)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's or a dynamic user's id has no name
        return f"uid {os.getuid()}"
