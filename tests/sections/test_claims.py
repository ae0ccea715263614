import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

EQUATION = "1 + log(soil) - 0.3*size + 0.1*soil*dose"
IDENTITIES = ["site", "kind"]


def test_verdicts(trial, analyse):
    def direction(feature, expect, **more):
        return {"text": "t", "kind": "direction", "feature": feature, "expect": expect, **more}

    claims = [
        direction("soil", "raises"),
        direction("soil", "lowers"),
        direction("soil", "raises", margin=99),
    ]
    claims += [direction("dose", "raises"), {"text": "t"}]
    verdicts = [claim.verdict for claim in analyse(trial, "2*log(soil)", claims=claims).claims]
    assert verdicts == ["supported", "challenged", "qualified", "not tested", "not tested"]


def test_a_typed_weight_that_the_data_do_not_back_earns_no_verdict(trial, analyse):
    noisy = trial.with_columns(noise=np.random.default_rng(5).normal(size=72))
    claim = {"text": "t", "kind": "direction", "feature": "noise", "expect": "raises"}
    assert analyse(noisy, EQUATION + " + 0.5*noise", claims=[claim]).claims[0].verdict == "qualified"


def test_a_contrast_of_two_labels_of_the_fold_column_has_an_interval(trial, analyse):
    claim = {"text": "t", "kind": "contrast", "column": "site", "higher": ["S1"], "lower": ["s2"]}
    result = analyse(trial, EQUATION, identities=IDENTITIES, claims=[claim]).claims[0]
    means = trial["y"].to_numpy().reshape(12, 6).mean(axis=1)
    assert result.interval[0] < result.statistic == pytest.approx(means[1] - means[2])


def test_a_contrast_of_a_property_of_the_labels_is_taken_between_them(trial, analyse):
    data = trial.with_columns(rich=pl.col("soil") > 5)
    claim = {"text": "t", "kind": "contrast", "column": "rich", "higher": [True], "lower": [False]}
    result = analyse(data, EQUATION, identities=IDENTITIES, claims=[claim]).claims[0]
    assert result.statistic == pytest.approx(
        data.filter("rich")["y"].mean() - data.filter(~pl.col("rich"))["y"].mean()
    )


def rises(feature):
    return [{"text": "t", "kind": "direction", "feature": feature, "expect": "raises"}]


def test_seeds_are_not_datasets(analyse):
    random = np.random.default_rng(8)
    dataset, method, _ = (index.ravel() for index in np.indices((9, 2, 5)))
    gains = random.normal(0.03, 0.1, 9)
    data = {"dataset": dataset, "method": method, "y": gains[dataset] * method + random.normal(0, 0.01, 90)}
    claim = {"text": "t", "kind": "contrast", "column": "method", "higher": [1], "lower": [0]}
    [result] = analyse(data, "method", identities=["dataset", "method"], claims=[claim]).claims
    lower, higher = data["y"].reshape(9, 2, 5).mean(axis=2).T
    assert result.interval == pytest.approx(tuple(stats.ttest_rel(higher, lower).confidence_interval()))


def test_a_contrast_that_adjustment_turns_round_is_qualified(prose):
    random = np.random.default_rng(0)
    easy = np.arange(2000) % 2
    man = 1 * (random.random(2000) < 0.15 + 0.7 * easy)
    data = {"easy": easy, "man": man, "y": 1 * (random.logistic(3 * easy - 0.4 * man - 1) > 0)}
    claim = {"text": "t", "kind": "contrast", "column": "man", "higher": [1], "lower": [0]}
    text = prose(data, ["man", "easy"], claims=[claim])
    assert "Claim 1, qualified" in text and "The observed rate" in text and "leans the other way" in text


def test_a_direction_on_a_curve_that_turns_is_qualified(analyse):
    age = np.linspace(18, 80, 300)
    data = {"age": age, "y": np.random.default_rng(0).normal(-((age - 58) ** 2) / 100)}
    [result] = analyse(data, ["age", "age^2"], claims=rises("age")).claims
    assert (result.verdict, result.shape, result.turn) == ("qualified", "peaks", pytest.approx(58, abs=2))
    assert result.interval[0] > 0


def test_fixed_effects_block_no_other_interval(trial, analyse):
    results = analyse(trial, ["dose", "site"], identities=["site"], claims=rises("dose"))
    assert results.claims[0].verdict == "supported"
    assert all(row.swing_interval for row in results.features)


def test_a_level_that_one_cluster_alone_holds_gets_no_interval(trial, analyse):
    data = trial.with_columns(treated=(pl.col("site") == "s3").cast(int))
    results = analyse(data, ["dose", "treated"], identities=["site"], claims=rises("treated") + rises("dose"))
    assert [bool(claim.interval) for claim in results.claims] == [False, True]


def test_a_direction_may_run_from_no_to_yes(analyse):
    smokes = np.arange(80) % 2
    data = {"smokes": smokes == 1, "y": np.random.default_rng(0).normal(-2.0 * smokes)}
    assert analyse(data, ["smokes"], claims=rises("smokes")).claims[0].verdict == "challenged"


def test_a_class_that_is_hard_to_tell_does_not_block_the_refit(analyse):
    random = np.random.default_rng(0)
    x = random.normal(size=(150, 2))
    y = np.where(random.random(150) < 0.1, "other", np.where(x[:, 0] > 0, "high", "low"))
    forest = RandomForestClassifier(5, max_depth=2, max_features=None, random_state=0).fit(x, y)
    assert analyse({"a": x[:, 0], "b": x[:, 1], "y": y}, forest, refit=True).uncertainty.no_refit is None


def test_a_claim_about_a_forest_can_be_settled(trial, analyse):
    forest = RandomForestRegressor(10, random_state=0).fit(trial.select("dose", "soil"), trial["y"])
    assert analyse(trial, forest, claims=rises("dose")).claims[0].verdict == "supported"
    shuffled = RandomForestRegressor(10, random_state=0).fit(
        trial.select("dose", "soil"), trial["y"].reverse()
    )
    results = analyse(trial, shuffled, claims=rises("dose"))
    assert (results.claims[0].interval, results.uncertainty.no_refit) == (None, "refit differs")


def test_a_contrast_within_uneven_sites_says_how_they_count_and_what_the_verdict_rests_on(prose):
    site = np.repeat(np.arange(5), [200, 4, 4, 4, 4])
    treated = np.arange(216) % 2
    y = treated * np.array([3, 2, -2, 1, -3])[site] + np.random.default_rng(0).normal(0, 0.1, 216)
    claim = {"text": "t", "kind": "contrast", "column": "treated", "higher": [1], "lower": [0]}
    text = prose({"site": site, "treated": treated, "y": y}, ["treated"], identities=["site"], claims=[claim])
    pooled = y[treated == 1].mean() - y[treated == 0].mean()
    assert "each counting equally" in text and f"whatever their site, it is higher by {pooled:.2f}" in text
    assert "The verdict rests on the observed difference within sites, which leans towards" in text
