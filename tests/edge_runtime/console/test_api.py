import csv
import io
import json

import pytest

from calibration.simulator import head_clip
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.fleet.admin import set_broker
from tests.support.console import MARKUP
from tests.support.doors import SMALL, configure, feed, live_door


def enrol(admin, name, photo=COLLINS, **fields):
    upload = {"photo": (photo.name, photo.read_bytes())}
    return admin.post("/api/enrolments", data={"name": name, **fields}, files=upload).json()


def test_a_person_from_enrolment_to_deletion_with_each_change_audited(admin, viewer):
    assert enrol(admin, "Collins", consent_date="2027-01-01")["status"] == "enrolled"
    assert enrol(admin, "Twin")["reason"] == "duplicate"
    assert enrol(admin, "Hopper", HOPPER, valid_until="1/2/2027")["reason"] == "bad_entry"
    (face,) = admin.post("/api/identifications", files={"image": COLLINS.read_bytes()}).json()
    assert face["person"] == "Collins"
    (person,) = viewer.get("/api/people?search=OLL").json()["people"]
    assert person["profile"]["consent_date"] == "2027-01-01"

    path = f"/api/people/{person['id']}"
    assert admin.patch(path, json={"enabled": False, "valid_from": "soon"}).status_code == 400
    edited = admin.patch(path, json={"name": "Eileen", "card_number": 7}).json()
    assert (edited["name"], edited["enabled"], edited["profile"]["card_number"]) == (
        "Eileen",
        True,
        7,
    )
    assert viewer.get(path).json()["profile"]["card_number"] is None
    (photo,) = admin.get(f"{path}/photos").json()
    assert admin.get(f"{path}/photos/{photo}").content[:2] == b"\xff\xd8"
    admin.delete(f"{path}/photos/{photo}")
    (face,) = admin.post("/api/identifications", files={"image": COLLINS.read_bytes()}).json()
    assert face["person"] is None
    assert [admin.delete(path).status_code for _ in range(2)] == [204, 404]

    log = admin.get("/api/audit?limit=5").json()
    kinds = ["deleted", "photo_removed", "updated", "photo_added", "added"]
    assert [each["kind"] for each in log] == kinds
    assert all(x["author"].startswith("ada") and x["person"] is None for x in log)


def test_a_roster_is_applied_only_as_it_was_previewed(admin, enrolled):
    def send(**fields):
        upload = {"file": b"name,groups\nHopper,staff\n"}
        return admin.post("/api/roster", data={"disable_leavers": True, **fields}, files=upload)

    digest = send().json()["digest"]
    enrolled.people.add("Came Since")
    assert send(digest=digest).status_code == 409
    assert all(person.enabled for person in enrolled.people.all())
    assert send(digest=send().json()["digest"]).json()["applied"]
    assert [person.name for person in enrolled.people.all() if person.enabled] == ["Hopper"]


def test_hours_lockdown_unlock_and_preview_reach_the_running_door(admin, enrolled, chip, collins):
    configure(
        enrolled, "# kept\n[door]\nrelay_line = 3\n[policy.schedules]\nungrouped = ['always']"
    )
    door, clip = "/api/doors/Main door", list(head_clip(collins, 4, 1.5, SMALL))
    assert admin.post(f"{door}/unlock").status_code == 409
    with live_door(enrolled) as live:
        assert admin.put(f"{door}/hours", json={"schedules": {"a": ["soon"]}}).status_code == 422
        hours = {"schedules": {'"night" é\x7f': ["always"]}, "time_zone": "Asia/Tokyo"}
        assert admin.put(f"{door}/hours", json=hours).status_code == 204
        assert feed(live, clip)[0][2] == "out_of_hours"
        assert admin.get(door).json()["schedules"] == hours["schedules"]
        admin.put("/api/lockdown", json={"on": True})
        live.door.end_attempts = list  # so that the face stays in view
        assert feed(live, clip)[0][2] == "lockdown"
        (face,) = admin.get(f"{door}/preview").json()["faces"]
        assert face["flaw"] is None and face["width_px"] > 80 and 0.5 < face["sharpness"] < 1
        assert chip.changes(3) == [False]
        assert admin.post(f"{door}/unlock").status_code == 204
        assert chip.changes(3)[:2] == [False, True]
    assert "# kept" in (enrolled.folder / "site.toml").read_text()
    kinds = [each["kind"] for each in admin.get("/api/audit?limit=3").json()]
    assert kinds == ["unlock_asked", "lockdown", "hours_set"]


