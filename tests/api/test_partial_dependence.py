import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from reportgen import Equation, InputError, partial_dependence

rng = np.random.default_rng(1)
FRAME = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
TARGET = FRAME.a * FRAME.b + FRAME.c


def product(frame):
    return frame["a"] * frame["b"] + frame["c"]


class Recorder:
    """Predicts 0, and keeps what it is given."""

    def __init__(self):
        self.seen = []

    def __call__(self, frame):
        self.seen.append(frame)
        return np.zeros(len(frame))


def test_correlated_cells_give_the_same_curve_on_every_path():
    cells = pd.DataFrame(
        np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [40, 10, 10, 40], axis=0), columns=["u", "v"]
    )
    tree = DecisionTreeRegressor().fit(cells, np.repeat([0, 2, 6, 1], [40, 10, 10, 40]))
    models = {"trees": tree, "prediction": tree.predict, "equation": Equation.parse("6*u + 2*v - 7*u*v")}
    for method, model in models.items():
        for individual in (False, True):
            result = partial_dependence(model, cells, ["u"], individual=individual)["u"]
            assert (result.method, result.mean.tolist()) == (method, [[1.0, 3.5]])


@pytest.mark.parametrize("order", [["level", "noise"], ["noise", "level"]])
def test_categories_of_a_histogram_booster_in_any_column_order(order):
    frame = pd.DataFrame({"level": pd.Categorical([10, 20, 30] * 50), "noise": rng.random(150)})[order]
    model = HistGradientBoostingRegressor(max_iter=3, learning_rate=1).fit(frame, [0, 10, 5] * 50)
    result = partial_dependence(model, frame[order[::-1]], ["level"])["level"]
    assert (result.method, result.grid.tolist()) == ("trees", [10, 20, 30])
    np.testing.assert_allclose(result.mean, [[0, 10, 5]], atol=1e-6)


def test_a_booster_keeps_its_starting_value():
    model = GradientBoostingRegressor(n_estimators=10).fit(FRAME, 100 + FRAME.a)
    mean = partial_dependence(model, FRAME, ["a"])["a"].mean
    assert np.abs(mean - 100).max() < 3
    curves = partial_dependence(model, FRAME, ["a"], individual=True)["a"].individual
    np.testing.assert_allclose(mean, curves.mean(axis=1), rtol=1e-13)


@pytest.mark.parametrize("dtype", ["int64", "uint16", "Int64"])
def test_whole_numbers_stay_whole(dtype):
    frame, model = pd.DataFrame({"n": pd.array(range(300), dtype=dtype)}), Recorder()
    grid = partial_dependence(model, frame, ["n"])["n"].grid
    np.testing.assert_array_equal(grid, np.percentile(range(300), np.linspace(0, 100, 50), method="nearest"))
    assert {str(seen.n.dtype) for seen in model.seen} == {dtype}


def test_a_grid_is_the_percentiles_of_the_values_that_are_there():
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index % 5 == 0))
    result = partial_dependence(lambda rows: rows.a.fillna(0), frame, ["a"])["a"]
    np.testing.assert_allclose(result.grid, np.nanpercentile(frame.a, np.linspace(0, 100, 50)), rtol=1e-12)
    assert result.rows == 300


def test_rows_that_the_model_cannot_predict_are_left_out_aloud():
    frame = FRAME.assign(b=FRAME.b.mask(FRAME.index < 7))
    for model in (Ridge().fit(FRAME, TARGET), product, Equation.parse("a*b")):
        with pytest.warns(UserWarning, match="7 rows are left out.*'b'"):
            assert partial_dependence(model, frame, ["a"])["a"].rows == 293


def test_pandas_dtypes_and_order_reach_the_model_in_every_batch():
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["z", "a", None] * 4, categories=["z", "unused", "a"], ordered=True),
            "flag": [True, False] * 6,
            "maybe": pd.array([True, None, False] * 4, dtype="boolean"),
            "text": pd.array(["x", None, "y"] * 4, dtype="string"),
            "plain": ["x", None, "y"] * 4,
            "things": pd.Series(["x", None, "y"] * 4, dtype=object),
            "small": np.arange(12, dtype="float32"),
            "count": pd.array([1, None, 3] * 4, dtype="Int8"),
            "day": pd.to_datetime(["2020-01-01", "2021-01-01"] * 6),
        }
    )
    model = Recorder()
    results = partial_dependence(model, frame, list(frame), batch_size=5)
    assert results["kind"].grid.tolist() == ["z", "a"]
    assert results["things"].grid.tolist() == ["x", "y"]
    for seen in model.seen:
        pd.testing.assert_series_equal(seen.dtypes, frame.dtypes)


