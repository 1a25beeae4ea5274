"""A deployment, as the door sees it: this release of Nightgate, its settings, and a bundle.

The service is a systemd user unit, so that nothing needs root.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base.control import ask
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import config_folder, write_atomically
from edge_runtime.base.layout import CONFIG
from edge_runtime.bundle.store import Bundle
from edge_runtime.install.activate import changing, prepare, receive, stage, switch
from edge_runtime.settings.file import read_config
from edge_runtime.site import Site

UNIT = "nightgate.service"
_HEALTHY_WITHIN_SEC = 20
_UNIT_TEXT = """\
[Unit]
Description=Nightgate door
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
# After a JetPack upgrade, the first start builds engines.
TimeoutStartSec=30min
WatchdogSec=30
Restart=always
RestartSec=2
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"""


def unit_text(site: Path) -> str:
    words = [sys.executable, "-m", "nightgate", "run", "--site", str(site.resolve())]
    escaped = (
        word.translate({ord(c): 2 * c for c in "\\%$"}).replace('"', '\\"') for word in words
    )
    return _UNIT_TEXT.format(command=" ".join(f'"{word}"' for word in escaped))


def deploy_here(site: Path, stream: BinaryIO, owner: str, settings: Path | None) -> Path:
    if settings:
        read_config(settings)
    with tempfile.TemporaryDirectory(dir=site.parent) as folder:
        receive(stream, arrived := Path(folder))
        if not (site / CONFIG).exists():
            if Bundle.load(arrived).signer != owner:
                raise NightgateError("The bundle is not signed by the owner.")
            Site.create(site, bundle=arrived).close()
        with changing(site):
            bundle = stage(site, arrived, owner)
            prepare(site, bundle)
            # The service first, on the old bundle, so that each change is checked alone.
            files = {config_folder().parent / "systemd" / "user" / UNIT: unit_text(site).encode()}
            _restart_with(
                site, files | ({site / CONFIG: settings.read_bytes()} if settings else {})
            )
            switch(site, bundle, owner)
    return bundle


def _restart_with(site: Path, files: dict[Path, bytes]) -> None:
    """Puts the old files back, and restarts on them, if the door is not healthy on the new."""
    old = {path: path.read_bytes() for path in files if path.exists()}
    with suppress(NightgateError):
        if old == files and ask(site, "health"):
            return
    try:
        _restart(site, files)
    except NightgateError as error:
        if len(old) < len(files):
            raise
        with suppress(NightgateError):
            _restart(site, old)
        raise NightgateError(f"{error} The earlier release and settings are back.") from error


def _restart(site: Path, files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        write_atomically(path, content, mode=0o600)
    for words in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
        done = subprocess.run(["systemctl", "--user", *words], capture_output=True, text=True)
        if done.returncode:
            raise NightgateError(f"systemctl {words[0]} failed: {' '.join(done.stderr.split())}")
    deadline = time.monotonic() + _HEALTHY_WITHIN_SEC
    while time.monotonic() < deadline:
        with suppress(NightgateError):
            if ask(site, "health")["frames"]:
                return
        time.sleep(0.2)
    raise NightgateError(f"The door got no frames. See: journalctl --user -u {UNIT}.")
