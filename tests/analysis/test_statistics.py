import numpy as np
import pytest
import scikit_posthocs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis.statistics.critical import AT_ALPHA, critical_values, level_of
from analysis.statistics.crossed import Gaps, Uncertainty, of_mean
from analysis.statistics.friedman import Friedman
from analysis.statistics.pooling import pool, steady_strategies
from benchmarks.verdict_rates import WORLDS, winner_rates


@given(st.integers(3, 9), st.integers(2, 40), st.integers(0, 1000))
def test_rank_tests_agree_with_scipy_and_scikit_posthocs_despite_ties(strategies, images, seed):
    scores = (
        np.random.default_rng(seed).integers(0, 6, (strategies, images)) + np.arange(strategies)[:, None] // 2
    )
    friedman = Friedman.of(scores.astype(float))
    assert friedman.mean_ranks == pytest.approx(stats.rankdata(-scores, axis=0).mean(axis=1))
    assert friedman.p == pytest.approx(stats.friedmanchisquare(*scores).pvalue)
    nemenyi = scikit_posthocs.posthoc_nemenyi_friedman(scores.T)
    bonferroni = scikit_posthocs.posthoc_siegel_friedman(scores.T, p_adjust="bonferroni")
    assert friedman.pairwise_p("nemenyi") == pytest.approx(nemenyi.to_numpy(), abs=1e-8)
    assert friedman.pairwise_p("bonferroni") == pytest.approx(bonferroni.to_numpy(), abs=1e-8)


def test_the_critical_difference_of_seven_strategies_uses_the_tabled_range():
    expected = 4.170 / np.sqrt(2) * np.sqrt(7 * 8 / (6 * 80))
    assert Friedman.of(np.zeros((7, 80))).critical_difference("nemenyi") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("groups", "freedom"), [(2, 2), (3, 1), (3, 2.6), (7, 4), (7, 79), (50, 500)])
def test_critical_values_are_those_of_the_studentized_range(groups, freedom):
    critical = critical_values(groups, freedom, "nemenyi")
    for statistic in (critical[AT_ALPHA], critical[AT_ALPHA] * 0.7, critical[AT_ALPHA] * 1.4):
        expected = stats.studentized_range.sf(statistic * np.sqrt(2), groups, freedom)
        assert level_of(statistic, critical) == pytest.approx(expected, rel=3e-3)


def test_when_only_seeds_vary_the_test_is_the_paired_t_test_of_seeds():
    seeds = np.array([[0.81, 0.84, 0.80, 0.83], [0.78, 0.79, 0.79, 0.80]])
    scores = seeds[:, :, None] + np.linspace(-0.1, 0.1, 9)
    p = Gaps(scores, "nemenyi").between(0, 1).p(0.03)
    assert p == pytest.approx(stats.ttest_rel(*seeds).pvalue, rel=1e-3)


def test_when_seeds_are_copies_the_test_is_the_paired_t_test_of_images():
    images = np.random.default_rng(0).normal([[0.8], [0.77]], 0.05, (2, 30))
    scores = np.repeat(images[:, None], 3, axis=1)
    p = Gaps(scores, "nemenyi").between(0, 1).p(images[0].mean() - images[1].mean())
    assert p == pytest.approx(stats.ttest_rel(*images).pvalue, rel=1e-3)


def test_the_variance_of_a_mean_is_that_of_the_crossed_model():
    random = np.random.default_rng(0)
    draws = (
        sum(random.normal(0, sd, shape) for sd, shape in ((1, (4, 1)), (2, 10), (1, (4, 10))))
        for _ in range(2000)
    )
    assert np.mean([of_mean(scores).error ** 2 for scores in draws]) == pytest.approx(
        1 / 4 + 4 / 10 + 1 / 40, rel=0.04
    )


@pytest.mark.parametrize(
    ("world", "strategies", "seeds"),
    [("large effects", 2, 3), ("like GlaS", 4, 4), ("one erratic, 7×", 7, 3), ("two erratic, 20×", 7, 3)],
)
def test_equal_strategies_seldom_have_a_winner(world, strategies, seeds):
    trials = 800
    rate = winner_rates(WORLDS[world], strategies, seeds, trials).default
    assert rate <= 0.05 + 2 * np.sqrt(0.0475 / trials)


def test_the_thesis_procedure_often_finds_a_winner_among_equal_strategies():
    assert winner_rates(WORLDS["large effects"], 7, 3, 100).thesis > 0.3


def test_five_seeds_find_a_gap_of_four_seed_deviations():
    assert winner_rates(WORLDS["like GlaS"], 2, 5, 300, gap=4).default >= 0.8


def test_erratic_strategies_leave_the_steady_ones_their_power():
    assert winner_rates(WORLDS["two erratic, 20×"], 7, 3, 300, gap=8).default >= 0.7


def test_beside_an_erratic_strategy_a_steady_pair_is_tested_on_its_own_seeds():
    seeds = np.array([[0.850, 0.857, 0.846], [0.815, 0.813, 0.808], [0.2, 0.7, 0.45]])
    p = Gaps(seeds[:, :, None] + np.linspace(-0.1, 0.1, 9), "bonferroni").between(0, 1).p(0.039)
    assert p == pytest.approx(3 * stats.ttest_rel(*seeds[:2]).pvalue, rel=1e-3)


@pytest.mark.parametrize(
    ("own", "steady", "pooled", "excess"),
    [
        ([1, 1, 4], [1, 1, 1], 4, [0, 0, 1]),
        ([400, 1, 1, 400, 1], [0, 1, 1, 0, 1], 2, [399, 0, 0, 399, 0]),
        ([0, 0, 3, 3], [1, 1, 1, 1], 3, [0, 0, 1, 1]),
    ],
)
def test_only_strategies_that_vary_alike_are_pooled(own, steady, pooled, excess):
    variances = np.add.outer(own, own) * (1 - np.eye(len(own)))
    found = steady_strategies(variances, seeds=3)
    assert found.tolist() == steady
    assert pool(variances, found) == (pytest.approx(pooled), pytest.approx(excess))


def test_the_seeds_asked_for_match_the_textbook_power_of_a_paired_test():
    # A gap of one standard deviation takes 10 pairs for 80% power.
    assert Uncertainty(1 / 3, 0, seeds=3, images=50).more_seeds(1) == 7


def test_no_number_of_seeds_settles_a_gap_that_the_images_hide():
    assert Uncertainty(1 / 3, 1, seeds=3, images=50).more_seeds(1) == np.inf
