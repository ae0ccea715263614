import runpy
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from reportgen.sample import Sample
from reportgen.stats.rank_tests import friedman, holm, ranks_in_rows, wilcoxon
from reportgen.stats.ranking import BlockCells, block_ranks, cliques, compare_pairs, regrets
from reportgen.table import Column


@pytest.mark.parametrize("blocks", [3, 6, 16, 50, 54])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_ranks_and_tests_are_scipys(blocks, decimals):
    random = np.random.default_rng(blocks)
    table = (random.normal(size=(blocks, 4)) + np.arange(4) / 3).round(decimals)
    assert friedman(ranks_in_rows(table)) == pytest.approx(tuple(stats.friedmanchisquare(*table.T)))
    table[1:][random.random((blocks - 1, 4)) < 0.04] = np.nan
    np.testing.assert_array_equal(ranks_in_rows(table), stats.rankdata(table, axis=1, nan_policy="omit"))
    pairs = compare_pairs(table, list("abcd"), -1)
    for pair, (first, second) in zip(pairs, combinations(table.T, 2), strict=True):
        gaps = (first - second)[~np.isnan(first - second)]
        assert (pair.wins, pair.ties, pair.losses) == (sum(gaps < 0), sum(gaps == 0), sum(gaps > 0))
        if np.ptp(gaps):
            assert pair.p == pytest.approx(stats.wilcoxon(gaps).pvalue)
            assert pair.interval == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval())
    adjusted = multipletests([pair.p for pair in pairs], method="holm")[1]
    assert [pair.p_adjusted for pair in pairs] == pytest.approx(adjusted)


def test_a_pair_that_never_meets_is_no_test():
    p = wilcoxon(np.array([[np.nan] * 3, [0, -0.0, 0], [1, 2, 3]]))
    np.testing.assert_allclose(p, [np.nan, 1, 0.25])
    np.testing.assert_allclose(holm(p), [np.nan, 1, 0.5])


def test_the_order_of_seeds_breaks_no_tie():
    values = np.array([0.1, 0.2, 0.7, 0.7, 0.1, 0.2, 0.3, 0.4, 0.3])
    cells = BlockCells(
        Column(np.zeros(9), ("d",)), Column(np.repeat([0.0, 1, 2], 3), tuple("abc")), Sample(values)
    )
    assert len(set(cells.means(values)[0])) == 1


def test_blocks_with_gaps_are_ranked_only_if_too_few_are_complete():
    scores = np.array([[3, 2, 1], [1, 2, np.nan], [1, 3, 2]])
    np.testing.assert_array_equal(block_ranks(scores), [[1, 2, 3], [np.nan] * 3, [3, 1, 2]])
    np.testing.assert_allclose(block_ranks(scores[:2]), [[1, 2, 3], [8 / 3, 4 / 3, np.nan]])


@pytest.mark.parametrize("seed", range(5))
def test_bars_are_the_longest_spans_that_pass_no_pair_that_is_apart(seed):
    random = np.random.default_rng(seed)
    ranks = dict(zip("abcdefgh", sorted(random.integers(1, 8, 8)), strict=True))
    apart = {frozenset(pair) for pair in combinations(ranks, 2) if random.random() < 0.15}
    spans = [{k for k in ranks if low <= ranks[k] <= high} for low in range(8) for high in range(8)]
    clear = [span for span in spans if len(span) > 1 and not any(pair <= span for pair in apart)]
    longest = {tuple(sorted(span)) for span in clear if not any(span < other for other in clear)}
    assert sorted(cliques(ranks, apart)) == sorted(longest)


def test_regret_chooses_among_the_labels_that_ran_and_shares_ties():
    scores = np.array([[5, 3, 1], [np.nan, 2, 4], [6, 2, 0]])
    assert regrets(scores, np.array([[0, 1, 0], [9, 1, 0], [1, 1, 0]])).tolist() == [2, 2, 2]


def test_equal_methods_are_seldom_declared_different():
    simulate = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/ranking.py"))["false_alarms"]
    assert 0 < simulate((12, 4, 5, 0.05, 9), 400) <= 0.05
