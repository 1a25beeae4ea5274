"""A virtual board: Debian's kernel and systemd under QEMU, reached over SSH on loopback.

The guest has a small disk of its own. It reads this machine's /usr, Python and checkout through
read-only 9p mounts, so nothing is installed twice. It has no route to any network.
"""

import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts.processes import eventually

CHECKOUT = Path(__file__).resolve().parents[1]
PYTHON = sys.executable
_KERNEL = CHECKOUT / ".cache" / "board" / "kernel"
_MODULES = "virtio_pci virtio_blk virtio_net crc32c_generic ext4 9pnet_virtio 9p uinput evdev vivid"
_FROM_ETC = "alternatives dbus-1 ld.so.cache nsswitch.conf os-release pam.d security login.defs"
_MASKED = (
    "getty.target",
    "ldconfig.service",
    "polkit.service",
    "systemd-journal-catalog-update.service",
    "systemd-firstboot.service",
    "systemd-udevd.service",
    "systemd-udev-trigger.service",
    "systemd-hwdb-update.service",
)
_BOOT_SEC = 600

_INIT = """#!/busybox sh
/busybox mount -t devtmpfs none /dev
{insmod}
until [ -e /dev/vda ]; do /busybox sleep 0.1; done
/busybox mount -t ext4 /dev/vda /root
{mounts}
/busybox ip link set eth0 up
/busybox ip address add 10.0.2.15/24 dev eth0
/busybox chmod 666 /dev/video0
exec /busybox switch_root /root /usr/lib/systemd/systemd
"""
_SSHD_UNIT = """[Service]
RuntimeDirectory=sshd
ExecStart=/usr/sbin/sshd -De
"""
# An emulated CPU is some thirty times slower, and systemd's own patience has to match.
_MANAGER = "[Manager]\nDefaultTimeoutStartSec=600\n"


class Board:
    """Its users are root and `door`, who has no privileges."""

    def __init__(self, folder: Path) -> None:
        self.ssh_config = folder / "ssh_config"
        self.log = folder / "console.log"

    def run(self, script: str, user: str = "door", stdin: bytes = b"", check: bool = True) -> str:
        """The script's output, with its errors."""
        command = ["ssh", "-F", str(self.ssh_config), f"{user}@board", script]
        done = subprocess.run(
            command, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=1800
        )
        output = done.stdout.decode(errors="replace").strip()
        if check and done.returncode:
            raise RuntimeError(f"`{script}` exited with {done.returncode}:\n{output}")
        return output

    def python(self, *arguments: object, user: str = "door", check: bool = True) -> str:
        words = shlex.join([PYTHON, *map(str, arguments)])
        return self.run(f"PYTHONPATH={shlex.quote(str(CHECKOUT))} {words}", user, check=check)

    def boot_id(self) -> str:
        """Empty while the board is down."""
        answer = self.run("cat /proc/sys/kernel/random/boot_id", "root", check=False)
        return answer if re.fullmatch(r"[0-9a-f-]{36}", answer) else ""

    def cut_power(self) -> None:
        """Resets it with no shutdown, and waits until it is back. Only root logs in."""
        before = self.boot_id()
        self.run("sync; echo b > /proc/sysrq-trigger", "root", check=False)
        eventually(lambda: self.boot_id() not in ("", before), _BOOT_SEC)


@contextmanager
def virtual_board(folder: Path) -> Iterator[Board]:
    """The guest can read `folder / "shared"` too, at the same path."""
    (folder / "shared").mkdir(exist_ok=True)
    shares = _outermost([Path("/usr"), Path(sys.base_prefix), Path(sys.prefix), CHECKOUT])
    shares.append(folder / "shared")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    kernel = _fetch_kernel()
    _make_initramfs(folder, shares)
    _make_disk(folder, shares, port)
    board = Board(folder)
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "2048", "-smp", "1"),
        *("-nodefaults", "-display", "none", "-serial", f"file:{board.log}"),
        *("-kernel", str(kernel), "-initrd", str(folder / "initramfs.cpio")),
        *("-append", "console=ttyS0 quiet mitigations=off systemd.unit=multi-user.target"),
        *("-drive", f"file={folder / 'disk'},format=raw,if=virtio,cache=unsafe"),
        *("-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
    ]
    for number, path in enumerate(shares):
        options = "security_model=none,readonly=on,multidevs=remap"
        command += ["-virtfs", f"local,path={path},mount_tag=share{number},{options}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
        try:
            eventually(lambda: qemu.poll() is not None or board.boot_id(), _BOOT_SEC)
            if qemu.poll() is not None:
                raise RuntimeError(f"QEMU stopped. See {board.log}.")
            yield board
        finally:
            qemu.kill()


def _outermost(paths: list[Path]) -> list[Path]:
    unique = list(dict.fromkeys(paths))
    return [path for path in unique if not set(path.parents) & set(unique)]


def _fetch_kernel() -> Path:
    """Unpacked into the cache, and never installed on this machine."""
    if not list(_KERNEL.glob("lib/modules/*/modules.dep")):
        _KERNEL.mkdir(parents=True, exist_ok=True)
        depends = subprocess.check_output(["apt-cache", "depends", "linux-image-amd64"], text=True)
        package = re.findall(r"Depends: (linux-image-\S+)", depends)[0]
        subprocess.run(["apt-get", "download", "-qq", package], cwd=_KERNEL, check=True)
        (archive,) = _KERNEL.glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, _KERNEL], check=True)
        archive.unlink()
        if not (_KERNEL / "lib").exists():
            (_KERNEL / "lib").symlink_to("usr/lib")
        subprocess.run(["/sbin/depmod", "--basedir", _KERNEL, _kernel_version()], check=True)
    return _KERNEL / "boot" / f"vmlinuz-{_kernel_version()}"


