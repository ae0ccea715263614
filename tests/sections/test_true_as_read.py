"""Sentences that were right in their numbers, and could still be read as saying something false."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from reportgen import Study, build
from reportgen.present.coefficient_lines import ratio_format
from reportgen.present.formats import Units, fixed, gap, unzeroed
from reportgen.stats.coefficients import Coefficient


def summary_of(text):
    return text.split("- [1")[0]


def crossed(*sizes, seed=0):
    """A full grid of labels, and noise for each row."""
    places = [index.ravel() for index in np.indices(sizes)]
    return *places, np.random.default_rng(seed).normal(size=len(places[0]))


def with_saved_fit(data, folder):
    """The chapter on the folder's `fit.csv`."""
    pd.DataFrame(data).to_csv(folder / "data.csv", index=False)
    (folder / "study.toml").write_text(
        'data = { path = "data.csv", target = "y" }\nmodel = { path = "fit.csv" }\n'
        'output = { formats = ["md"], figure_formats = ["svg"] }'
    )
    build(Study.load(folder / "study.toml"), folder / "out")
    return (folder / "out/report.md").read_text(encoding="utf-8")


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


def test_levels_that_could_not_be_compared_are_not_called_alike(tmp_path):
    kind, _, noise = crossed(3, 20)
    (tmp_path / "fit.csv").write_text(
        "term,estimate,std.error\n(Intercept),0.5,0.1\nkindk1,3,0.1\nkindk2,7,0.1\nx,0.01,1\nz,0.01,1\n"
    )
    data = {"kind": named("k", kind), "x": noise, "z": 2 * noise, "y": 3 * kind + noise[::-1]}
    text = with_saved_fit(data, tmp_path)
    assert "No verdict is given on *kind*" in text and "No two levels" not in text
    assert "No feature that could be tested" in summary_of(text)


def test_the_clusters_of_a_fit_are_not_compared_by_its_errors(prose, analyse):
    state, _, noise = crossed(8, 10)
    data = pd.DataFrame({"state": named("s", state), "x": noise[::-1], "y": state + noise[::-1] + noise})
    fit = smf.ols("y ~ x + state", data).fit(cov_type="cluster", cov_kwds={"groups": state})
    text = prose(data, fit)
    assert "higher *x*" in summary_of(text) and "rather than" not in text
    assert "adjusted for but not compared" in text
    assert {row.feature for row in analyse(data, fit).contrasts if row.interval} == {"x"}


def test_two_levels_have_the_tables_interval_in_the_summary(tmp_path):
    arm, _, noise = crossed(2, 40)
    data = pd.DataFrame({"arm": named("a", arm), "y": 2 * arm + noise})
    fit = smf.ols("y ~ arm", data).fit()
    ends = {"conf.low": fit.params - 1.88 * fit.bse, "conf.high": fit.params + 2.1 * fit.bse}
    table = pd.DataFrame({"estimate": fit.params, "std.error": fit.bse} | ends)
    table.rename_axis("term").to_csv(tmp_path / "fit.csv")
    text, (low, high) = with_saved_fit(data, tmp_path), table.iloc[1, 2:]
    assert f"{low:.2f} to {high:.2f}" in summary_of(text)


def test_a_clear_ratio_does_not_end_at_one():
    row = Coefficient("x", -0.068, 0.034, (-0.135, -0.001), 0.047, True, None)
    assert ratio_format(row)(-0.001) == "0.999"


def test_a_transformed_response_is_scored_on_its_own_scale_too(prose):
    x, _, noise = crossed(10, 40)
    data = pd.DataFrame({"x": x, "y": np.exp(0.1 * x + 1.5 * noise)})
    text, r2 = prose(data, ["x"], response="log(y)"), smf.ols("np.log(y) ~ x", data).fit().rsquared
    assert f"Its R² is {r2:.3f} on the log scale of the fit; turned back" in summary_of(text)


def test_a_skewed_term_is_not_called_nearly_constant(prose):
    male, place, noise = crossed(2, 50)
    age = np.exp(place / 12)
    data = {"sex": np.where(male, "m", "f"), "age": age, "y": male * age**2 + noise}
    text = prose(data, '[sex == "m"]*age^2')
    assert "most of whose range lies outside the central 80%" in text and "nearly all" not in text


def test_a_narrow_interval_of_a_share_has_two_ends(prose):
    a, b, noise = crossed(80, 80)
    text = prose(
        {"a": a, "b": b, "y": 10 * a + b + noise}, ["a", "b"], groups={"first": ["a"], "second": ["b"]}
    )
    share, low, high = map(float, re.search(r"at (\S+)% \(95% interval (\S+)% to (\S+)%", text).groups())
    assert low <= share <= high and 0 < high - low < 1
    assert not re.search(r"[ (](\S+) to \1[ )]", text)
