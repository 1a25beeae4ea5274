import numpy as np
import pytest

from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.console.site_report import site_report
from edge_runtime.gallery.learning import rates
from edge_runtime.gallery.learning.entry_scores import StrangerFit, fit_strangers
from edge_runtime.store.events import Event
from tests.support.cli import nightgate
from tests.support.learning import AXES, add_person, unit

PEOPLE = 16


@pytest.fixture
def crowd(site):
    """Each photo has a share of one common axis, as real faces do."""
    rng = np.random.default_rng(0)
    photos = [unit(unit(rng.normal(size=128)) + 0.35 * AXES[0]) for _ in range(PEOPLE)]
    return [(add_person(site, f"P{n}", x, consent=False), x) for n, x in enumerate(photos)]


def everyone_enters(crowd, enters, common):
    rng = np.random.default_rng(1)
    for person, photo in crowd:
        enters(person, unit(photo + unit(rng.normal(size=128)) + common * AXES[0]))


def night_level(site):
    return site.matcher.site_thresholds.level("night", PEOPLE * TRIES)


def test_people_are_counted_and_not_entries(site, crowd, enters):
    person, photo = crowd[0]
    for _ in range(12):
        enters(person, photo)
    assert site.database.execute("SELECT entries, others FROM entry_scores") == [(12, PEOPLE - 1)]
    assert site_report(site.store).night.fpir is None
    site.people.delete(person.id)
    assert site.database.execute("SELECT 1 FROM entry_scores") == []


def test_an_ordinary_camera_is_reported_and_leaves_the_threshold(site, crowd, enters):
    before = night_level(site)
    everyone_enters(crowd, enters, common=0)
    report = site_report(site.store)
    assert night_level(site) == before == report.night.threshold
    assert report.night.fpir.low < report.night.fpir.estimate < report.night.fpir.high
    assert report.night.people == PEOPLE
    assert report.night.room_for > 100
    assert (report.notices, report.day.fpir) == ([], None)


def test_high_strangers_raise_the_threshold_for_good_and_it_says_so(site, crowd, enters):
    before = night_level(site)
    everyone_enters(crowd, enters, common=2)
    raised = night_level(site)
    assert raised > before + 0.03
    ran = nightgate("report", "--site", site.folder)
    assert f"has risen from {before:.3f} to {raised:.3f}" in ran.out

    for _ in range(3):
        everyone_enters(crowd, enters, common=-1)
    assert fit_strangers(site.database, site.matcher.site_thresholds.encoders, "night").mean < 0
    assert night_level(site) >= raised

    def after_a_restart():
        with Site(site.folder) as again:
            again.recogniser.models = site.models
            return night_level(again)

    assert after_a_restart() == night_level(site)
    assert nightgate("learning", "reset", "--site", site.folder).status == 0
    assert after_a_restart() == before


def test_the_interval_covers_the_true_rate_of_people_who_differ():
    rng = np.random.default_rng(0)

    def scores(people):
        return rng.normal(0.1, 0.03, (people, 1)) + rng.normal(0, 0.085, (people, 50))

    truth = (scores(200_000).max(axis=1) >= 0.42).mean()
    covered = 0
    for _ in range(200):
        drawn = scores(20)
        fit = StrangerFit(drawn.mean(axis=1), (drawn**2).mean(axis=1), 50, np.empty(0))
        rate = rates.false_positive_rate([rates.TemplateGroup(fit, 50, 0.42)], tries=1)
        covered += rate.low <= truth <= rate.high
    assert 180 <= covered < 200


def test_a_refusal_counts_for_whoever_is_granted_just_after():
    def event(time, decision, reason, person=None, colour=False):
        return Event(0, "door", 0, time, decision, reason, person, {"colour": colour})

    events = [
        event(0, "deny", "unknown"),  # a stranger
        event(100, "deny", "unknown"),
        event(110, "grant", "matched", "a"),
        event(200, "grant", "matched", "b"),
        event(300, "grant", "matched", "b"),
        event(400, "deny", "out_of_hours", "b"),
        event(500, "deny", "challenge_failed", "b", colour=True),
    ]
    assert rates.refused_share(events, colour=False) == (0.25, 2)
    assert rates.refused_share(events, colour=True) == (1, 1)
    assert rates.refused_share([], colour=True) == (None, 0)
