"""What is written, and what is undone, with systemd stood in for. tests/board has the real one."""

from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from edge_runtime import NightgateError
from edge_runtime.install import service, units
from edge_runtime.install.units import CONSOLE, DOOR, unit_path
from nightgate.service import app


class PretendSystemd:
    def __init__(self):
        self.running, self.failing = set(), None

    def run(self, *command):
        if "restart" in command and command[-1] == self.failing:
            raise NightgateError("The job failed.")
        if "restart" in command:
            self.running.add(command[-1])
        if "--now" in command:
            self.running.discard(command[-1])
        return "done"


@pytest.fixture
def systemd(monkeypatch, site):
    monkeypatch.setattr(units, "_run", (pretend := PretendSystemd()).run)
    monkeypatch.setattr(service, "ask", lambda *_: {"frames": 1} if pretend.running else {})
    yield pretend
    service.remove_services()


def test_install_and_remove(systemd, site):
    # In this process, where systemd is stood in for.
    ran = CliRunner().invoke(app, ["install", "--port", "9000", "--site", str(site.folder)])
    assert (ran.exit_code, systemd.running) == (0, {DOOR, CONSOLE})
    assert '"--port" "9000"' in unit_path(CONSOLE).read_text()
    assert CliRunner().invoke(app, ["remove"]).exit_code == 0
    assert not (systemd.running or unit_path(DOOR).exists() or unit_path(CONSOLE).exists())


def test_a_unit_that_does_not_start_leaves_nothing_behind(systemd, site):
    systemd.failing = CONSOLE
    with pytest.raises(NightgateError, match="journalctl"):
        service.install_services(site.folder)
    assert not (systemd.running or unit_path(DOOR).exists() or unit_path(CONSOLE).exists())


def test_a_failed_change_puts_the_earlier_unit_back(systemd, site):
    service.install_services(site.folder)
    before, systemd.failing = unit_path(CONSOLE).read_text(), CONSOLE
    with pytest.raises(NightgateError):
        service.install_services(site.folder, console_options=["--port", "1"])
    assert unit_path(CONSOLE).read_text() == before


def test_settings_on_which_the_door_starts_but_gets_no_frames_are_taken_back(
    systemd, site, monkeypatch
):
    settings = site.folder / "site.toml"
    before = settings.read_bytes()
    monkeypatch.setattr(service, "_HEALTHY_WITHIN_SEC", 0.5)
    monkeypatch.setattr(service, "ask", lambda *_: {"frames": settings.read_bytes() == before})
    with pytest.raises(NightgateError, match=r"got no frames.*settings are back"):
        service._restart_with(site.folder, {settings: b"# another camera"})
    assert settings.read_bytes() == before


def test_another_sites_door_is_neither_replaced_nor_removed(systemd, site, new_site):
    service.install_services(site.folder, [DOOR])
    other = new_site("other").folder
    with pytest.raises(NightgateError, match="another site"):
        service.install_services(other)
    assert service.remove_services(other) == []
    assert systemd.running == {DOOR}


def test_a_deployment_moves_the_console_to_its_release(systemd, site, monkeypatch):
    service.install_services(site.folder, [CONSOLE], ["--port", "9000"])
    monkeypatch.setattr("sys.executable", "/releases/new/python")
    service._upgrade_console(site.folder)
    assert unit_path(CONSOLE).read_text() == units.console_unit(site.folder, ["--port", "9000"])


def test_a_failed_upgrade_never_leaves_the_unit_on_a_release_that_refuses_the_site(
    systemd, site, monkeypatch
):
    service.install_services(site.folder, [DOOR])
    monkeypatch.setattr("sys.executable", "/releases/new/python")
    monkeypatch.setattr(service, "MIGRATIONS", [*service.MIGRATIONS, "one more"])
    monkeypatch.setattr(service, "receive", lambda *_: None)
    monkeypatch.setattr(service, "Bundle", Mock(load=lambda _: Mock(signer="owner")))
    monkeypatch.setattr(service, "stage", Mock(side_effect=NightgateError("The disk is full.")))
    with pytest.raises(NightgateError, match="not signed"):
        service.deploy_here(site.folder, None, "stranger", None)
    assert "/releases/new" not in unit_path(DOOR).read_text()
    with pytest.raises(NightgateError, match="disk is full"):
        service.deploy_here(site.folder, None, "owner", None)
    assert "/releases/new" in unit_path(DOOR).read_text()


def test_a_machine_without_systemd_is_told_so(site, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(NightgateError, match="lacks systemd"):
        service.install_services(site.folder)
    assert not unit_path(DOOR).exists()