def test_events_by_page_as_csv_and_as_a_stream(viewer, site):
    configure(site, '[policy]\ntime_zone = "Asia/Tokyo"')
    person = site.people.add(MARKUP)
    noon = 1798858800  # 2027-01-02 in Tokyo
    site.events.receive(site.id, [(noon + i / 3, "grant", "matched", person, {}) for i in range(5)])
    seen, query = [], {"limit": 2, "person": MARKUP, "since": "2027-01-02T12:00", "reason": ""}
    while query.get("before", True):
        page = viewer.get("/api/events", params=query).json()
        seen, query["before"] = seen + [x["sequence"] for x in page["events"]], page["next"]
    assert seen == [5, 4, 3, 2, 1]
    assert viewer.get("/api/events?until=2027-01-02T03:00:00Z").json()["events"] == []
    assert viewer.get("/api/events?person=Nobody").status_code == 404

    text = viewer.get("/api/events.csv?decision=grant").content.decode("utf-8-sig")
    assert [row["person"] for row in csv.DictReader(io.StringIO(text))] == [f"'{MARKUP}"] * 5

    with viewer.stream("GET", "/api/events/stream", headers={"Last-Event-ID": "4"}) as stream:
        events = (json.loads(x[5:]) for x in stream.iter_lines() if x.startswith("data:"))
        assert next(events)["sequence"] == 5
        site.events.append("deny", "unknown", None, {})
        assert next(events)["explanation"] == "matches nobody who is enrolled"


def test_schemathesis_finds_no_server_error(url, admin, enrolled, tmp_path, pytestconfig):
    schemathesis = pytest.importorskip("schemathesis")
    from hypothesis import HealthCheck, given, settings
    from hypothesis import strategies as st

    configure(enrolled, '[policy]\ntime_zone = "UTC"')
    set_broker(enrolled.store, "127.0.0.1", 1, tmp_path / "broker")
    person = enrolled.people.find("Collins").id
    enrolled.events.append("grant", "matched", person, {})
    real = {"person_id": person, "door": enrolled.id, "name": "vic"}
    schema = schemathesis.openapi.from_dict(admin.get("/api/openapi.json").json())
    modes = schemathesis.GenerationMode
    operations = sorted(
        (each.ok() for each in schema.get_all_operations()), key=lambda x: x.method == "delete"
    )
    assert len(operations) > 30
    for operation in operations:
        token = bearer(enrolled)
        kinds = [operation.as_strategy(generation_mode=modes.POSITIVE)]
        if operation.body or operation.query:
            kinds.append(operation.as_strategy(generation_mode=modes.NEGATIVE))

        @settings(
            max_examples=25 if pytestconfig.getoption("soak") else 6,
            deadline=None,
            derandomize=True,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(kinds), st.booleans())
        def call(case, exists):
            if exists:  # or nearly every call would end at 404
                case.path_parameters = {
                    k: real.get(k, x) for k, x in (case.path_parameters or {}).items()
                }
            if case.path.endswith("stream"):
                case.query = {"seconds": 0}
            reply = case.call(base_url=url, headers=token)  # noqa: B023
            case.validate_response(reply, checks=[schemathesis.checks.not_a_server_error])

        call()


def bearer(site):
    return {"Authorization": f"Bearer {site.store.accounts.issue('ada', 'fuzz')[1]}"}
