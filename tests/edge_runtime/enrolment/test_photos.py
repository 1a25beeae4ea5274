import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.faces.photos import read_photo

PHOTO = Image.open(COLLINS).convert("RGB")


def with_exif_rotation(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PHOTO.rotate(90, expand=True).save(path, "JPEG", exif=exif)


def with_alpha(path):
    pixels = np.array(PHOTO.convert("RGBA"))
    pixels[260:, 256:] = np.dstack([pixels[:252, 100:356, :3], np.zeros((252, 256), np.uint8)])
    Image.fromarray(pixels).save(path, "PNG")  # a second face lies in the transparent part


def sixteen_bits(conversion):
    deep = cv2.cvtColor(np.asarray(PHOTO), conversion).astype(np.uint16) * 257
    return lambda path: path.write_bytes(cv2.imencode(".png", deep)[1])


FORMS = {
    "EXIF rotation": with_exif_rotation,
    "sideways with no tag": lambda path: PHOTO.rotate(90).save(path, "JPEG"),
    "upside down": lambda path: PHOTO.rotate(180).save(path, "JPEG"),
    "alpha": with_alpha,
    "16-bit colour": sixteen_bits(cv2.COLOR_RGB2BGR),
    "16-bit grey": sixteen_bits(cv2.COLOR_RGB2GRAY),
    "palette": lambda path: PHOTO.quantize().save(path, "PNG"),
    "HEIC": lambda path: PHOTO.save(path, "HEIF", quality=80),
    "AVIF": lambda path: PHOTO.save(path, "AVIF", speed=10),
    "WebP": lambda path: PHOTO.save(path, "WEBP"),
    "CMYK": lambda path: PHOTO.convert("CMYK").save(path, "JPEG"),
    "48 megapixels": lambda path: PHOTO.resize((6930, 6930), Image.BILINEAR).save(path, "JPEG"),
    "a small face in a large photo": lambda path: (
        PHOTO.resize((700, 700)).crop((0, 0, 3000, 3000)).save(path, "JPEG")
    ),
    "a 150 px badge": lambda path: (
        PHOTO.crop((110, 0, 340, 230)).resize((150, 150)).save(path, "JPEG", quality=50)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_photos_enrol_as_people_save_them(site, tmp_path, form):
    FORMS[form](path := tmp_path / "photo.JPG")  # whatever the extension says
    assert site.enroll("Collins", path).message is None
    (found,) = site.identify(COLLINS)
    assert found.person == "Collins"
    assert found.score > 0.85


def test_the_exif_tag_itself_is_applied(tmp_path):
    with_exif_rotation(tmp_path / "photo")
    assert cv2.absdiff(read_photo(tmp_path / "photo").grey, read_photo(COLLINS).grey).mean() < 4


def two_faces(path):
    both = np.hstack([np.asarray(PHOTO), np.asarray(Image.open(HOPPER))[:512]])
    Image.fromarray(both).save(path)


REFUSALS = [
    ("no_face", lambda path: PHOTO.crop((0, 260, 512, 512)).save(path)),
    ("several_faces", two_faces),
    ("too_small", lambda path: PHOTO.resize((170, 170)).save(path)),
    ("blurred", lambda path: PHOTO.filter(ImageFilter.GaussianBlur(2.5)).save(path)),
    ("unreadable", lambda path: path.write_bytes(COLLINS.read_bytes()[:20_000])),
    ("unreadable", lambda path: path.write_text("words")),
    ("unreadable", lambda path: path.touch()),
    ("unreadable", lambda path: None),
    ("unreadable", lambda path: Image.new("1", (12_000, 12_000)).save(path)),
]


@pytest.mark.parametrize(("reason", "make"), REFUSALS)
def test_a_poor_photo_is_refused_with_its_cause_and_adds_nobody(site, tmp_path, reason, make):
    make(path := tmp_path / "photo.png")
    result = site.enroll("Collins", path)
    assert (result.status, result.reason, result.file) == ("rejected", reason, str(path))
    assert site.people.all() == []


def test_one_face_cannot_have_two_names_nor_one_name_two_faces(enrolled):
    mirrored = np.asarray(PHOTO)[:, ::-1]
    again = enrolled.enroll("Someone Else", mirrored)
    assert again.reason == "duplicate"
    assert "Collins" in again.message
    assert enrolled.enroll("Collins", HOPPER).reason == "mismatch"
    assert enrolled.enroll(" collins ", mirrored).person == "Collins"
    assert enrolled.enroll("Collins", COLLINS).status == "enrolled"  # and is not stored twice
    assert [(each.name, each.photos) for each in enrolled.people.all()] == [("Collins", 2)]


@pytest.mark.parametrize("name", ["", "  ", "a\x1b[2J", "x" * 201, "\udcff"])
def test_an_unusable_name_is_refused(site, name):
    assert site.enroll(name, COLLINS).reason == "bad_entry"


def test_the_stored_photo_is_enough_to_enrol_from_again(enrolled):
    (jpeg,) = enrolled.people.photos(enrolled.people.find("Collins").id).values()
    assert enrolled.identify(read_photo(io.BytesIO(jpeg)).rgb())[0].score > 0.95


def test_a_small_face_in_the_background_is_passed_over_and_the_result_says_so(site):
    portrait = PHOTO.resize((1024, 1024))
    portrait.paste(Image.open(HOPPER).resize((170, 200)), (800, 60))
    result = site.enroll("Collins", np.asarray(portrait))
    assert (result.status, result.message) == ("enrolled", "the largest of 2 faces was enrolled")
    assert [site.identify(photo)[0].person for photo in (COLLINS, HOPPER)] == ["Collins", None]


def test_a_look_alike_enrols_once_confirmed_and_neither_takes_the_others_photos(enrolled):
    enroller, mirrored = enrolled.enroller(), np.asarray(PHOTO)[:, ::-1]
    assert enroller.enrol("Twin", mirrored).look_alike == "Collins"
    assert enroller.enrol("Twin", COLLINS, different_person=True).reason == "duplicate"
    assert enroller.enrol("Twin", mirrored, different_person=True).status == "enrolled"
    collins, twin = enrolled.people.all()
    assert (collins.look_alikes, twin.look_alikes) == ((twin.id,), (collins.id,))
    dimmer = (mirrored * 0.6).astype(np.uint8)
    assert enroller.add_photo(collins.id, dimmer).reason == "duplicate"
    assert enroller.add_photo(twin.id, dimmer).status == "enrolled"


def test_enrolling_under_a_name_that_exists_changes_nobody(enrolled):
    enrolled.people.add("Awaited")
    before, enroller = enrolled.people.all(), enrolled.enroller()
    assert enroller.enrol("collins", COLLINS, {"groups": "safe"}).reason == "name_taken"
    assert enroller.enrol("Awaited", HOPPER, {"groups": "safe"}).reason == "name_taken"
    assert enroller.enrol("Awaited", HOPPER, new=True).reason == "name_taken"
    assert enrolled.people.all() == before
