"""The door's own judgement: on the person as stored, at the pace that the settings give."""

import pytest

from benchmarks.data import play
from calibration.simulator import head_clip
from edge_runtime import Site
from edge_runtime.access.pace import Pace
from edge_runtime.access.rules import Rules
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.settings.policy import PolicyConfig
from tests.support.doors import SMALL, configure

REVOCATIONS = {
    None: lambda people, person: None,
    "disabled": lambda people, person: people.set_enabled(person.id, False),
    "unknown": lambda people, person: people.delete(person.id),
    "not_valid": lambda people, person: people.update(person.id, {"valid_until": "2020-01-01"}),
    "out_of_hours": lambda people, person: people.update(person.id, {"groups": "left"}),
}


@pytest.fixture(scope="module")
def clip(collins):
    return list(head_clip(collins, 4, 2, SMALL))


@pytest.mark.parametrize("reason", REVOCATIONS)
def test_a_revocation_after_the_last_look_stops_the_grant(enrolled, clip, monkeypatch, reason):
    judge = Rules.refusal

    def revoke_then_judge(rules, person, time_sec):
        REVOCATIONS[reason](rules.store.people, person)
        return judge(rules, person, time_sec)

    monkeypatch.setattr(Rules, "refusal", revoke_then_judge)
    assert next(play(enrolled, clip)).reason == (reason or "matched")


def test_limits_outlast_a_reload_and_follow_the_settings(enrolled):
    configure(enrolled, "[policy]\nslow_after_failures = 1")
    person = enrolled.people.find("Collins")
    before = Rules(enrolled.store)
    before.pace.note(Match(Reason.MATCHED, person), 100)
    before.pace.note(Match(Reason.UNKNOWN), 100)
    with Site(enrolled.folder) as reloaded:
        rules = Rules(reloaded.store, previous=before)
        assert [rules.refusal(person, second) for second in (102, 103)] == ["cooldown", None]
        assert [rules.pace.slowed(second) for second in (104, 105)] == [True, False]
        (enrolled.folder / "site.toml").write_text("[policy]\ncooldown_sec=60\nslow_down_sec=60")
        assert rules.refusal(person, 159) == "cooldown"
        assert rules.pace.slowed(159)


def test_an_ordinary_window_is_in_doubt_on_a_closed_day(site):
    rules = Rules(site.store)
    assert [rules.holds([text]) for text in ("always", "holiday always")] == [True, False]
    site.doors.set_calendar([], ["2020-01-01..2099-01-01"])
    assert [rules.holds([text]) for text in ("always", "holiday always")] == [None, True]


def test_only_failures_within_a_minute_slow_the_door():
    pace = Pace(PolicyConfig(slow_after_failures=3))
    for second, reason in (
        (1, Reason.UNKNOWN),
        (70, Reason.NOT_LIVE),
        (71, Reason.POSE),
        (72, Reason.UNKNOWN),
    ):
        pace.note(Match(reason), second)
        assert not pace.slowed(second)
    pace.note(Match(Reason.UNKNOWN), 73)
    assert (pace.slowed(77), pace.slowed(78)) == (True, False)
