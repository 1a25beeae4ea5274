"""Hours, the calendar and approval, over HTTP."""

from edge_runtime.fleet.recovery import after_restore
from edge_runtime.store import door_table

STAFF = {"staff": ["mon-fri 07:00-19:00"]}


def test_hours_keep_ungrouped_only_on_purpose_and_a_stale_form_is_refused(admin, site):
    path = f"/api/doors/{site.id}"
    opened = admin.get(path).json()
    form = {"schedules": opened["schedules"] | STAFF, "based_on": opened["hours_revision"]}
    assert "no group" in admin.put(f"{path}/hours", json=form).json()["error"]
    assert admin.put(f"{path}/hours", json=form | {"admit_ungrouped": True}).status_code == 204
    stale = admin.put(f"{path}/hours", json=form | {"schedules": {}})
    assert "changed by ada" in stale.json()["error"]
    assert admin.get(path).json()["schedules"] == form["schedules"]


def test_the_calendar(admin, viewer):
    form = {"holidays": ["gb-sct"], "closed_days": ["2099-12-24"]}
    assert viewer.put("/api/calendar", json=form).status_code == 403
    wrong = admin.put("/api/calendar", json=form | {"holidays": ["Scotland"]})
    assert "country's code" in wrong.json()["error"]
    assert admin.put("/api/calendar", json=form).status_code == 204
    shown = viewer.get("/api/calendar").json()
    assert (shown["holidays"], shown["closed_days"]) == (["GB-SCT"], ["2099-12-24"])
    assert any("Andrew" in day["name"] for day in shown["coming"])
    assert "SCT" in viewer.get("/api/calendar/regions").json()["GB"]


def test_a_door_is_approved_only_after_it_has_reported(admin, site):
    door_table.insert(site.database, "side", "Side", "joined", site.doors.all()[0].settings)
    after_restore(site.store)
    assert "approval" in admin.get("/api/doors/Side").json()["waiting_for"]
    assert "has not reported" in admin.post("/api/doors/Side/approval").json()["error"]
    door_table.set_membership(site.database, "side", "unapproved")
    assert admin.post("/api/doors/Side/approval").status_code == 204
    assert admin.delete("/api/doors/Side").status_code == 204
    assert [door["name"] for door in admin.get("/api/leaving-doors").json()] == ["Side"]
