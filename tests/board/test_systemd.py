"""A door under real systemd, as an unprivileged user."""

import json

import pytest

from export.deploy import _own_wheel
from scripts.processes import eventually
from scripts.virtual_board import CHECKOUT
from tests.support.bundles import variant
from tests.support.cli import nightgate

SETTINGS = '[camera]\nsource = "/dev/video0"\nwidth = 320\nfps = 5\n'
DOOR, CONSOLE = "nightgate.service", "nightgate-console.service"
DROP_INS = ".config/systemd/user/service.d"
PATIENCE_SEC = 900
ASK = (
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
    """s.send(b'{\\"command\\": \\"health\\"}\\n'); print(s.makefile().readline())"""
)


def show(board, unit=DOOR):
    names = "ActiveState,MainPID,NRestarts,StatusText,UnitFileState"
    lines = board.run(f"sleep 2; systemctl --user show --property={names} {unit}", check=False)
    return dict(line.split("=", 1) for line in lines.splitlines() if "=" in line)


def health(board, site="site"):
    return json.loads(board.run(f'python3 -S -c "{ASK}" {site}/run/control.sock'))


def journal(board):
    return board.run("journalctl _UID=1000 --no-pager --lines=100", "root")


def wait_for_new_door(board, old_pid):
    def is_up():
        unit = show(board)
        return unit.get("ActiveState") == "active" and unit["MainPID"] != old_pid and unit

    return eventually(is_up, PATIENCE_SEC)


def command(board, *words, check=True):
    return board.python("-m", "nightgate", *words, check=check)


@pytest.fixture(scope="module", autouse=True)
def _lingering(board):
    """As the manual has the administrator do. The board has no polkit to let a user do it."""
    board.run("loginctl enable-linger door", "root")


class TestInstalledByHand:
    @pytest.fixture(scope="class", autouse=True)
    def installed(self, board, light_bundle, shared):
        light_bundle.save(shared / "by-hand")
        command(board, "init", "site", "--bundle", shared / "by-hand", "--backend", "openvino")
        board.run("cat > site/site.toml", stdin=SETTINGS.encode())
        # The units must run this checkout, whichever copy the environment has installed.
        drop_in = f"[Service]\nEnvironment=PYTHONPATH={CHECKOUT}\n".encode()
        board.run(f"mkdir -p {DROP_INS}; cat > {DROP_INS}/checkout.conf", stdin=drop_in)
        try:
            installed = command(board, "service", "install", "--site", "site", check=False)
            assert "starts at boot" in installed, installed + journal(board)
            yield
        finally:
            board.run(f"rm -r {DROP_INS}")
            command(board, "service", "remove")

    def test_install_returns_once_both_are_ready(self, board):
        for unit in (DOOR, CONSOLE):
            state = show(board, unit)
            assert (state["ActiveState"], state["UnitFileState"]) == ("active", "enabled")
        assert health(board)["frames"] > 0
        assert show(board)["StatusText"]

    def test_a_killed_door_is_restarted(self, board):
        before = show(board)
        board.run(f"kill -KILL {before['MainPID']}")
        after = wait_for_new_door(board, before["MainPID"])
        assert int(after["NRestarts"]) > int(before["NRestarts"])

    def test_the_watchdog_restarts_a_door_that_hangs(self, board):
        pid = show(board)["MainPID"]
        board.run(f"kill -STOP {pid}")
        wait_for_new_door(board, pid)
        assert "Watchdog timeout" in journal(board)

    def test_the_door_starts_at_boot_with_nobody_logged_in(self, board):
        board.cut_power()
        listens = "sleep 3; grep -c control.sock /proc/net/unix"
        eventually(lambda: board.run(listens, "root", check=False) != "0", PATIENCE_SEC)
        wait_for_new_door(board, "0")
        assert eventually(lambda: health(board)["frames"], PATIENCE_SEC)

    def test_remove_stops_both_and_keeps_the_site(self, board):
        command(board, "service", "remove")
        assert [show(board, unit)["ActiveState"] for unit in (DOOR, CONSOLE)] == ["inactive"] * 2
        assert board.run("find .config/systemd -name 'nightgate*'") == ""
        assert "site.db" in board.run("ls site")


def test_a_deployment_its_rollback_and_settings_that_break_the_door(board, light_bundle, tmp_path):
    wheels = _own_wheel(tmp_path / "wheels")
    (good := tmp_path / "good.toml").write_text(SETTINGS)
    (bad := tmp_path / "bad.toml").write_text(SETTINGS.replace("video0", "video63"))
    first, second = (variant(light_bundle, tmp_path / name) for name in ("first", "second"))

    def deploy(*options, status=0):
        common = "--wheels", wheels, "--ssh-config", board.ssh_config, "--json"
        ran = nightgate("deploy", "door@board", *options, *common)
        assert ran.status == status, (ran.err, ran.lines)
        return ran.lines[0] if status == 0 else ran.out + ran.err

    def serving():
        return health(board, "nightgate/site")["bundle"]

    old = deploy("--bundle", first, "--config", good)["bundle"]
    assert serving() == old
    pid = show(board)["MainPID"]
    assert deploy("--bundle", second)["bundle"] == serving() != old
    assert deploy("--rollback")["bundle"] == serving() == old
    assert show(board)["MainPID"] == pid

    assert "are back" in deploy("--bundle", second, "--config", bad, status=1)
    assert board.run("cat nightgate/site/site.toml") == SETTINGS.strip()
    assert serving() == old
    board.run("systemctl --user disable --now nightgate")  # or it keeps the camera from other tests
