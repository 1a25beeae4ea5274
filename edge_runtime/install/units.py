"""The systemd units of the door and the console. They are user units, so nothing needs root."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import config_folder

DOOR, CONSOLE = "nightgate.service", "nightgate-console.service"
_UNIT = """\
[Unit]
Description={description}
StartLimitIntervalSec=0

[Service]
{service}
Restart=always
RestartSec=2
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"""
_DOOR_SERVICE = """\
Type=notify
ExecStart={command}
# After a JetPack upgrade, the first start builds engines.
TimeoutStartSec=30min
WatchdogSec=30"""


def unit_path(unit: str) -> Path:
    return config_folder().parent / "systemd" / "user" / unit


def door_unit(site: Path) -> str:
    service = _DOOR_SERVICE.format(command=_command("run", site))
    return _UNIT.format(description="Nightgate door", service=service)


def console_unit(site: Path, options: Sequence[str] = ()) -> str:
    service = f"Type=notify\nExecStart={_command('serve', site, *options)}"
    return _UNIT.format(description="Nightgate console", service=service)


def with_this_python(text: str) -> str:
    """A unit's text, with its command run by this release and its options kept."""
    start = f"ExecStart={_quoted(sys.executable)}"
    return re.sub(r'^ExecStart=".*?"(?= "-m")', lambda _: start, text, flags=re.MULTILINE)


def runs_site(unit: str, site: Path) -> bool:
    """Whether the installed unit is that of this site."""
    return _quoted("--site", str(site.resolve())) in unit_path(unit).read_text()


def systemctl(*words: str) -> str:
    return _run("systemctl", "--user", *words)


def start_at_boot() -> None:
    """Without lingering, a user's units start at login and stop at logout."""
    # Where there is no polkit, only root may turn it on, so it is not asked for twice.
    with suppress(NightgateError):
        if _run("loginctl", "show-user", "--property=Linger", str(os.getuid())) == "Linger=yes":
            return
    try:
        _run("loginctl", "enable-linger", str(os.getuid()))
    except NightgateError as error:
        raise NightgateError(
            f"{error} The door would not start at boot. On a machine with systemd, run "
            f"`sudo loginctl enable-linger {os.getuid()}` and try again."
        ) from error


def _run(*command: str) -> str:
    # `su` and `sudo -u` leave this unset, and systemctl finds the user's manager by it.
    environment = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
    except FileNotFoundError as error:
        raise NightgateError(f"There is no {command[0]}: this machine lacks systemd.") from error
    if done.returncode:
        cause = " ".join((done.stderr or done.stdout).split()).rstrip(".")
        raise NightgateError(f"`{' '.join(command)}` failed: {cause}.")
    return done.stdout.strip()


def _command(verb: str, site: Path, *options: str) -> str:
    return _quoted(sys.executable, "-m", "nightgate", verb, "--site", str(site.resolve()), *options)


def _quoted(*words: str) -> str:
    escapes = {"\\": "\\\\", "%": "%%", "$": "$$", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return " ".join(f'"{word.translate(str.maketrans(escapes))}"' for word in words)