def test_polars_dtypes_reach_the_model():
    frame = pl.DataFrame(
        {
            "kind": pl.Series(["z", "a", None], dtype=pl.Enum(["z", "unused", "a"])),
            "group": pl.Series(["z", "a", None], dtype=pl.Categorical),
            "flag": [True, None, False],
            "text": ["x", None, "y"],
            "count": pl.Series([1, None, 3], dtype=pl.Int16),
        }
    )
    model = Recorder()
    partial_dependence(model, frame, frame.columns)
    assert all(seen.schema == frame.schema for seen in model.seen)
    assert any(seen.equals(frame) for seen in model.seen)


@pytest.mark.parametrize("levels", [[f"site {n:03}" for n in range(150)], list(range(150))])
def test_every_level_encoded_inside_a_pipeline_gets_a_value(levels):
    frame = FRAME.assign(site=levels * 2)
    encoder = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    model = make_pipeline(encoder, Ridge()).fit(frame, TARGET)
    result = partial_dependence(model, frame, ["site"])["site"]
    assert result.grid.tolist() == levels
    assert result.mean[0, 77] == pytest.approx(model.predict(frame.assign(site=levels[77])).mean())


def test_identifiers_reach_the_model_with_their_rows():
    frame = FRAME.assign(id=[None, *(str(number) for number in range(1, 300))])
    result = partial_dependence(
        lambda rows: rows.id.astype(float).fillna(0), frame, "a", grid_points=2, batch_size=9, individual=True
    )
    np.testing.assert_array_equal(result["a"].individual[0, :, 1], range(300))


def test_a_classifier_has_one_curve_per_class():
    model = LogisticRegression().fit(FRAME, 10 + 10 * np.digitize(FRAME.a, [-0.5, 0.5]))
    result = partial_dependence(model, FRAME, ["a"])["a"]
    assert result.classes == (10, 20, 30)
    assert result.mean.argmax(axis=0)[[0, 25, -1]].tolist() == [0, 1, 2]
    np.testing.assert_allclose(result.mean.sum(axis=0), 1)


def test_the_index_has_no_effect_and_the_frame_is_untouched():
    frame = FRAME.set_axis(rng.integers(0, 5, 300))
    before = frame.copy()

    def careless(rows):
        rows["c"] = 0.0
        return product(rows)

    result, expected = (
        partial_dependence(careless, each, ["a"], individual=True)["a"] for each in (frame, FRAME)
    )
    np.testing.assert_array_equal(result.individual, expected.individual)
    pd.testing.assert_frame_equal(frame, before)


def test_every_kind_of_table_gives_the_same_curve():
    named, unnamed = (
        DecisionTreeRegressor(random_state=0).fit(each, TARGET) for each in (FRAME, FRAME.to_numpy())
    )
    expected = partial_dependence(named, FRAME, ["b"])["b"].mean
    as_dict = {name: FRAME[name].to_numpy() for name in FRAME}
    for model in (named, unnamed):
        for data, feature in [(pl.DataFrame(as_dict), "b"), (as_dict, "b"), (FRAME.to_numpy(), 1)]:
            np.testing.assert_array_equal(partial_dependence(model, data, feature)[feature].mean, expected)
    on_array = partial_dependence(lambda rows: rows[:, 1], FRAME.to_numpy(), [1])[1]
    np.testing.assert_allclose(on_array.mean[0], on_array.grid)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    "model",
    [MLPRegressor(hidden_layer_sizes=8, max_iter=5), DecisionTreeRegressor(), Ridge()],
    ids=["prediction", "trees", "equation"],
)
def test_batches_and_workers_change_no_number(model):
    model.fit(FRAME, TARGET)

    def run(**options):
        return partial_dependence(
            model, FRAME, ["a"], grid_points=5, spread=True, individual=True, **options
        )["a"]

    whole, alone, shared = run(), run(batch_size=37, n_jobs=1), run(batch_size=37, n_jobs=3)
    np.testing.assert_allclose(alone.std, whole.individual.std(axis=1), rtol=1e-11)
    for name in ("mean", "std", "individual"):
        np.testing.assert_array_equal(getattr(alone, name), getattr(shared, name))
        np.testing.assert_allclose(getattr(alone, name), getattr(whole, name), atol=1e-12)


