"""Takes a release, its settings and a bundle to a door over OpenSSH."""

import hashlib
import io
import json
import re
import shlex
import subprocess
import sys
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.store import FILES
from edge_runtime.settings.file import read_config
from export.owner import owned_bundle

_HOME = "nightgate"  # in the remote user's
_OLDEST_L4T = (36, 4)  # JetPack 6.1, the first with TensorRT 10
_RELEASE_BYTES = 1_000_000_000
_WORKING_BYTES = 300_000_000
_SSH_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
)
_PROBE = f"""
import json, os, pathlib, shutil, sys
home, tegra = pathlib.Path.home(), pathlib.Path("/etc/nv_tegra_release")
print(json.dumps(dict(
    uid=os.getuid(), python=sys.version_info[:2], free=shutil.disk_usage(home).free,
    tegra=tegra.read_text() if tegra.exists() else None,
    releases=[each.parent.name for each in home.glob("{_HOME}/releases/*/ready")],
    site=(home / "{_HOME}/site/site.toml").exists(),
)))
"""


@dataclass(frozen=True)
class Host:
    address: str
    ssh_config: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(\w[\w.-]*@)?\w[\w.:-]*", self.address):
            raise NightgateError(
                f"{self.address!r} is not USER@HOST. A port goes in the SSH configuration."
            )

    def run(self, script: str, stdin: bytes = b"") -> str:
        """The script's last line of output."""
        return _last_line(self.output(script, stdin))

    def output(self, script: str, stdin: bytes = b"") -> bytes:
        """All that the script writes to stdout."""
        options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
        if self.ssh_config:
            options += ["-F", str(self.ssh_config)]
        command = ["ssh", *options, "--", self.address, f"sh -ec {shlex.quote(script)}"]
        done = subprocess.run(command, input=stdin, capture_output=True)
        if done.returncode:
            cause = _last_line(done.stderr).removeprefix("Error: ") or "the connection was cut."
            hint = " Log in once with ssh to check its key." if "Host key" in cause else ""
            raise NightgateError(f"{self.address}: {cause}{hint}")
        return done.stdout


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]


def door_command(*words: str) -> str:
    """A script that runs `nightgate WORDS` on a deployed door's site."""
    return f"cd ~/{_HOME}; current/bin/python -m nightgate {shlex.join(words)} --site site"


class Deployment:
    def __init__(
        self, bundle: Path, wheels: Path | None, settings: Path | None, scratch: Path
    ) -> None:
        """`settings` is a site.toml, or a folder with one `<host>.toml` for each door."""
        self._owner = owned_bundle(bundle).signer
        self._bundle = _tar({name: bundle / name for name in FILES if (bundle / name).exists()})
        self._settings = settings
        self._offline = wheels is not None
        self._wheels = sorted((wheels or _own_wheel(scratch)).glob("*.whl"))
        ours = [wheel for wheel in self._wheels if wheel.name.startswith("nightgate-")]
        if len(ours) != 1:
            raise NightgateError(f"{wheels} must hold one nightgate wheel, and its dependencies'.")
        self._wheel = ours[0]
        names = " ".join(wheel.name for wheel in self._wheels).encode()
        self.release = hashlib.sha256(self._wheel.read_bytes() + names).hexdigest()[:16]

    def settings_for(self, host: Host) -> Path | None:
        path = self._settings
        if path and path.is_dir():
            path = path / f"{host.address.rpartition('@')[2]}.toml"
        if path:
            read_config(path)
        return path

    def to(self, host: Host, dry_run: bool = False) -> dict[str, Any]:
        facts = json.loads(host.run(f"python3 -c {shlex.quote(_PROBE)}"))
        installed = self.release in facts["releases"]
        settings = self.settings_for(host)
        # A bundle is on the disk up to three times over as it arrives, and then come its engines.
        needed_bytes = 4 * len(self._bundle) + _WORKING_BYTES
        if not installed:
            needed_bytes += _RELEASE_BYTES
        check_host(host, facts, needed_bytes)
        if not (facts["site"] or settings):
            raise NightgateError(f"{host.address} has no site yet. Give its site.toml as --config.")
        result = {"host": host.address, "release": self.release, "installs": not installed}
        if dry_run:
            return result | {"status": "would deploy"}

        release = f"{_HOME}/releases/{self.release}"
        if not installed:
            self._install(host, release, jetson=bool(facts["tegra"]))
        options = f"--site {_HOME}/site --owner {self._owner} --service --json"
        if settings:
            host.run(f"cd; umask 077; cat > {_HOME}/next.toml", settings.read_bytes())
            options += f" --config {_HOME}/next.toml"
        # Lingering starts the user's services at boot. A hang-up must not stop a change halfway.
        script = f"""cd; trap '' HUP PIPE
            [ -e "/var/lib/systemd/linger/$(id -un)" ] || loginctl enable-linger
            {release}/bin/python -m nightgate activate - {options}
            ln -sfn releases/{self.release} {_HOME}/current; rm -f {_HOME}/next.toml
            cd {_HOME}/releases
            for old in *; do [ "$old" = {self.release} ] || rm -rf -- "$old"; done"""
        return result | json.loads(host.run(script, self._bundle)) | {"status": "deployed"}

    def _install(self, host: Host, release: str, jetson: bool) -> None:
        """Beside the release that is running."""
        extras = "links,console,cuda" if jetson else "links,console"
        wheel = shlex.quote(f"{release}/wheels/{self._wheel.name}[{extras}]")
        index = "--no-index" if self._offline else ""
        script = f"""cd; rm -rf {release}; mkdir -p {release}/wheels; tar -xf - -C {release}/wheels
            python3 -m venv --system-site-packages {release}
            export PATH=$PATH:/usr/local/cuda/bin
            {release}/bin/pip install --quiet --disable-pip-version-check \
                {index} --find-links {release}/wheels {wheel}
            rm -r {release}/wheels; touch {release}/ready"""
        host.run(script, _tar({wheel.name: wheel for wheel in self._wheels}))


def roll_back(host: Host) -> dict[str, Any]:
    script = door_command("activate", "--rollback", "--json")
    return {"host": host.address} | json.loads(host.run(script)) | {"status": "rolled back"}


def check_host(host: Host, facts: Mapping[str, Any], needed_bytes: int) -> None:
    l4t = re.search(r"R(\d+).*?REVISION: (\d+)", facts["tegra"] or "")
    l4t_is_recent = l4t and (int(l4t[1]), int(l4t[2])) >= _OLDEST_L4T
    if facts["uid"] == 0:
        fault = "log in as an unprivileged user, not root"
    elif facts["tegra"] and not l4t_is_recent:
        fault = "it needs JetPack 6.1 or later"
    elif facts["python"] < [3, 10]:
        fault = "it needs Python 3.10 or later"
    elif facts["free"] < needed_bytes:
        fault = f"it has {facts['free'] // 10**6} MB free, and needs {needed_bytes // 10**6}"
    else:
        return
    raise NightgateError(f"{host.address}: {fault}.")


def _own_wheel(folder: Path) -> Path:
    """Built from wherever this copy was installed from."""
    origin = json.loads(metadata.distribution("nightgate").read_text("direct_url.json") or "{}")
    source, vcs = origin.get("url"), origin.get("vcs_info")
    source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}" if vcs else source
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", str(folder)]
    if not source or subprocess.run([*pip, source], capture_output=True).returncode:
        raise NightgateError(
            "Cannot build Nightgate's wheel from where it was installed. Use --wheels."
        )
    return folder


def _tar(files: Mapping[str, Path]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        for name, path in files.items():
            archive.add(path, name)
    return packed.getvalue()