def _kernel_version() -> str:
    return next(_KERNEL.glob("lib/modules/*")).name


def _make_initramfs(folder: Path, shares: list[Path]) -> None:
    tree = folder / "initramfs"
    for name in ("dev", "root"):
        (tree / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", tree)
    modprobe = ["/sbin/modprobe", "-d", str(_KERNEL), "-S", _kernel_version(), "-Da"]
    needed = subprocess.check_output([*modprobe, *_MODULES.split()], text=True)
    insmod = []
    for module in map(Path, dict.fromkeys(re.findall(r"insmod (.*?\.ko\S*)", needed))):
        shutil.copy(module, tree)
        # One webcam, and none of vivid's radios and outputs.
        options = "node_types=1 num_inputs=1 input_types=0" if "vivid" in module.name else ""
        insmod.append(f"/busybox insmod /{module.name} {options}")
    options = "ro,trans=virtio,cache=loose,msize=512000"
    mounts = [
        f"/busybox mount -t 9p -o {options} share{number} {shlex.quote(f'/root{path}')}"
        for number, path in enumerate(shares)
    ]
    (tree / "init").write_text(_INIT.format(insmod="\n".join(insmod), mounts="\n".join(mounts)))
    (tree / "init").chmod(0o755)
    pack = "find . | /bin/busybox cpio -o -H newc > ../initramfs.cpio"
    subprocess.run(pack, shell=True, cwd=tree, check=True, stderr=subprocess.DEVNULL)


def _make_disk(folder: Path, shares: list[Path], port: int) -> None:
    root = folder / "root"
    for path in ("dev", "proc", "sys", "run", "tmp", "var/log", "root", "home/door", *shares):
        (root / str(path).lstrip("/")).mkdir(parents=True, exist_ok=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    (root / "var/run").symlink_to("../run")
    _write_etc(root / "etc", folder)
    _lend_packages(root)
    (folder / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/client\nLogLevel ERROR\n"
        f"UserKnownHostsFile {folder}/known\nConnectTimeout 180\nServerAliveInterval 20\n"
        "ServerAliveCountMax 15\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    # Under fakeroot, the files belong to the guest's users whoever runs this.
    script = (
        "chown -Rh 0:0 root; chown -Rh 1000:1000 root/home/door; chmod 1777 root/tmp; "
        "/sbin/mkfs.ext4 -q -d root disk 2G"
    )
    subprocess.run(["fakeroot", "sh", "-ec", script], cwd=folder, check=True, capture_output=True)


def _write_etc(etc: Path, folder: Path) -> None:
    units = etc / "systemd/system"
    (units / "multi-user.target.wants").mkdir(parents=True)
    subprocess.run(["cp", "-a", *_FROM_ETC.split(), etc], cwd="/etc", check=True)
    for key in ("host", "client"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    shutil.copy(folder / "host", etc / "host_key")
    path = f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/usr/sbin"
    files = {
        "passwd": "root:x:0:0::/root:/bin/sh\ndoor:x:1000:1000::/home/door:/bin/sh\n"
        "sshd:x:100:100::/run/sshd:/bin/false\nmessagebus:x:101:101::/:/bin/false\n",
        "shadow": "root:*:1::::::\ndoor:*:1::::::\n",
        "group": "root:x:0:\ndoor:x:1000:\nmessagebus:x:101:\n",
        "hostname": "board\n",
        "hosts": "127.0.0.1 localhost board\n",
        "machine-id": "0123456789abcdef0123456789abcdef\n",
        "authorized_keys": (folder / "client.pub").read_text(),
        "pam.d/sshd": "account required pam_permit.so\nauth required pam_permit.so\n"
        "session required pam_permit.so\n",
        "ssh/sshd_config": "HostKey /etc/host_key\nAuthorizedKeysFile /etc/authorized_keys\n"
        f"UsePAM yes\nSetEnv PATH={path} XDG_RUNTIME_DIR=/run/user/1000\n",
        "systemd/system/board-sshd.service": _SSHD_UNIT,
        "systemd/system.conf": _MANAGER,
        "systemd/user.conf": _MANAGER,
    }
    for name, text in files.items():
        (etc / name).parent.mkdir(exist_ok=True)
        (etc / name).write_text(text)
    (units / "multi-user.target.wants/board-sshd.service").symlink_to("../board-sshd.service")
    for unit in _MASKED:
        (units / unit).symlink_to("/dev/null")


def _lend_packages(root: Path) -> None:
    """A deployment's pip then finds every dependency installed, and needs no network."""
    version = f"python{sysconfig.get_python_version()}"
    packages = root / "home/door/.local/lib" / version / "site-packages"
    packages.mkdir(parents=True)
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "nightgate" not in entry.name:
            (packages / entry.name).symlink_to(entry)
