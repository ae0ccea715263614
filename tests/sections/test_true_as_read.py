"""Sentences that were right in their numbers, and could still be read as saying something false."""

import numpy as np
import pandas as pd
import pytest

from reportgen.present.formats import Units, fixed, gap, unzeroed


def summary_of(text):
    return text.split("- [1")[0]


def crossed(*sizes, seed=0):
    """A full grid of labels, and noise for each row."""
    places = [index.ravel() for index in np.indices(sizes)]
    return *places, np.random.default_rng(seed).normal(size=len(places[0]))


def named(letter, codes):
    return [f"{letter}{code}" for code in codes]


def test_nested_labels_that_explain_nothing_have_one_ceiling_and_no_winner(prose):
    team, method, _, noise = crossed(9, 2, 2)
    noise -= 0.9 * pd.Series(noise).groupby(team).transform("mean")
    data = {"build": named("b", team // 3), "team": named("t", team), "method": named("m", method)}
    claim = {"text": "Teams", "kind": "identity", "larger": "team", "smaller": "build"}
    text = prose(
        data | {"y": 5 * method + noise}, ["method", "build"], identities=["build", "team"], claims=[claim]
    )
    assert "explains no more of the variance of *y* than chance would" in summary_of(text)
    assert "no model of them alone can pass" in text and "Likewise" not in text
    assert "has the highest" not in text and "against none" not in text
    assert "Claim 1, qualified" in text and "an adjusted R² below zero" in text


def test_an_interval_that_overrules_the_table_is_printed(prose, analyse):
    block, plot, noise = crossed(4, 30)
    data = {"block": named("b", block), "x": plot, "y": np.array([0, 0, 0.1, 0.7])[block] * plot + noise}
    row = analyse(data, ["x"], identities=["block"]).coefficients[0].rows[1]
    assert row.study_interval[0] < 0 < row.interval[0]
    text = prose(data, ["x"], identities=["block"])
    assert "an association with *x*, but the wider jackknife interval does not" in summary_of(text)
    assert " to ".join(map(Units(10 * row.std_error), row.study_interval)) in text


def test_a_claim_beside_a_ranking_names_its_own_units(prose):
    soil, kind, _, noise = crossed(3, 2, 8)
    claim = {"text": "More", "kind": "contrast", "column": "kind", "higher": ["k1"], "lower": ["k0"]}
    data = {"soil": named("s", soil), "kind": named("k", kind), "y": 3 * kind + noise}
    text = prose(data, None, identities=["soil", "kind"], claims=[claim])
    assert "other intervals take the rows." in summary_of(text)
    assert "That interval takes the rows as independent" in text


@pytest.mark.parametrize(("third", "is_passed_over"), [(0.6, True), (0.3, False)])
def test_a_wider_gap_that_is_passed_over_is_named(prose, third, is_passed_over):
    kind = np.repeat(list("abc"), [150, 150, 4])
    y = np.resize([-1.0, 1.0], 304) + 0.5 * (kind == "b") + third * (kind == "c")
    summary = summary_of(prose({"kind": kind, "y": y}, ["kind"]))
    assert "*b* rather than *a*" in summary
    assert ("the wider gap between *c* and *a* may be chance" in summary) == is_passed_over


def test_a_coefficient_names_its_scale(prose):
    x, _, noise = crossed(10, 4)
    text = prose({"x": x, "y": 1 / (2 + x + noise / 10)}, ["x"], response="inverse(y)")
    assert "Lower *y*" in text and "per unit on the scale of *1 / y*;" in summary_of(text)


def test_only_zero_is_written_as_zero():
    assert [unzeroed(value, Units(900)) for value in (0.14, 0.0, 5712.3)] == ["0.14", "0", "5,712"]
    assert [gap(value, fixed) for value in (-0.00021, 1e-16, 0.0123)] == ["−0.0002", "0.000", "0.012"]


def test_small_values_and_small_leads_keep_a_digit(prose):
    x = np.geomspace(0.005, 6000, 40)
    data = {"x": x, "y": 0.14 + x * np.resize([1, 1.001], 40)}
    text = prose(data, "x", compare={"Near": "0.99 * x", "Same": "1 * x"})
    assert "runs from 0.15 to" in text and "| 0.005 to 6,000" in text
    assert "leads *Near* by 0.0001" in text and "is level with *Same*" in text


def test_only_years_lack_a_comma(prose):
    at, year, noise = crossed(10, 10)
    data = {"edge": 1000 + 400 * at, "year": 2000 + year.clip(1, 8), "y": at + year + noise / 10}
    text = prose(data, "edge / 400 + year - 2002.5")
    assert "from 1,360 to 4,240" in text and "from 2001 to 2008" in text


def test_a_heat_map_of_equally_frequent_labels_keeps_both_ends(analyse):
    block, kind, _ = crossed(3, 50)
    data = {"block": named("b", block), "kind": named("k", kind), "y": kind + block / 10}
    shown = analyse(data, None, identities=["block", "kind"]).cell_means.column_labels
    assert list(shown) == named("k", [*range(49, 29, -1), *range(19, -1, -1)])
