"""What the hub says of who can enter follows what each joined door has reported of itself."""

from edge_runtime.access.admission import Admission
from edge_runtime.settings.schema import Config
from scripts.processes import eventually
from tests.support.console import add_staff, client, console_thread
from tests.support.doors import configure


def refusal(hub):
    return Admission(hub.store).refusal(hub.people.find("Collins"), hub.doors.find("Side").id)


def test_a_doors_mode_panel_and_own_lockdown_count_at_the_hub(fleet, monkeypatch):
    monkeypatch.setattr("edge_runtime.fleet.member.HEARTBEAT_SEC", 0.1)
    hub, door = fleet.site, fleet.door("Side")
    collins = hub.people.find("Collins").id
    in_force = [Config(access={"mode_hours": {"face_and_pin": ["always"]}})]
    with fleet.hub(), fleet.online(door, config_in_force=lambda: in_force[-1]):
        eventually(lambda: refusal(hub) == "needs_second_factor")
        hub.people.set_pin_hash(collins, b"a hash")
        assert refusal(hub) is None

        in_force.append(Config(osdp={"device": "panel"}))  # as after a reload
        eventually(lambda: refusal(hub) == "no_card")
        hub.people.update(collins, {"facility_code": 1, "card_number": 7})
        assert refusal(hub) is None

        door.set_lockdown(True)
        eventually(lambda: refusal(hub) == "lockdown")


def test_a_page_claims_no_entry_that_rests_on_an_absent_door(fleet):
    hub, door = fleet.site, fleet.door("Side")
    configure(door, '[access]\nmode = "card_and_face"')
    hub.doors.set_hours(hub.id, {})
    hub.doors.set_hours("Side", {"ungrouped": ("always",)})
    add_staff(hub)
    with fleet.hub(), fleet.online(door):
        eventually(lambda: not hub.doors.find("Side").confirmation.waiting_for)
        eventually(lambda: refusal(hub) == "needs_second_factor")

    collins = hub.people.find("Collins").id
    with console_thread(hub) as url, client(url, hub, "vic") as viewer:
        assert viewer.get("/api/people?can_enter=true").json()["total"] == 0
        hub.people.update(collins, {"card_number": 7})
        page = viewer.get(f"/people/{collins}").text
        assert "Can enter once a door confirms it" in page and "Can enter now" not in page
        with fleet.hub(), fleet.online(door):
            eventually(lambda: "once a door" not in viewer.get(f"/people/{collins}").text)
