"""Rosters whose photos do not fit in one request."""

import io
import shutil

from PIL import Image, ImageOps

from edge_runtime.base.samples import COLLINS, HOPPER
from tests.support.browser import expect, press, visit


def upload(admin, photos, **fields):
    files = [("photos", each) for each in photos.items()]
    return admin.post("/api/roster/photos", data=fields, files=files)


def send(admin, text, **fields):
    return admin.post("/api/roster", data=fields, files={"file": ("staff.csv", text)})


def actions(plan):
    return {change["person"]: change["action"] for change in plan["changes"]}


def test_in_the_browser_a_photo_past_the_first_request_is_judged_first(page, url, site, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    shutil.copy(HOPPER, folder / "good.jpg")
    (folder / "bad.jpg").write_text("not a photo")
    rows = [f"Lost {number},{number}.jpg" for number in range(900)]
    for number in range(60):  # more than one batch
        (folder / f"{number}.jpg").touch()
    (tmp_path / "r.csv").write_text(
        "\n".join(["name,photo", *rows, "Bad,bad.jpg", "Good,good.jpg"])
    )
    visit(page, f"{url}/roster", site)
    page.set_input_files("[name=file]", tmp_path / "r.csv")
    page.set_input_files("[name=photos]", folder)
    press(page, "Preview")
    expect(page.locator("#summary")).to_contain_text("Preview:")
    assert page.locator("#summary").inner_text() == "Preview: Refused 901, Add 1"
    page.locator("#apply button").click()
    expect(page.locator("#summary")).to_have_text("Only partly applied: 901 refused")
    assert [(person.name, person.photos) for person in site.people.all()] == [("Good", 1)]


def test_apply_does_what_the_preview_listed_with_photos_sent_ahead(admin, site):
    ImageOps.mirror(Image.open(COLLINS)).save(mirrored := io.BytesIO(), "JPEG")
    first = {"Eileen/1.jpg": COLLINS.read_bytes(), "h.jpg": HOPPER.read_bytes()}
    name = upload(admin, first).json()["upload"]
    upload(admin, {"twin.jpg": mirrored.getvalue(), "bad.jpg": b"no"}, upload=name)
    text = "name,photo\nEileen,Eileen\\1.jpg\nTwin,twin.jpg\nGrace,h.jpg\nGrace,bad.jpg\n"

    preview = send(admin, text, upload=name).json()
    assert actions(preview) == {"Eileen": "add", "Twin": "fault", "Grace": "fault"}
    applied = send(admin, text, upload=name, digest=preview["digest"]).json()
    assert actions(applied) == actions(preview)
    assert [(person.name, person.photos) for person in site.people.all()] == [("Eileen", 1)]
    assert site.identify(COLLINS)[0].person == "Eileen"
    assert send(admin, text, upload=name).status_code == 409  # it went when it was applied


def test_a_photo_that_is_replaced_after_the_preview_is_not_applied(admin, site):
    text = "name,photo\nEileen,c.jpg\n"
    name = upload(admin, {"c.jpg": COLLINS.read_bytes()}).json()["upload"]
    digest = send(admin, text, upload=name).json()["digest"]
    upload(admin, {"c.jpg": HOPPER.read_bytes()}, upload=name)
    assert send(admin, text, upload=name, digest=digest).status_code == 409
    assert site.people.all() == []


def test_photos_that_another_recogniser_examined_are_not_enrolled(admin, site, monkeypatch):
    name = upload(admin, {"c.jpg": COLLINS.read_bytes()}).json()["upload"]
    monkeypatch.setattr("edge_runtime.enrolment.enrol.Enroller.space", "another")
    [change] = send(admin, "name,photo\nEileen,c.jpg\n", upload=name).json()["changes"]
    assert change["action"] == "fault" and "send it again" in change["message"]
