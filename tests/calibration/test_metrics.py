import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import roc_curve, top_k_accuracy_score

from calibration import tally
from calibration.metrics import FALSE_ACCEPT_RATES, Scores, fnir_change, separation


def random_scores(gap, probes=900, people=150, seed=0):
    rng = np.random.default_rng(seed)
    matrix, mates = rng.normal(0.1, 0.1, (probes, people)), rng.integers(30, size=probes)
    matrix[np.arange(probes), mates] += gap
    return Scores(matrix, mates)


@pytest.mark.parametrize("probes", [200, 900])  # in one block, and in several
@pytest.mark.parametrize("decimals", [2, 12])  # with ties, and without
@pytest.mark.parametrize("weighted", [False, True])
def test_true_accept_rates_are_scikit_learns(probes, decimals, weighted, monkeypatch):
    monkeypatch.setattr(tally, "_BLOCK_SCORES", 40_000)
    scores = random_scores(0.3, probes)
    scores = Scores(scores.matrix.round(decimals), scores.mates)
    counts = np.random.default_rng(1).integers(3, size=30) * 1.0 if weighted else None
    weights = counts[scores.mates] if weighted else np.ones(probes)
    same = (scores.mates[:, None] == np.arange(150)).ravel()
    false, true, _ = roc_curve(
        same, scores.matrix.ravel(), sample_weight=weights.repeat(150), drop_intermediate=False
    )
    for name, rate in FALSE_ACCEPT_RATES.items():
        assert scores.rates(counts=counts)[name] == pytest.approx(true[false <= rate].max())
    if not weighted:
        assert scores.equal_error_rate() == pytest.approx(np.maximum(false, 1 - true).min())
        flat = scores.matrix.ravel()
        assert scores.separation() == pytest.approx(separation(flat[same], flat[~same]))


def test_cmc_is_scikit_learns():
    scores = random_scores(0.2)
    for rank in (1, 5, 20):
        expected = top_k_accuracy_score(scores.mates, scores.matrix, k=rank, labels=range(150))
        assert scores.cmc()[rank - 1] == pytest.approx(expected)


def test_open_set_and_failures_by_hand():
    matrix = [[0.9, 0.5], [0.45, 0.1], [0.35, 0.3], [0.2, 0.6], [-np.inf, -np.inf]]
    scores = Scores(np.array(matrix), np.array([0, 0, 1, 1, 1]))
    # As strangers the four score 0.5, 0.1, 0.35 and 0.2. The third is at rank 2; the last failed.
    assert scores.rates(fpir=0.01)["fnir"] == pytest.approx(3 / 5)
    assert scores.rates(fpir=0.25)["fnir"] == pytest.approx(2 / 5)
    assert scores.cmc().tolist() == [3 / 5, 4 / 5]


def test_intervals_go_by_person_so_repeated_frames_do_not_narrow_them():
    few = random_scores(0.25, probes=60)
    repeated = few.of(np.arange(60).repeat(10))
    spans = [x.intervals()["rank1"] for x in (few, repeated)]
    assert spans[0] == spans[1]
    assert spans[0][0] < few.rates()["rank1"] < spans[0][1]


def test_a_paired_interval_sees_a_real_gain_and_not_noise():
    assert fnir_change(random_scores(0.35), random_scores(0.38))[1] < 0
    low, high = fnir_change(random_scores(0.35), random_scores(0.35))
    assert low == pytest.approx(-high)
    assert high > 0


def people_who(succeed, people, probes_each=10):
    mates = np.arange(people).repeat(probes_each)
    own = mates[:, None] == np.arange(people)
    return Scores(np.where(own, np.where(mates < succeed, 0.9, -0.5)[:, None], 0.1), mates)


@pytest.mark.parametrize("people", [3, 24, 300])
def test_people_who_all_succeed_get_the_clopper_pearson_interval(people):
    exact = 0.025 ** (1 / people)
    assert people_who(people, people).intervals()["rank1"] == pytest.approx((exact, 1), abs=0.005)
    assert people_who(0, people).intervals()["rank1"] == pytest.approx((0, 1 - exact), abs=0.005)


def test_intervals_cover_the_true_rate_on_few_people():
    people = 8
    spans = [people_who(count, people).intervals()["rank1"] for count in range(people + 1)]
    for rate in np.linspace(0.02, 0.98, 25):
        covers = [low <= rate <= high for low, high in spans]
        assert binom.pmf(np.arange(people + 1), people, rate) @ covers >= 0.95


@pytest.mark.parametrize(("gain", "people", "sure"), [(5, 5, False), (6, 6, True), (2, 20, False)])
def test_a_gain_on_a_handful_of_people_is_not_sure(gain, people, sure):
    assert (fnir_change(people_who(0, people), people_who(gain, people))[1] < 0) == sure


def test_no_rate_is_given_at_a_false_rate_that_the_trials_cannot_show():
    scores = random_scores(0.3, probes=100, people=31)  # 3,000 comparisons and 100 searches
    missing = [name for name, rate in scores.measurable_rates().items() if rate is None]
    assert missing == ["tar_0.01%", "fnir"]
    assert list(scores.intervals(fpir=0.03)) == ["rank1", "tar_1%", "tar_0.1%", "fnir"]
