import pytest

IDENTITIES = ["site", "kind"]


def test_terms_on_one_feature_are_ranked_as_their_sum(trial, analyse):
    results = analyse(trial, "100*soil - 100*(soil^2)^0.5001 + size")
    assert results.blocks[0].terms == ("size",)
    assert len(results.blocks[1].terms) == 2


@pytest.mark.parametrize(("equation", "reason"), [("soil + log(exp(soil))", "collinear")])
def test_where_no_refit_is_possible_there_is_no_interval(trial, analyse, equation, reason):
    results = analyse(trial, equation, identities=IDENTITIES)
    assert results.uncertainty.no_refit == reason
    assert {term.effect_interval for term in results.terms} == {None}


def test_a_main_effect_that_the_percentiles_miss_is_not_zero(analyse):
    kind, worth = ["a"] * 15 + ["b"] * 270 + ["c"] * 15, {"a": -1.0, "b": 0.0, "c": 2.0}
    data = {"kind": kind, "y": [worth[each] for each in kind]}
    results = analyse(data, lambda rows: rows.kind.map(worth).astype(float), features=["kind"])
    assert results.terms[0].effect == pytest.approx(3)
