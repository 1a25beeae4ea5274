"""Runs a site under systemd: installed by hand, or as the door's side of a deployment."""

import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base.control import NotRunning, ask
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_atomically
from edge_runtime.base.layout import CONFIG, DATABASE, pinned_owner
from edge_runtime.bundle.store import Bundle
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.activate import changing, prepare, receive, stage, switch
from edge_runtime.install.units import (
    CONSOLE,
    DOOR,
    console_unit,
    door_unit,
    runs_site,
    start_at_boot,
    systemctl,
    unit_path,
    with_this_python,
)
from edge_runtime.settings.file import read_config
from edge_runtime.site import Site
from edge_runtime.store.database import MIGRATIONS, Database

_HEALTHY_WITHIN_SEC = 20


def install_services(
    site: Path, units: Sequence[str] = (DOOR, CONSOLE), console_options: Sequence[str] = ()
) -> list[Path]:
    """Starts the units now and at boot. If one does not come up, all are put back as they were."""
    Site(site).close()
    texts = {DOOR: door_unit(site), CONSOLE: console_unit(site, console_options)}
    files = {unit_path(unit): texts[unit].encode() for unit in units}
    old = {path: path.read_bytes() for path in files if path.exists()}
    for path in old:
        if not runs_site(path.name, site):
            raise NightgateError(f"{path} runs another site. Run `nightgate service remove` first.")
    if DOOR in units and unit_path(DOOR) not in old and _is_running(site):
        raise NightgateError("A door is already running on this site. Stop it first.")
    start_at_boot()
    _wait_for(lambda: systemctl("show", "--property=Version"), "systemd has no user manager.")
    try:
        for path, content in files.items():
            _restart(site, {path: content}, path.name)
    except NightgateError:
        for path in files:
            with suppress(NightgateError):
                if path in old:
                    _restart(site, {path: old[path]}, path.name)
                elif path.exists():
                    _remove(path)
        raise
    return list(files)


def remove_services(site: Path | None = None) -> list[Path]:
    """Lingering stays on, since the user may have other units that rely on it."""
    installed = [unit_path(unit) for unit in (DOOR, CONSOLE) if unit_path(unit).exists()]
    paths = [path for path in installed if site is None or runs_site(path.name, site)]
    for path in paths:
        _remove(path)
    return paths


def _remove(path: Path) -> None:
    systemctl("disable", "--now", path.name)
    path.unlink()
    systemctl("daemon-reload")


def _is_running(site: Path) -> bool:
    try:
        return bool(ask(site, "health"))
    except NotRunning:
        return False


def deploy_here(site: Path, stream: BinaryIO, owner: str, settings: Path | None) -> Path:
    config = read_config(settings) if settings else None
    with tempfile.TemporaryDirectory(dir=site.parent) as folder:
        receive(stream, arrived := Path(folder))
        if not (site / CONFIG).exists():
            if Bundle.load(arrived).signer != owner:
                raise NightgateError("The bundle is not signed by the owner.")
            Site.create(site, bundle=arrived).close()
        elif _is_of_an_earlier_release(site):
            if Bundle.load(arrived).signer != (pinned_owner(site) or owner):
                raise NightgateError("The bundle is not signed by the owner.")
            # Opening the site migrates it, and the earlier release then refuses it. So the unit
            # moves to this release first, and no later failure moves it back.
            with suppress(NightgateError):  # the new settings may be what it needs to start
                _restart(site, {unit_path(DOOR): door_unit(site).encode()}, DOOR)
            _upgrade_console(site)
        if config:
            with SiteStore.for_revocation(site) as store:  # the new settings may mend broken ones
                store.doors.hours.check_file(config.policy)
        with changing(site):
            bundle = stage(site, arrived, owner)
            prepare(site, bundle)
            # The service first, on the old bundle, so that each change is checked alone.
            files = {unit_path(DOOR): door_unit(site).encode()}
            _restart_with(
                site, files | ({site / CONFIG: settings.read_bytes()} if settings else {})
            )
            switch(site, bundle, owner)
    _upgrade_console(site)
    return bundle


def _is_of_an_earlier_release(site: Path) -> bool:
    with closing(Database(site / DATABASE, migrate=False)) as database:
        return database.execute("PRAGMA user_version")[0][0] < len(MIGRATIONS)


def _upgrade_console(site: Path) -> None:
    """A deployment deletes the older releases, and a console may be running from one."""
    path = unit_path(CONSOLE)
    if path.exists() and runs_site(CONSOLE, site):
        text = with_this_python(path.read_text())
        if text != path.read_text():
            _restart(site, {path: text.encode()}, CONSOLE)


def _restart_with(site: Path, files: dict[Path, bytes]) -> None:
    """Puts the old files back, and restarts on them, if the door is not healthy on the new."""
    old = {path: path.read_bytes() for path in files if path.exists()}
    with suppress(NightgateError):
        if old == files and ask(site, "health"):
            return
    try:
        _restart(site, files, DOOR)
    except NightgateError as error:
        if len(old) < len(files):
            raise
        try:
            _restart(site, old, DOOR)
        except NightgateError:
            raise NightgateError(f"{error} It does not run on the earlier files either.") from error
        raise NightgateError(f"{error} The earlier release and settings are back.") from error


def _restart(site: Path, files: dict[Path, bytes], unit: str) -> None:
    for path, content in files.items():
        write_atomically(path, content, mode=0o600)
    systemctl("daemon-reload")
    systemctl("enable", unit)
    try:
        systemctl("restart", unit)  # this returns once the unit has reported that it is ready
    except NightgateError as error:
        raise NightgateError(f"{unit} did not start. See: journalctl --user -u {unit}.") from error
    if unit == DOOR:
        failure = f"The door got no frames. See: journalctl --user -u {DOOR}."
        _wait_for(lambda: ask(site, "health")["frames"], failure)


def _wait_for(condition: Callable[[], object], failure: str) -> None:
    deadline = time.monotonic() + _HEALTHY_WITHIN_SEC
    while time.monotonic() < deadline:
        with suppress(NightgateError):
            if condition():
                return
        time.sleep(0.2)
    raise NightgateError(failure)
