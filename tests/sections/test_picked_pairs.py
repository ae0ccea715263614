import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from reportgen.stats.estimate import critical_range


def ten_levels(seed):
    random = np.random.default_rng(seed)
    x, noise = random.normal(size=(2, 120))
    return pd.DataFrame({"kind": np.repeat(list("abcdefghij"), 12), "x": x, "y": noise})


@pytest.mark.parametrize(("among", "freedom"), [(3, 3), (10, 5), (10, 19), (51, 1000), (2000, np.inf)])
def test_the_critical_value_is_that_of_the_studentised_range(among, freedom):
    covered = stats.studentized_range.cdf(critical_range(among, freedom) * 2**0.5, among, freedom)
    assert covered == pytest.approx(0.95, abs=0.001)


def test_the_widest_gap_has_tukeys_interval_and_a_line_in_the_table(analyse, prose):
    data = ten_levels(0)
    data["y"] += 2 * (data.kind == "c") - 2 * (data.kind == "f")
    results, tukey = analyse(data, ["kind"]), stats.tukey_hsd(*data.y.to_numpy().reshape(10, -1))
    ends, [gap] = tukey.confidence_interval(), results.coefficients[0].widest
    assert (gap.level, gap.against) == ("c", "f")
    for interval in (gap.interval, results.features[0].swing_interval):
        assert interval == pytest.approx((ends.low[2, 5], ends.high[2, 5]), rel=1e-3)
    text = prose(data, ["kind"])
    assert "allowing for the choice of this pair" in text.split("- [1")[0]
    assert f"kind: c against f | {gap.estimate:.2f}" in text


def test_a_factor_of_noise_is_seldom_clear(analyse):
    found = [analyse(ten_levels(seed), ["kind"]) for seed in range(20)]
    assert sum(bool(each.coefficients[0].widest) or each.importance[0].is_clear for each in found) <= 2


def test_a_level_that_stands_out_by_chance_is_named_in_no_sentence(prose):
    data = ten_levels(1)
    data["y"] += 0.65 * (data.kind == "b") - data.groupby("kind").y.transform("mean")
    data["y"] = np.exp(data.y + 0.3 * (data.kind == "b"))
    assert smf.ols("np.log(y) ~ kind", data).fit().pvalues["kind[T.b]"] < 0.05
    text = prose(data, ["kind"], response="log(y)")
    assert "No two levels of *kind* differ clearly" in text
    assert "rather than" not in text and "for *kind* (" not in text


def test_a_small_unsure_level_hides_no_clear_gap(analyse):
    kind = np.repeat(list("abc"), [150, 150, 4])
    noise = np.resize([-1.0, 1.0], 304)
    results = analyse({"kind": kind, "y": noise + 0.5 * (kind == "b") + 0.6 * (kind == "c")}, ["kind"])
    assert results.features[0].extremes == ("a", "c") and results.features[0].swing_interval[0] == 0
    assert [(gap.level, gap.against) for gap in results.coefficients[0].widest] == [("b", "a")]
    assert results.importance[0].is_clear
