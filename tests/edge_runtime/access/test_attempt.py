from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_runtime.access.attempt import AGREEING_LOOKS, MAX_LOOKS, Attempt, Observation
from edge_runtime.access.decision import Proof
from edge_runtime.access.modes import Factors
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person

ANN = Match(Reason.MATCHED, Person("a", "Ann", True, 1), 0.7, 0.5)
BOB = Match(Reason.MATCHED, Person("b", "Bob", True, 1), 0.7, 0.5)
OFF = Match(Reason.DISABLED, Person("a", "Ann", False, 1), 0.7, 0.5)
EITHER = Match(Reason.AMBIGUOUS, None, 0.7, 0.5, (ANN.person, BOB.person))
NOBODY = Match(Reason.UNKNOWN, None, 0.2, 0.5)


def drive(frames, period_sec=0.1):
    """Frames are (match or flaw, live), from a screen-blind camera. Gives the verdict and looks."""
    attempt = Attempt(Factors())
    looks = []
    for index, (shown, live) in enumerate(frames):
        seen = Observation(index * period_sec, live=live, proof=Proof.SCREEN_BLIND)
        if isinstance(shown, Reason):
            seen = replace(seen, flaw=shown)
        elif attempt.wants_look(seen.time_sec):
            seen = replace(seen, match=shown, same_face=True)
            looks.append(shown)
        else:
            seen = replace(seen, same_face=attempt.wants_check)
        if verdict := attempt.observe(seen):
            return verdict, looks
    return attempt.end(), looks


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([(ANN, True)] * 4, Reason.MATCHED),
        ([(ANN, False)] * 40 + [(ANN, True)] * 2, Reason.MATCHED),
        ([(Reason.TOO_SMALL, False)] * 99 + [(ANN, True)] * 4, Reason.MATCHED),
        ([(EITHER, True)] + [(ANN, True)] * 4, Reason.MATCHED),
        ([(ANN, True)] * 3, Reason.UNCONFIRMED),
        ([(ANN, True)] + [(NOBODY, True)] * 60, Reason.UNCONFIRMED),
        ([(ANN, False)] * 9 + [(Reason.STALE, True)] * 9, Reason.UNCONFIRMED),
        ([(ANN, False)] * 70 + [(ANN, True)] * 2, Reason.NOT_LIVE),
        ([(ANN, True)] * 3 + [(BOB, True)] * 9, Reason.AMBIGUOUS),
        ([(EITHER, True)] * 20, Reason.AMBIGUOUS),
        ([(OFF, True)] * 4, Reason.DISABLED),
        ([(NOBODY, True)] * 60, Reason.UNKNOWN),
        ([(Reason.POSE, False)] * 5 + [(Reason.BLURRED, False)], Reason.POSE),
        ([(ANN, True)] * 3 + [(Match(Reason.ERROR), True)], Reason.ERROR),
    ],
)
def test_verdicts(frames, reason):
    assert drive(frames)[0].reason is reason


@pytest.mark.parametrize("count", [0, 2])
def test_a_passing_speck_is_no_attempt(count):
    assert drive([(NOBODY, False)] * count)[0] is None


def test_the_pin_of_someone_who_was_not_recognised_counts_for_nothing():
    attempt = Attempt(Factors())
    attempt.answer_pin(ANN.person)
    for index in range(4):
        assert attempt.observe(Observation(index / 10, match=ANN, same_face=True)) is None
    attempt.answer_pin(BOB.person)
    assert attempt.observe(Observation(0.5, same_face=True)) is None
    attempt.answer_pin(ANN.person)
    assert attempt.observe(Observation(0.6)) is None
    assert attempt.observe(Observation(0.7, same_face=True)) == ANN


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([ANN, ANN, ANN, BOB, OFF, EITHER, NOBODY, Reason.STALE]),
            st.booleans(),
            st.integers(1, 12),
        )
    ),
    st.sampled_from([0.01, 0.04, 0.2]),
)
def test_a_grant_needs_agreement_and_looks_are_bounded(runs, period_sec):
    verdict, looks = drive([(x, live) for x, live, n in runs for _ in range(n)], period_sec)
    assert len(looks) <= MAX_LOOKS
    if verdict and verdict.reason is Reason.MATCHED:
        named = [match.person.id for match in looks if match.person]
        assert len(named) >= AGREEING_LOOKS
        assert set(named) == {verdict.person.id}


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(
    st.lists(
        st.builds(
            Observation,
            time_sec=st.floats(0, 8) | st.just(float("nan")),
            match=st.sampled_from([ANN, ANN, ANN, BOB, OFF, NOBODY]),
            same_face=st.booleans(),
            live=st.booleans(),
            proof=st.sampled_from([None, Proof.LIGHT]),
        ),
        min_size=8,
    ),
    st.builds(Factors, card=st.booleans(), pin=st.booleans()),
    st.booleans(),
)
def test_no_sequence_at_all_grants_to_the_unmatched_or_unproven(observations, demanded, has_card):
    attempt = Attempt(demanded, has_card)
    for seen in [Observation(0, match=ANN)] * 3 + observations:
        looked = seen if attempt.wants_look(len(attempt.looks) + 1) else replace(seen, match=None)
        looked = replace(looked, time_sec=0) if not len(attempt.looks) else looked
        if verdict := attempt.observe(looked):
            if verdict.reason is Reason.MATCHED:
                assert verdict == ANN
                assert seen.same_face
                assert seen.live
                assert seen.proof or has_card
                assert has_card or not demanded.card
                assert not demanded.pin
            return
    assert attempt.end().reason is not Reason.MATCHED
