"""The routes for people and rosters."""

import io
import json
import zipfile

import pytest
from PIL import Image, ImageOps

from edge_runtime.base import control
from edge_runtime.base.layout import RUN
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.gallery.pins import PinResult
from edge_runtime.gallery.profile import Profile


@pytest.fixture(scope="module")
def mirrored():
    ImageOps.mirror(Image.open(COLLINS)).save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


def send_roster(admin, text, photos=None, **fields):
    files = [("file", ("staff.csv", text)), *(("photos", x) for x in (photos or {}).items())]
    return admin.post("/api/roster", data=fields, files=files)


def apply_roster(admin, text, photos=None, **fields):
    digest = send_roster(admin, text, photos, **fields).json()["digest"]
    return send_roster(admin, text, photos, digest=digest, **fields).json()


def test_people_are_found_sorted_and_filtered(viewer, enrolled):
    enrolled.people.add("Zoë O’Neill", Profile(employee_id="9", groups="night"))
    enrolled.people.add("Al", Profile(employee_id="10", groups="night", valid_until="2020-01-01"))

    def names(**query):
        return [x["name"] for x in viewer.get("/api/people", params=query).json()["people"]]

    assert names(search="o'neill ZOE") == ["Zoë O’Neill"]
    assert names(group="Night") == names(can_enter=False) == ["Al", "Zoë O’Neill"]
    assert names(can_enter=True, door="Main door") == ["Collins"]
    assert names(sort="employee_id") == ["Zoë O’Neill", "Al", "Collins"]
    assert names(sort="valid_until", descending=True, offset=2) == ["Al"]
    assert viewer.get("/api/groups").json() == [{"name": "night", "people": 2}]


def test_a_stale_form_is_refused_with_what_changed(admin, site):
    path = f"/api/people/{(al := site.people.add('Al', Profile(groups='day')))}"
    opened = admin.get(path).json()["revision"]
    site.acting_for("bea").people.update(al, {"groups": "night"})
    stale = admin.patch(path, json={"groups": "day", "based_on": opened})
    assert stale.status_code == 409
    assert "bea updated: groups from day to night" in stale.json()["error"]
    opened = admin.get(path).json()["revision"]
    site.people.set_pin(al, "4821")  # the form holds nothing that could undo this
    saved = admin.patch(path, json={"valid_until": "2099-01-01 17:30", "based_on": opened}).json()
    assert saved["profile"]["valid_until"] == "2099-01-01T17:30:00"


def test_photos_are_added_by_id_so_a_deleted_person_stays_deleted(admin, enrolled, mirrored):
    path = f"/api/people/{enrolled.people.find('Collins').id}"
    assert admin.post(f"{path}/photos", files={"photo": mirrored}).json()["status"] == "enrolled"
    admin.delete(path, params={"note": "E1"})
    assert admin.post(f"{path}/photos", files={"photo": mirrored}).status_code == 404
    assert enrolled.people.all() == []


def test_a_look_alike_is_confirmed_and_warned_of(admin, enrolled, mirrored):
    def enrol(**fields):
        form = {"name": "Twin", "new": True, "groups": "nowhere", **fields}
        return admin.post("/api/enrolments", data=form, files={"photo": mirrored}).json()

    assert enrol()["look_alike"] == "Collins"
    assert enrol(different_person=True)["warnings"] == ["No door has hours for nowhere."]
    assert enrol(different_person=True)["reason"] == "name_taken"


def test_a_pin_and_an_export_are_for_administrators(admin, viewer, site):
    path = f"/api/people/{(al := site.people.add('Al'))}"
    assert viewer.put(f"{path}/pin", json={"pin": "90417352"}).status_code == 403
    assert viewer.get(f"{path}/export").status_code == 403
    for wrong in ("9041x", 90417352):
        refused = admin.put(f"{path}/pin", json={"pin": wrong})
        assert refused.is_client_error and "9041" not in refused.text
    admin.put(f"{path}/pin", json={"pin": "90417352"})
    assert site.people.verify_pin(al, "90417352") is PinResult.RIGHT
    with zipfile.ZipFile(io.BytesIO(admin.get(f"{path}/export").content)) as archive:
        assert json.loads(archive.read("data.json"))["details"]["has_pin"]
    admin.delete(f"{path}/pin")
    assert not admin.get(path).json()["has_pin"]


@pytest.mark.parametrize(("later_count", "card_number"), [(4, 77), (5, None)])
def test_only_one_card_that_is_presented_afterwards_is_taken(admin, site, later_count, card_number):
    earlier = {"count": 3, "card": {"facility_code": 1, "card_number": 5}}
    later = {"count": later_count, "card": {"facility_code": 1, "card_number": 77}}
    replies = iter([earlier, earlier, later])
    al = site.people.add("Al")
    (site.folder / RUN).mkdir(exist_ok=True)
    with control.serving(
        site.folder, lambda request: next(replies) if request["command"] == "last_card" else {}
    ):
        admin.post(f"/api/people/{al}/card")
    assert site.people.get(al).profile.card_number == card_number


def test_a_roster_has_its_columns_mapped_and_its_refusals_first(admin, site):
    text = "name,Team,last day\nAl,day,2020-01-01\nBo,day,soon\n"
    unmapped = send_roster(admin, text).json()
    assert (unmapped["unknown_columns"], unmapped["digest"]) == (["Team"], "")
    done = apply_roster(admin, text, columns='{"Team": "groups"}')
    assert [x["action"] for x in done["changes"]] == ["fault", "add"]
    assert "Their access has ended (2020-01-01)." in done["changes"][1]["warnings"]
    mended = done["refused_csv"].replace("day,soon", "day,2099-01-01")
    assert [x["person"] for x in apply_roster(admin, mended)["changes"]] == ["Bo"]
    assert [person.profile.groups for person in site.people.all()] == [("day",), ("day",)]


def test_a_roster_is_applied_with_the_photos_that_were_previewed(admin, site, mirrored):
    text = f"name,photo,employee id\nEileen,c.jpg,1\nGrace,{HOPPER},2\n"
    photos = {"c.jpg": COLLINS.read_bytes()}
    digest = send_roster(admin, text, photos).json()["digest"]
    assert send_roster(admin, text, {"c.jpg": mirrored}, digest=digest).status_code == 409
    eileen, grace = send_roster(admin, text, photos, digest=digest).json()["changes"]
    assert (eileen["photos"], grace["photos"]) == ([], [str(HOPPER)])
    assert [person.photos for person in site.people.all()] == [1, 0]

    renamed = "name,photo,employee id\nEileen C,m.jpg,1\n"
    [change] = apply_roster(admin, renamed)["changes"]
    assert (change["action"], change["needs_photo"]) == ("fault", True)
    assert apply_roster(admin, renamed, {"m.jpg": mirrored})["changes"][0]["action"] == "update"

    path = f"/api/people/{eileen['person_id']}/photos"
    admin.delete(f"{path}/{admin.get(path).json()[0]}")
    again = admin.post(path, data={"from_roster": True}, files={"photo": photos["c.jpg"]})
    assert again.json()["reason"] == "erased"
