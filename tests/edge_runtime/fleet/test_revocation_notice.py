"""A command that revokes someone names the doors that have not heard of it."""

from scripts.processes import eventually
from tests.support.cli import nightgate


def test_a_revocation_names_a_door_that_is_offline(fleet):
    hub = fleet.site
    door = fleet.door("Side")
    with fleet.hub(), fleet.online(door):
        eventually(lambda: not hub.doors.find("Side").confirmation.waiting_for)
    for command in ("disable", "delete"):
        ran = nightgate("people", command, "Collins", "--site", hub.folder)
        assert "Side: waiting for changes to people" in ran.err
        assert "may admit people as before until" in ran.err
