import numpy as np
import polars as pl
import pytest

from reportgen.sample import Sample
from reportgen.stats.bands import bands_of
from reportgen.stats.jackknife import Folds, Jackknives
from reportgen.stats.label_means import means_by_label
from reportgen.stats.rank_tests import holm


@pytest.fixture
def noisy():
    random = np.random.default_rng(0)
    x, noise = random.uniform(1, 9, 600), random.normal(size=600)
    return pl.DataFrame({"site": [f"s{n % 20}" for n in range(600)], "x": x, "noise": noise, "y": x + noise})


def test_a_weak_spot_is_named_and_noise_is_not(prose, noisy):
    text = prose(noisy, "x", identities=["site"])
    assert "not clearly larger for any one value of *site*" in text
    assert "no clear bias" in text
    shifted = noisy.with_columns(pl.col("y") + 3 * (pl.col("site") == "s7"))
    text = prose(shifted, "x", identities=["site"])
    assert "stands out where *site* is *s7*, at" in text
    assert "predicts too low" in text


def test_a_spread_that_grows_and_a_missed_bend_are_told(prose, noisy):
    assert "error grows from" in prose(noisy.with_columns(y=pl.col("x") * (1 + pl.col("noise") / 4)), "x")
    bent = noisy.with_columns(pl.col("y") - 2 * (pl.col("x") > 7.5))
    assert "highest fifth of the predictions is too high" in prose(bent, "x")


def test_intervals_are_those_of_a_looped_jackknife():
    random = np.random.default_rng(1)
    values, codes = random.exponential(size=400), np.arange(400) // 100
    sample = Sample(values, random.uniform(1, 3, 400))
    found = means_by_label(values, codes, 3, sample, [Folds.of_rows(400)])
    for code in range(3):
        looped = Jackknives(sample).estimate(
            lambda kept, own=codes == code: sample.take(kept & own).mean(values[kept & own])
        )
        assert (found.means[code], found.margins[code]) == pytest.approx(
            (looped.value, looped.error().margin)
        )


def test_equal_labels_seldom_stand_out():
    random, sample, alarms = np.random.default_rng(2), Sample.of_rows(300), 0
    for _ in range(300):
        errors = np.abs(random.standard_t(5, 300))
        found = means_by_label(errors, np.arange(300) // 10, 30, sample, [Folds.of_rows(300)])
        alarms += (holm(found.p_others) < 0.05).any()
    assert alarms <= 15


def test_test_rows_serve_with_the_identities_that_they_have(analyse, noisy):
    train, test = noisy[:300], noisy[300:].with_columns(pl.col("y") + 4 * (pl.col("site") == "s7"))
    errors = analyse(train, "x", identities=["site"], test=test).errors
    own = test.filter(site="s7")
    assert (errors.on_test_rows, errors.spots[0].label, errors.spots[0].is_weak) == (True, "s7", True)
    assert errors.spots[0].mae == pytest.approx((own["y"] - own["x"]).abs().mean())
    bare = analyse(train, "x", identities=["site"], test=test.drop("site")).errors
    assert (bare.on_test_rows, bare.spots, bare.mae) == (True, (), pytest.approx(errors.mae))
    assert not analyse(train, "x", identities=["site"], test=test[:10]).errors.on_test_rows


def test_a_level_that_holds_nearly_all_rows_is_no_weak_spot(analyse):
    random, rare = np.random.default_rng(0), (np.arange(1000) < 20) * 1.0
    data = {"rare": rare, "y": rare + random.normal(size=1000) * (1 - 0.99 * rare)}
    assert not any(spot.is_weak for spot in analyse(data, "1*rare").errors.spots)


def test_the_figure_keeps_a_large_error_that_cannot_be_tested(prose, noisy):
    region = np.char.add("r", (np.arange(600) % 20 // 2).astype(str))
    data = noisy.with_columns(region=region, y=pl.col("y") + 5 * (region == "r3"))
    text = prose(data, "x", identities=["site", "region"])
    assert "region: r3" in text and "too few clusters to be tested" in text
    assert "For *site*, the test and interval take a label’s own rows as independent" in text


@pytest.mark.parametrize(("levels", "bands"), [(5, 5), (6, 6), (7, 7), (10, 5), (12, 6)])
def test_tied_predictions_fall_in_even_bands(levels, bands):
    values = np.arange(14.0 * levels) % levels
    assert (bands_of(values, Sample(values)) == values // (levels // bands)).all()


def test_a_bias_of_the_lowest_tied_predictions_is_not_pooled_away(prose):
    x, noise = np.arange(180.0) % 6, np.random.default_rng(0).normal(size=180)
    text = prose({"x": x, "y": 9 * x + np.where(x, 1.5 * noise, 0.2 * noise - 0.4)}, "9*x")
    assert "lowest of six bands of the predictions is too high" in text and "fifth" not in text


def test_a_bias_of_all_rows_is_not_told_as_one_fifths(prose, noisy):
    text = prose(noisy, "x - 1")
    assert f"the predictions are too low by {1 + noisy['noise'].mean():.2f} on average" in text
    assert "four other fifths are clearly biased too" in text
