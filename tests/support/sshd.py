"""A real sshd on loopback, whose one unprivileged user has a scratch home."""

import getpass
import os
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from scripts.mosquitto import free_port
from scripts.processes import eventually

# A test machine has no systemd user session, so this runs the unit's command in its place. As with
# a unit of Type=notify, a restart ends when the door says that it is ready, and fails if it exits.
SYSTEMCTL = """#!/bin/sh
[ "$2" = restart ] || exit 0
if pid=$(cat ~/door.pid 2>/dev/null); then
    kill "$pid" 2>/dev/null && flock ~/nightgate/site/run/door.lock true
fi
start=$(sed -n 's/^ExecStart=//p' ~/.config/systemd/user/nightgate.service)
exec python3 -IS - "$start" <<'END'
import os, select, socket, subprocess, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind("")
address = "@" + listener.getsockname()[1:].decode()
door = subprocess.Popen(
    f"echo $$ > ~/door.pid; exec {sys.argv[1]} </dev/null >>~/door.log 2>&1",
    shell=True,
    start_new_session=True,
    env=os.environ | {"NOTIFY_SOCKET": address},
)
while not select.select([listener], [], [], 0.02)[0]:
    if door.poll() is not None:
        sys.exit("The job failed.")
END
"""


@contextmanager
def sshd(folder):
    """Yields the client's configuration, which knows the server as `door`, and the user's home."""
    home, tools = folder / "home", folder / "tools"
    for path in (home, tools):
        path.mkdir()
    for name, script in (("systemctl", SYSTEMCTL), ("loginctl", "#!/bin/sh")):
        (tools / name).write_text(script)
        (tools / name).chmod(0o755)
    for key in ("host", "client"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    port = free_port()

    # The door's pip finds every dependency among the checkout's, so it needs no network.
    packages = folder / "packages"
    packages.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "nightgate" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    path = f"{tools}:{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin"
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/client.pub\nUsePAM no\n"
        f"SetEnv HOME={home} PATH={path} PYTHONPATH={packages}\n"
    )
    user, command = getpass.getuser(), ["/usr/sbin/sshd", "-Def", folder / "sshd_config"]
    if os.getuid() == 0:  # become someone else, in namespaces of the test's own
        user = "door"
        (folder / "passwd").write_text(f"door:*:1234:1234::{home}:/bin/sh\n")
        script = 'mount --bind "$0" /etc/passwd; exec unshare --map-user=1234 --map-group=1234 "$@"'
        command = ["unshare", "--mount", "sh", "-ec", script, folder / "passwd", *command]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"Host unknown\nUserKnownHostsFile /dev/null\nHost *\nHostName 127.0.0.1\nPort {port}\n"
        f"User {user}\nIdentityFile {folder}/client\nUserKnownHostsFile {folder}/known\n"
    )
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            eventually(lambda: "listening" in (folder / "log").read_text())
            yield folder / "ssh_config", home
        finally:
            server.kill()
            if (home / "door.pid").exists():
                subprocess.run(["kill", (home / "door.pid").read_text().strip()])
