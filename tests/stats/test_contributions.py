"""Shapley values and parts of equations and of plain functions, against enumeration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from reportgen import Equation
from reportgen.inputs.tables.frames import FrameSource
from reportgen.models.adapt import as_model
from reportgen.models.contributions.explainer import Background
from reportgen.models.equation.weighted_term import WeightedTerm
from reportgen.sample import Sample
from reportgen.stats.contributions import Contributions
from reportgen.stats.execution import Execution
from tests.oracles import enumerated_part, enumerated_shapley

EQUATIONS = [
    "1 + 2*a*b + 0.5*c + d",
    "a*b*c/d + (a + b)*c - log(d)",
    "exp(a*b) + sqrt(a + c)*d + 1/(a + b + c)",
    "(a + b)*(c + d) + max(a, d)",
]
SETS = [["a"], ["b"], ["a", "c"], ["b", "c", "d"], list("abcd")]


def table_of(rows, names="abcd", seed=0):
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(0.5, 2, rows) for name in names}
    columns[names[1]] = np.round(columns[names[0]] + columns[names[1]])  # tied, and with few values
    return FrameSource(columns).read(dict.fromkeys(names, "number"))


def explain(model, table, weights=None, jobs=1):
    model = Equation.parse(model) if isinstance(model, str) else as_model(model, table)
    return Contributions(model, table, Sample(np.zeros(len(table)), weights), Execution(jobs))


def as_function(text):
    equation = Equation.parse(text)
    return lambda rows: equation.predict(rows)


def by_name(found, values):
    return values[:, :, np.argsort(found.model.features)]


@pytest.mark.parametrize("text", EQUATIONS)
def test_an_equation_equals_enumeration(text):
    table, weights = table_of(20), np.random.default_rng(1).uniform(0.2, 3, 20)
    found = explain(text, table, weights)
    assert found.shapley.exact and found.parts(SETS).exact and found.shapley.error is None
    np.testing.assert_allclose(
        found.shapley.values, enumerated_shapley(found.model, table, weights), atol=1e-10
    )
    np.testing.assert_allclose(found.shapley.rest, 0, atol=1e-10)
    np.testing.assert_allclose(found.shapley.shares().sum(), 1)
    for place, names in enumerate(SETS):
        expected = enumerated_part(found.model, table, names, weights)
        np.testing.assert_allclose(found.parts(SETS).values[:, :, place], expected, atol=1e-10)


def test_whole_weights_are_repeated_rows():
    table, counts = table_of(15), np.arange(15) % 3 + 1
    weighted = explain(EQUATIONS[2], table, counts.astype(float))
    repeated = explain(EQUATIONS[2], table.take(np.repeat(np.arange(15), counts)))
    np.testing.assert_allclose(weighted.shapley.importances(), repeated.shapley.importances())
    np.testing.assert_allclose(weighted.parts(SETS).shares(), repeated.parts(SETS).shares())
    np.testing.assert_allclose(*(each.pair_strengths("abcd").strengths for each in (weighted, repeated)))


def test_the_offset_and_the_link_are_left_out():
    table, plain = table_of(10), Equation.parse("a*b + c")
    model = replace(plain, link="log", offset=Equation.parse("log(d)").terms[0].expression)
    found = Contributions(model, table, Sample.of_rows(10))
    assert model.scale == "log"
    np.testing.assert_array_equal(found.shapley.values, explain("a*b + c", table).shapley.values)
    np.testing.assert_allclose(found.margins, plain.outputs(table))


@pytest.mark.parametrize("text", EQUATIONS)
def test_an_equation_and_a_function_that_computes_it_agree(text):
    table = table_of(40)
    exact, sampled = explain(text, table), explain(as_function(text), table)
    np.testing.assert_allclose(sampled.parts(SETS).values, exact.parts(SETS).values, atol=1e-9)
    found = sampled.shapley_of(table, 200)
    assert not found.exact
    np.testing.assert_allclose(found.rest, 0, atol=1e-9)
    assert (abs(found.values - by_name(exact, exact.shapley.values)) <= 6 * found.error + 1e-9).mean() > 0.98


@pytest.mark.parametrize("rows", [30, 300])
def test_standard_errors_are_the_size_of_the_errors(rows):
    table, text = table_of(rows), "a*b*c*d + a"
    exact, found = explain(text, table), explain(as_function(text), table).shapley_of(table, 48)
    missed = found.values - by_name(exact, exact.shapley.values)
    assert 0.5 < np.sqrt(np.mean(missed**2) / np.mean(found.error**2)) < 1.4


def test_a_term_too_costly_to_cross_is_sampled_and_flagged(monkeypatch):
    table = table_of(200)
    exact = explain(EQUATIONS[2], table)
    values, shares = exact.shapley.values, exact.parts(SETS).shares()
    monkeypatch.setattr(WeightedTerm, "budget", 20_000)
    found = explain(EQUATIONS[2], table)
    assert not found.shapley.exact and not found.parts(SETS).exact
    np.testing.assert_allclose(found.shapley.rest, 0, atol=1e-9)
    assert np.std(found.shapley.values - values) < 0.3 * np.std(values)
    np.testing.assert_allclose(found.parts(SETS).shares()[0, -1], shares[0, -1])


def test_mixtures_without_a_value_are_passed_over_and_flagged():
    table = table_of(30)
    table = table.with_values({"c": table["a"].values + 0.2 + table["d"].values / 10})
    found = explain("log(c - a) + b", table)
    assert not found.shapley.exact and not found.parts([["a"]]).exact
    assert np.isfinite(found.parts([["a"], ["c"]]).values).all()
    np.testing.assert_allclose(found.shapley.rest, 0, atol=1e-10)


def test_an_additive_function_has_no_interaction_and_costs_a_few_predictions_per_cell():
    names, asked = [f"x{place}" for place in range(40)], []

    def additive(rows):
        asked.append(len(rows))
        return np.sin(rows.to_numpy()).sum(axis=1)

    found = explain(additive, table_of(100, names))
    mains = found.parts([[name] for name in names])
    np.testing.assert_allclose(mains.rest, 0, atol=1e-10)
    np.testing.assert_allclose(found.shapley.values, mains.values, atol=1e-10)
    assert not found.pair_strengths(names[:5]).strengths.any()
    assert sum(asked) < 8 * 40 * 100


def test_only_the_pair_that_interacts_has_a_strength():
    table = table_of(60)
    for model in (EQUATIONS[0], as_function(EQUATIONS[0])):
        found = explain(model, table).pair_strengths("abcd")
        assert [pair for pair, each in zip(found.pairs, found.strengths[0], strict=True) if each] == [
            ("a", "b")
        ]


def test_a_costly_model_is_explained_on_a_sample_of_rows_that_still_add_up():
    table = table_of(900)
    frame = pd.DataFrame({name: table[name].values for name in "abcd"})
    found = explain(KNeighborsRegressor().fit(frame, frame.a * frame.c), table)
    assert len(found.shapley.rows) < 900 and not found.shapley.exact
    np.testing.assert_array_equal(found.shapley.margins, found.margins[:, found.shapley.rows])
    np.testing.assert_allclose(found.shapley.base, found.margins.mean())
    np.testing.assert_allclose(found.shapley.rest, 0, atol=1e-10)


def test_a_balanced_sample_keeps_the_means_better_than_a_plain_one():
    rows = Background.of(table_of(2000), np.arange(2000) % 3 + 1.0)

    def miss(sample):
        return sum(abs(sample.mean(sample.table[n].values) - rows.mean(rows.table[n].values)) for n in "abcd")

    assert miss(rows.balanced(40)) < 0.5 * np.mean([miss(rows.drawn(40, seed)) for seed in range(10)])


def test_the_number_of_workers_changes_nothing():
    table = table_of(400)
    alone, shared = (explain(EQUATIONS[2], table, jobs=jobs).shapley.values for jobs in (1, 3))
    np.testing.assert_array_equal(alone, shared)
