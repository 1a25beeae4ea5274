"""The one store for the hours of a site's own door, its time zone and its closed days.

They are kept in the database, where the door and every interface read them. Each of the four
settings follows `site.toml` until it is set in the console or by a command, which takes it out of
that file. If it comes back there with another value, neither side wins: the door admits only whom
both would, until the owner chooses.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.layout import CONFIG
from edge_runtime.base.message import Message
from edge_runtime.settings.file import change_settings, read_config
from edge_runtime.settings.policy import Hours, PolicyConfig, describe
from edge_runtime.settings.schema import Config
from edge_runtime.store import audit, lease
from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import Stamp
from edge_runtime.store.hours_notices import clash_notice, file_notices
from edge_runtime.store.hours_sources import (
    CALENDAR_KEYS,
    Values,
    clashes,
    combined,
    kept_when_left_out,
    stated_by,
)

log = logging.getLogger(__name__)

_FACT = "hours"


class StoredHours(Message):
    format: Literal[1] = 1
    from_file: Values  # as site.toml last gave them
    chosen: Values = Field(default_factory=dict)  # set in the console or by a command
    before_joining: Values = Field(default_factory=dict)  # site.toml's, when a hub took over
    stamps: dict[str, Stamp] = Field(default_factory=dict)
    # These are here too so that a typo in site.toml holds back no lockdown or revocation.
    door_name: str = Config().door.name
    max_offline_hours: float = Config().fleet.max_offline_hours

    def stamp(self, key: str) -> Stamp:
        return self.stamps.get(key, Stamp())

    @property
    def calendar_time(self) -> float:
        return max(self.stamp(key).time for key in CALENDAR_KEYS)


class HoursStore:
    def __init__(self, folder: Path, database: Database) -> None:
        self._file = folder / CONFIG
        self._database = database

    def in_force(self, stored: StoredHours | None = None) -> Hours:
        """`stored` saves a second reading."""
        return combined(*self._sides(stored or self.stored()))

    def stored(self) -> StoredHours:
        """After taking in any change to site.toml, which therefore needs no reload."""
        stored = self._read()
        config = self.config()
        if config is None or (stored and self._following(stored, config) == stored):
            return stored or StoredHours(from_file={"schedules": {}})  # unread hours admit nobody
        with suppress(StorageUnavailable), self._database.transaction():
            return self._store_file(config)
        return self._following(stored, config)

    def config(self) -> Config | None:
        """site.toml as it is now, or None while it has a fault."""
        try:
            return _current_config(self._file)
        except (NightgateError, OSError):
            return None

    def choose(self, values: Mapping[str, Any], author: str, stamp: Stamp | None = None) -> None:
        """Sets some fields of `Hours`. Call `tidy_file` once the transaction has committed."""
        with self._database.transaction():
            stored = self.stored()
            chosen = Hours(**values).model_dump(mode="json", include=set(values))
            stamps = {key: stamp or stored.stamp(key).next(author) for key in values}
            changes = {"chosen": stored.chosen | chosen, "stamps": stored.stamps | stamps}
            self._write(stored.model_copy(update=changes))

    def tidy_file(self, *keys: str) -> None:
        """Takes chosen settings out of site.toml, which must not show what is not in force."""
        config = self.config()
        stated = [key for key in keys if not config or key in config.policy.model_fields_set]
        if not stated:
            return
        try:
            change_settings(self._file, {"policy": dict.fromkeys(stated)})
        except (NightgateError, OSError) as error:
            log.warning("The old %s could not be taken out of %s: %s", stated[0], CONFIG, error)
            return
        # Or the next reading would take this for an edit of the owner's.
        with self._database.transaction():
            if stored := self._read():
                kept = {key: x for key, x in stored.from_file.items() if key not in stated}
                self._write(stored.model_copy(update={"from_file": kept}))

    def follow_file(self, author: str) -> None:
        """Gives site.toml back every setting that it states."""
        _current_config(self._file)
        with self._database.transaction():
            stored = self.stored()
            given_back = stored.chosen.keys() & stored.from_file.keys()
            chosen = {key: value for key, value in stored.chosen.items() if key not in given_back}
            stamps = stored.stamps | {key: stored.stamp(key).next(author) for key in given_back}
            self._write(stored.model_copy(update={"chosen": chosen, "stamps": stamps}))
            audit.record(self._database, author, "hours_set", f"{stored.door_name}: as in {CONFIG}")

    def hand_to_hub(self) -> None:
        stored = self.stored()
        self._write(stored.model_copy(update={"chosen": {}, "before_joining": stored.from_file}))

    def check_file(self, policy: PolicyConfig) -> None:
        """Raises if a site.toml with this policy would lose hours, or clash with others."""
        present = self.stored()
        kept = self._kept(present, policy)
        if "schedules" in kept and kept["schedules"] != present.from_file["schedules"]:
            raise NightgateError(
                f"This site's {CONFIG} gives its hours, and the new one leaves them out. "
                "Copy policy.schedules into that file."
            )
        stored = present.model_copy(update={"from_file": stated_by(policy)})
        if keys := clashes(*self._sides(stored)):
            where = "by its hub" if self._is_member() else "in the console or by a command"
            raise NightgateError(
                f"This site's policy.{keys[0]} was set {where}, and the new {CONFIG} gives "
                f"another. Take policy.{keys[0]} out of that file."
            )

    def notices(self) -> list[str]:
        """Wherever site.toml says something other than what is in force."""
        stored = self.stored()
        try:
            policy = _current_config(self._file).policy
        except (NightgateError, OSError) as error:
            return [f"The hours that were last read stay in force. {error}"]
        is_member = self._is_member()
        notices = [clash_notice(key, is_member) for key in clashes(*self._sides(stored))]
        if not is_member:
            notices += file_notices(policy, self._kept(stored, policy))
        return notices

    def _sides(self, stored: StoredHours) -> tuple[Values, Values]:
        """What site.toml gives, and what was set elsewhere."""
        if not self._is_member():
            return stored.from_file, stored.chosen
        policy = lease.hub_policy(self._database)
        edited = {
            key: value
            for key, value in stored.from_file.items()
            if value != stored.before_joining.get(key)
        }
        return edited, policy.hours if policy else {"schedules": {}}

    def _store_file(self, config: Config) -> StoredHours:
        before = self._read()
        after = self._following(before, config)
        self._write(after)
        if before and before.stamps != after.stamps:
            old = _in_words(self.in_force(before))
            new = _in_words(self.in_force(after))
            audit.record(self._database, CONFIG, "hours_set", after.door_name, old, new)
        return after

    def _following(self, stored: StoredHours | None, config: Config) -> StoredHours:
        stated = stated_by(config.policy)
        if stored:
            stated |= self._kept(stored, config.policy)
        changes: dict[str, Any] = {
            "from_file": stated,
            "door_name": config.door.name,
            "max_offline_hours": config.fleet.max_offline_hours,
        }
        if stored is None:
            return StoredHours(**changes, before_joining=stated if self._is_member() else {})
        after = stored.model_copy(update=changes)
        if stated == stored.from_file:
            return after
        old = self.in_force(stored)
        new = self.in_force(after)
        changed = [key for key, value in new if value != getattr(old, key)]
        stamps = {key: stored.stamp(key).next(CONFIG) for key in changed}
        return after.model_copy(update={"stamps": stored.stamps | stamps})

    def _kept(self, stored: StoredHours, policy: PolicyConfig) -> Values:
        """What stays of the file's last values, where `policy` leaves them out."""
        if self._is_member():
            return {}
        return kept_when_left_out(stored.from_file, stored.chosen, policy)

    def _is_member(self) -> bool:
        return bool(self._database.fact(lease.MEMBER_FACT))

    def _read(self) -> StoredHours | None:
        fields = self._database.fact(_FACT)
        return StoredHours.model_validate(fields) if fields else None

    def _write(self, stored: StoredHours) -> None:
        self._database.set_fact(_FACT, stored.model_dump(mode="json"))


def _in_words(hours: Hours) -> Values:
    return hours.model_dump(include=set(CALENDAR_KEYS)) | {"hours": describe(hours.schedules)}


def _current_config(path: Path) -> Config:
    """It is parsed only when its bytes have changed."""
    return _parsed(path, path.read_bytes())


@lru_cache(16)
def _parsed(path: Path, content: bytes) -> Config:
    config = read_config(path)
    # An editor empties the file before it writes it, and a full disk leaves it so.
    if not content or path.read_bytes() != content:
        raise NightgateError(f"{path} is empty, or is being written.")
    return config
