import numpy as np
import pandas as pd
import polars as pl
import pytest

import reportgen
from reportgen import Equation

COLUMNS = {"a": [1.0, 2, 3, 4, 9], "b": [2, 1, 5, 3, 3], "c": [0.5, 0.1, 0.9, 0.2, 0.4]}
EQUATION = Equation.parse("1 + 2*a - a*b + 3*c")


def test_classify():
    groups = [
        reportgen.classify(features, ["a"], ["b"])
        for features in (["a"], ["b"], ["a", "b"], ["c"], ["a", "c"])
    ]
    assert groups == ["dataset", "model", "mixed", "other", "mixed"]


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_effects_and_shares_follow_their_definitions(kind):
    a, b, c = map(np.array, COLUMNS.values())
    parts = np.c_[2 * a, -a * b, 3 * c]
    assert reportgen.contributions(EQUATION, kind(COLUMNS)) == pytest.approx(parts)

    effects = reportgen.term_effects(EQUATION, kind(COLUMNS), ["a"], ["b"], target="gain")
    assert effects.columns == ["term", "group", "weight", "beta", "effect", "direction"]
    assert effects["group"].to_list() == ["mixed", "dataset", "other"]
    assert effects["direction"].to_list() == ["lowers gain", "raises gain", "raises gain"]
    assert effects["effect"].to_numpy() == pytest.approx(
        np.ptp(np.percentile(parts, [10, 90], 0), 0)[[1, 0, 2]]
    )

    shares = dict(
        reportgen.group_shares(EQUATION, kind(COLUMNS), ["a"], ["b"]).select("group", "share").rows()
    )
    expected = np.cov(parts.T).sum(axis=0) / np.cov(parts.T).sum()
    assert shares == pytest.approx(
        {"dataset": expected[0], "model": 0, "mixed": expected[1], "other": expected[2]}
    )


def test_an_intercept_alone_has_no_terms():
    assert reportgen.term_effects(Equation.parse("3"), COLUMNS, ["a"], ["b"]).shape == (0, 6)


def test_variance_decomposition_of_an_integer_target_with_a_gap():
    table = reportgen.variance_decomposition(
        [0, 1, 0, 1, 1, 1, 0, 1, None], list("aaaabbbbb"), list("stuvwxyzz")
    )
    assert table.rows() == [("dataset identity", 2, pytest.approx(1 / 15)), ("model identity", 8, 1.0)]
