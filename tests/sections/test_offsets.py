"""Large regions have more cases and a lower rate, and `noise` explains nothing."""

import numpy as np
import polars as pl
import pytest

LARGE = {"text": "t", "kind": "contrast", "column": "large", "higher": [1], "lower": [0]}
RATES = {"family": "poisson", "offset": "log(people)"}


@pytest.fixture
def regions():
    random = np.random.default_rng(0)
    region, year = (index.ravel() for index in np.indices((12, 5)))
    large = region % 2
    people = (1 + 9 * large) * random.uniform(900, 1100, 12)[region]
    y = random.poisson(people * (0.1 - 0.03 * large))
    columns = {"region": region, "year": year, "large": large, "people": people, "y": y}
    return pl.DataFrame(columns | {"noise": random.normal(size=60), "w": random.uniform(1, 3, 60)})


def rate(rows):
    return (rows["y"] * rows["w"]).sum() / (rows["people"] * rows["w"]).sum()


def test_a_contrast_is_of_rates_at_the_mean_exposure(analyse, regions):
    [claim] = analyse(regions, ["noise"], identities=["region"], weights="w", claims=[LARGE], **RATES).claims
    gap = rate(regions.filter(large=1)) - rate(regions.filter(large=0))
    assert claim.statistic == pytest.approx(gap * np.average(regions["people"], weights=regions["w"]))
    assert claim.verdict == "challenged"


def test_an_offset_that_adds_is_subtracted(analyse, regions):
    results = analyse(regions, ["noise"], offset="people / 10", claims=[LARGE])
    net = (regions["y"] - regions["people"] / 10).to_numpy()
    large = regions["large"].to_numpy() == 1
    assert results.claims[0].statistic == pytest.approx(net[large].mean() - net[~large].mean())


def test_an_offset_that_cannot_be_taken_out_settles_no_contrast(analyse, regions):
    ill = np.random.default_rng(0).random(60) < 1 - np.exp(-regions["people"].to_numpy() / 5000)
    settings = {"family": "binomial", "link": "cloglog", "offset": "log(people)", "claims": [LARGE]}
    [claim] = analyse(regions.with_columns(y=1 * ill), ["noise"], **settings).claims
    assert (claim.verdict, claim.doubt) == ("qualified", "offset") and claim.interval[0] > 0


def test_a_label_is_not_credited_with_its_exposure(analyse, regions):
    y = np.random.default_rng(0).poisson(regions["people"] * (0.08 + 0.01 * regions["year"]))
    claim = {"text": "t", "kind": "identity", "larger": "region", "smaller": "year"}
    results = analyse(
        regions.with_columns(y=y), ["noise"], identities=["region", "year"], claims=[claim], **RATES
    )
    assert results.claims[0].statistic < 0


def test_the_baselines_are_rates_times_the_exposure(analyse, regions):
    results = analyse(regions, ["noise"], identities=["region", "year"], weights="w", **RATES)
    found = {score.predictor: score for score in results.validation.scores if score.left_out == "region"}
    for name, alike in {
        "mean": lambda row: True,
        "year mean": lambda row: pl.col("year") == row["year"],
    }.items():
        errors = [
            row["y"] - row["people"] * rate(regions.filter(pl.col("region") != row["region"], alike(row)))
            for row in regions.iter_rows(named=True)
        ]
        assert found[name].mae == pytest.approx(np.average(np.abs(errors), weights=regions["w"]))
    assert found["model"].gain < 0.01


def test_no_sentence_credits_the_model_or_a_label_with_the_offset(prose, regions):
    text = prose(regions, ["large"], identities=["region"], claims=[LARGE], **RATES)
    y, people = regions["y"].to_numpy(), regions["people"].to_numpy()
    r2 = 1 - np.mean((y - people * y.sum() / people.sum()) ** 2) / y.var()
    assert f"the offset alone gives an R² of {r2:.3f}" in text
    assert "the overall rate times the exposure" in text and "At equal exposure, the observed" in text
    assert not any(words in text for words in ("overall mean", "nowing only the", "can pass an R²"))


def test_a_lead_over_a_negative_baseline_is_not_called_lost(prose):
    random, year = np.random.default_rng(0), np.arange(240) % 12
    depth = random.uniform(0, 3, 240)
    area, late = np.exp(depth), year >= 8
    y = random.poisson(area * np.exp(4 - 1.3 * depth + 0.55 * late))
    data = {"year": year, "period": np.where(late, "b", "a"), "depth": depth, "area": area, "y": y}
    text = prose(
        data, ["depth", "period"], identities=["year", "period"], family="poisson", offset="log(area)"
    )
    summary = text.split("- [1")[0]
    assert "is lost" not in text
    assert "On unseen years, it beats" in summary and "does not clearly beat" in summary
