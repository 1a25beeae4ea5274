"""A real Mosquitto on loopback, for the tests and the benchmarks."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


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