def test_memory_does_not_grow_with_rows_times_grid():
    data = {name: rng.random(100_000) for name in "abc"}
    for model in (product, Equation.parse("a*b + c")):
        tracemalloc.start()
        partial_dependence(model, data, ["a"], spread=True, n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100_000 * 50 * 8 / 3


def test_an_additive_model_has_no_centred_spread_and_no_interaction():
    results = partial_dependence(product, FRAME, ["c", ("a", "c")], centered=True, spread=True, grid_points=9)
    assert results["c"].mean[0, 0] == 0
    assert results["c"].std.max() < 1e-14
    assert results["a", "c"].h[0] < 1e-12


def test_h_follows_its_definition():
    result = partial_dependence(Equation.parse("a*b + a"), FRAME, [("a", "b")], grid_points=7)["a", "b"]
    a, b = FRAME.a, FRAME.b
    joint = a * b + a
    assert result.mean.shape == (1, 7, 7)
    assert result.h[0] == pytest.approx((joint - a * (b.mean() + 1) - b * a.mean()).std() / joint.std())


def test_the_local_effect_ignores_rows_that_cannot_exist():
    x1 = rng.random(2000)
    frame = {"x1": x1, "x2": x1 + rng.normal(0, 0.01, 2000)}
    for model in (
        Equation.parse("x1 + 10*(x1 - x2)^2"),
        lambda rows: rows.x1 + 10 * (rows.x1 - rows.x2) ** 2,
    ):
        result = partial_dependence(model, frame, ["x1"], local_effects=True)["x1"]
        assert np.polyfit(result.grid, result.local_effect[0], 1)[0] == pytest.approx(1, abs=0.03)
        assert np.interp(x1, result.grid, result.local_effect[0]).mean() == pytest.approx(0, abs=1e-12)


def test_the_local_effect_crosses_steps_that_hold_no_row():
    result = partial_dependence(
        Equation.parse("2*x"),
        {"x": [0.0, 0.5, 9.0, 10.0]},
        "x",
        grid={"x": range(11)},
        local_effects=True,
        centered=True,
    )["x"]
    np.testing.assert_allclose(result.local_effect, [2 * np.arange(11)])


def test_an_own_grid_is_not_rounded_to_the_columns_dtype():
    result = partial_dependence(lambda rows: rows.n, pd.DataFrame({"n": [1, 2]}), "n", grid={"n": [2.5, -1]})[
        "n"
    ]
    assert result.grid.tolist() == result.mean[0].tolist() == [2.5, -1]


def test_an_equation_outside_its_domain_gives_nan_and_a_warning():
    with pytest.warns(RuntimeWarning, match="not finite at 1 grid point"):
        result = partial_dependence(Equation.parse("1/x"), {"x": [-1.0, 2.0]}, "x", grid={"x": [-1, 0, 2]})[
            "x"
        ]
    np.testing.assert_array_equal(result.mean, [[-1, np.nan, 0.5]])


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        (["aa"], {}, "Did you mean 'a'"),
        ([("a", "a")], {}, "pair of different features"),
        (["a"], {"grid_points": 10**9}, "from 2 to 1,000"),
        (["a"], {"grid": {"a": ["low"]}}, "finite numbers"),
        (["a"], {"grid": {"a": []}}, "from 1 to"),
        (["a"], {"batch_size": 0}, "batch_size"),
        (["a"], {"n_jobs": 0}, "jobs"),
    ],
)
def test_bad_arguments_are_named(features, options, message):
    with pytest.raises(InputError, match=message):
        partial_dependence(product, FRAME, features, **options)
