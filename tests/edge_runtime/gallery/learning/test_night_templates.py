import numpy as np
import pytest

from calibration.record import record_views
from edge_runtime import NightgateError
from edge_runtime.gallery.learning.night_template import MAX_TEMPLATE_VIEWS, confirm_view
from edge_runtime.gallery.learning.views import MAX_NIGHT_VIEWS, DoorViews
from edge_runtime.gallery.person import Template
from edge_runtime.store.lease import MEMBER_FACT
from tests.support.cli import nightgate
from tests.support.learning import AXES, add_person, like, unit

NIGHT = like(0, 0.6)
POOR_NIGHT = like(0, 0.42)  # too poor for the photo alone, and much like NIGHT


@pytest.fixture
def first(site):
    add_person(site, "Second", AXES[1])
    return add_person(site, "First", AXES[0])


@pytest.fixture
def every_night(monkeypatch):
    monkeypatch.setattr("edge_runtime.door.learner._TEMPLATE_GAP_SEC", -1)


def template(site, person):
    return site.people.night_template(person.id, site.index.space)


def test_a_confirmed_entry_admits_a_poor_night_and_can_be_undone(site, first, enters):
    assert site.matcher.match(POOR_NIGHT, colour=False).reason == "unknown"
    enters(first, NIGHT)
    assert site.matcher.match(POOR_NIGHT, colour=False).person.name == "First"
    assert site.matcher.match(POOR_NIGHT, colour=True).reason == "unknown"
    assert len(site.index) == 2
    assert site.people.history(first.id)[-1].kind == "night_template"

    assert nightgate("learning", "forget", "First", "--site", site.folder).status == 0
    assert site.matcher.match(POOR_NIGHT, colour=False).reason == "unknown"
    assert DoorViews(site.people).of(first.id) == []


def test_a_face_like_the_night_views_but_not_the_photo_is_a_stranger(site, first, enters):
    enters(first, NIGHT)
    stranger = like(0, 0.3)
    assert site.matcher.scores(stranger, False).max() > site.matcher.thresholds(False).max()
    assert site.matcher.match(stranger, colour=False).person is None
    assert site.matcher.verify(stranger, False, first.id).person is None


@pytest.mark.parametrize(
    ("embedding", "changes", "views"),
    [
        (NIGHT, {"second_factor": False}, 1),
        (NIGHT, {"colour": True}, 1),
        (NIGHT, {"alone": False}, 0),
        (NIGHT, {"decision": "deny"}, 0),
        (like(0, 0.5), {}, 1),  # enough for the door with a card, not for the template
        (like(0, 0.6, a1=0.47), {}, 0),
        (like(0, 0.55, a1=0.43), {}, 0),
    ],
)
def test_a_doubtful_entry_changes_no_template(site, first, enters, embedding, changes, views):
    enters(first, embedding, **changes)
    assert template(site, first) is None
    assert len(DoorViews(site.people).of(first.id)) == views


def test_nothing_is_kept_without_consent_and_a_look_alike_gets_no_template(site, first, enters):
    unwilling = add_person(site, "Unwilling", AXES[2], consent=False)
    enters(unwilling, like(2, 0.7))
    assert DoorViews(site.people).people_with_views() == []
    site.people.add_look_alikes(first.id, unwilling.id)
    enters(first, NIGHT)
    assert template(site, first) is None


def test_a_look_alike_with_a_borrowed_card_is_not_verified(site, first):
    site.people.add_look_alikes(first.id, site.people.find("Second").id)
    assert site.matcher.verify(like(0, 0.55, a1=0.7), False, first.id).reason == "ambiguous"
    assert site.matcher.verify(like(0, 0.7, a1=0.55), False, first.id).reason == "matched"


def test_views_are_bounded_and_varied_and_the_photo_stays_the_anchor(
    site, first, enters, every_night
):
    enters(first, odd_one := like(0, 0.6, rest=50))
    for _ in range(MAX_NIGHT_VIEWS + 3):
        enters(first, NIGHT)
    views = DoorViews(site.people).of(first.id)
    assert len(views) == MAX_NIGHT_VIEWS
    assert sum(view.in_template for view in views) == MAX_TEMPLATE_VIEWS
    assert np.array_equal(views[0].vector, odd_one)

    # It is close to the template now, but each view answers to the photo alone.
    before = template(site, first)
    enters(first, unit(NIGHT + like(0, 0.3)))
    assert np.array_equal(template(site, first), before)
    assert site.index.scores(AXES[0], night=True).max() > 0.85


