import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_runtime.access.attempt import AGREEING_LOOKS, MAX_LOOKS, Attempt, Observation
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person

ANN = Match(Reason.MATCHED, Person("a", "Ann", True, 1), 0.7, 0.5)
BOB = Match(Reason.MATCHED, Person("b", "Bob", True, 1), 0.7, 0.5)
OFF = Match(Reason.DISABLED, Person("a", "Ann", False, 1), 0.7, 0.5)
NOBODY = Match(Reason.UNKNOWN, None, 0.2, 0.5)


def drive(frames, period_sec=0.1):
    """Frames are (match or flaw, live). Returns the verdict and the looks that it took."""
    attempt, looks = Attempt(), []
    for index, (shown, live) in enumerate(frames):
        now = index * period_sec
        if isinstance(shown, Reason):
            seen = Observation(now, flaw=shown)
        elif attempt.wants_look(now, live):
            seen = Observation(now, match=shown, live=live)
            looks.append((shown, live))
        else:
            seen = Observation(now, live=live)
        if verdict := attempt.observe(seen):
            return verdict, looks
    return attempt.end(), looks


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([(ANN, True)] * 4, Reason.MATCHED),
        ([(ANN, False)] * 40 + [(ANN, True)], Reason.MATCHED),
        ([(Reason.TOO_SMALL, False)] * 99 + [(ANN, True)] * 4, Reason.MATCHED),
        ([(ANN, True)] * 3, Reason.UNCONFIRMED),
        ([(ANN, True)] + [(NOBODY, True)] * 60, Reason.UNCONFIRMED),
        ([(ANN, False)] * 9 + [(NOBODY, True)] * 60, Reason.UNCONFIRMED),
        ([(ANN, False)] * 52 + [(ANN, True)], Reason.NOT_LIVE),
        ([(ANN, True)] * 3 + [(BOB, True)] * 9, Reason.AMBIGUOUS),
        ([(ANN, False)] * 9 + [(OFF, True)], Reason.DISABLED),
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


@settings(derandomize=True, max_examples=500, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([ANN, ANN, ANN, BOB, OFF, NOBODY, Reason.STALE]),
            st.booleans(),
            st.integers(1, 12),
        )
    ),
    st.sampled_from([0.01, 0.04, 0.2]),
)
def test_a_grant_needs_agreement_and_life_and_looks_are_bounded(runs, period_sec):
    verdict, looks = drive([(x, live) for x, live, n in runs for _ in range(n)], period_sec)
    assert len(looks) <= MAX_LOOKS
    if verdict and verdict.reason is Reason.MATCHED:
        named = [match.person.id for match, _ in looks if match.person]
        assert len(named) >= AGREEING_LOOKS
        assert set(named) == {verdict.person.id}
        assert looks[-1] == (verdict, True)


@settings(derandomize=True, max_examples=500, database=None)
@given(
    st.lists(
        st.builds(
            Observation,
            time_sec=st.floats(0, 8) | st.just(float("nan")),
            flaw=st.sampled_from([None, None, None, Reason.STALE]),
            match=st.sampled_from([ANN, ANN, ANN, BOB, OFF, NOBODY, None]),
            live=st.booleans(),
            missing=st.sampled_from([None, None, Reason.NO_LIGHT_RESPONSE]),
        ),
        min_size=8,
    ),
    st.booleans(),
)
def test_no_sequence_at_all_grants_to_the_unmatched_disabled_or_unproven(observations, in_order):
    attempt, start = Attempt(), [Observation(0, match=ANN)] * 3
    for seen in start + sorted(observations, key=lambda each: each.time_sec * in_order):
        if verdict := attempt.observe(seen):
            if verdict.reason is Reason.MATCHED:
                assert (verdict, seen.match, seen.live, seen.missing, seen.flaw) == (
                    ANN,
                    ANN,
                    True,
                    None,
                    None,
                )
                assert seen.time_sec <= 5
            return
    assert attempt.end().reason is not Reason.MATCHED
