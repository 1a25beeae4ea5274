"""A real Mosquitto on loopback, for the tests and the benchmarks."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

_reservations: list[socket.socket] = []


def free_port() -> int:
    """A port that the kernel gives to nobody else for as long as this process runs.

    A socket that is bound but does not listen holds it. Connections to it are refused, and a
    server that sets SO_REUSEADDR, as all of ours do, can still take it.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    _reservations.append(reservation)
    return reservation.getsockname()[1]


class Mosquitto:
    def __init__(self, config: Path, port: int) -> None:
        self._config = config
        self.port = port
        self.start()

    def start(self) -> None:
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Run scripts/system_packages.sh test"
        log = self._config.with_name("mosquitto.log")
        with log.open("a") as file:
            self._process = subprocess.Popen([program, "-c", self._config], stderr=file)
        while self._process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return
            time.sleep(0.02)
        raise RuntimeError(log.read_text())

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def open_broker(folder: Path) -> Mosquitto:
    """One that takes any client, as a household's often does."""
    port = free_port()
    config = folder / "mosquitto.conf"
    config.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
        f"user {getpass.getuser()}\n"
    )
    return Mosquitto(config, port)