def test_one_evening_takes_one_place_in_the_template(site, first, enters):
    enters(first, NIGHT)
    enters(first, like(0, 0.7))
    assert [view.in_template for view in DoorViews(site.people).of(first.id)] == [True, False]


def test_an_administrators_yes_adds_a_view_under_the_same_checks(site, first, enters):
    enters(first, like(0, 0.5), second_factor=False)
    enters(first, NIGHT, second_factor=False)
    poor, good = DoorViews(site.people).of(first.id)
    with pytest.raises(NightgateError, match="too unlike the person's photo"):
        confirm_view(site.people, site.matcher, poor)
    assert nightgate("learning", "confirm", "First", good.id, "--site", site.folder).status == 0
    assert np.allclose(template(site, first), NIGHT)


@pytest.mark.parametrize("leave", ["withdraw", "delete"])
def test_withdrawing_or_deleting_leaves_nothing_on_the_disk(site, first, enters, leave):
    enters(first, NIGHT)
    [view] = DoorViews(site.people).of(first.id)
    jpeg = DoorViews(site.people).jpeg(view)
    [(sealed,)] = site.database.execute("SELECT sealed_jpeg FROM door_views")

    def on_disk(data):
        return any(data in file.read_bytes() for file in site.folder.glob("site.db*"))

    assert on_disk(sealed[100:132]) and not on_disk(jpeg[1000:1032])
    if leave == "withdraw":
        site.people.update(first.id, {"learning_consent_date": ""})
    else:
        site.people.delete(first.id)
    assert not on_disk(sealed[100:132])
    assert not site.index.learnt.any()


def test_a_member_door_hands_its_views_to_the_hub_where_they_await_a_yes(
    site, first, enters, learner
):
    site.database.set_fact(MEMBER_FACT, "joined")
    enters(first, NIGHT)
    assert DoorViews(site.people).of(first.id) == []
    [offered] = learner.take_views()
    assert learner.take_views() == []

    site.database.set_fact(MEMBER_FACT, None)
    views = DoorViews(site.people)
    assert views.keep(offered.model_copy(update={"vector": (9 * NIGHT).tobytes()})) is None
    assert not views.keep(offered).in_template
    assert template(site, first) is None


def test_confirming_a_view_twice_pushes_no_other_out(site, first, enters, every_night):
    for _ in range(MAX_TEMPLATE_VIEWS):
        enters(first, NIGHT)
    views = DoorViews(site.people)
    confirm_view(site.people, site.matcher, views.of(first.id)[-1])
    assert all(view.in_template for view in views.of(first.id))


def test_forgetting_a_view_of_an_earlier_recogniser_spares_the_template(
    site, first, enters, every_night
):
    enters(first, NIGHT)
    site.database.execute("UPDATE door_views SET space = 'earlier'")
    enters(first, NIGHT)
    earlier, _ = DoorViews(site.people).of(first.id)
    assert nightgate("learning", "forget", "First", earlier.id, "--site", site.folder).status == 0
    assert template(site, first) is not None
    assert site.database.execute("SELECT 1 FROM actions WHERE kind = 'views_erased'")


def test_record_keeps_no_view_that_is_more_like_someone_else(site, first, seen, monkeypatch):
    monkeypatch.setattr("calibration.record.one_face", lambda *_: [seen])
    monkeypatch.setattr(site.models, "embed", lambda *_: like(0, 0.6, a1=0.75))
    with pytest.raises(NightgateError, match="too like someone else"):
        list(record_views(site, "First", None, 1))
    monkeypatch.setattr(site.models, "embed", lambda *_: like(0, 0.7))
    assert len(list(record_views(site, "First", None, 1))) == 1


def test_views_that_matched_a_removed_photo_never_return_to_the_template(
    site, first, enters, every_night
):
    enters(first, NIGHT)
    [wrong_photo] = site.people.photos(first.id)
    site.people.remove_photo(first.id, wrong_photo)
    site.people.add_photo(first.id, b"other", site.index.space, Template(AXES[2], True))
    enters(first, own_night := like(2, 0.7))
    assert np.allclose(template(site, first), own_night)


def test_a_withdrawal_can_be_part_of_a_larger_change(site, first, enters):
    enters(first, NIGHT)
    with site.database.transaction():
        site.people.update(first.id, {"learning_consent_date": ""})
    assert DoorViews(site.people).of(first.id) == []
