"""A lockdown that is set at a joined door stands until someone lifts it there."""

from edge_runtime.install.backup import back_up
from edge_runtime.store import hold, lease
from scripts.processes import eventually
from tests.support.cli import nightgate
from tests.support.fleet import PASSPHRASE, converge, refusal, restored


def hub_has_heard(hub):
    return hub.doors.find("Side").confirmation.local_lockdown


def holds_lease(door):
    return door.database.fact(lease.CONFIRMED_FACT)


def test_the_hub_gives_a_restored_door_its_lockdown_back(fleet, tmp_path, models):
    hub, door = fleet.site, fleet.door("Side")
    with fleet.hub():
        with fleet.online(door):
            converge(hub, door)
            back_up(door, tmp_path / "backup", PASSPHRASE)
            door.set_lockdown(True)
            eventually(lambda: hub_has_heard(hub))

        ran = nightgate("lockdown", "off", "--json", "--site", hub.folder)
        assert (ran.lines[0]["confirmed"], ran.lines[0]["still_locked"]) == (
            ["Main door"],
            ["Side"],
        )

        door = restored(door, tmp_path / "backup", models)
        hold.confirm(door.database, "ada")
        with fleet.online(door):
            eventually(lambda: holds_lease(door))
            assert refusal(door) == "lockdown"
            door.set_lockdown(False)
            eventually(lambda: not hub_has_heard(hub))
            assert refusal(door) is None


def test_a_restored_door_waits_for_an_operator_who_knows_what_the_hub_never_heard(
    fleet, tmp_path, models
):
    door = fleet.door("Side")
    back_up(door, tmp_path / "backup", PASSPHRASE)
    door.set_lockdown(True)
    door = restored(door, tmp_path / "backup", models)
    with fleet.hub(), fleet.online(door):
        eventually(lambda: holds_lease(door))
    assert refusal(door) == "out_of_date"
    assert "restored from a backup" in nightgate("doors", "--site", door.folder).err
    hold.confirm(door.database, "ada")
    assert refusal(door) is None
