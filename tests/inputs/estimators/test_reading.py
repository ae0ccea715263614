from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from sklearn import linear_model
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from reportgen import InputError

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("model", "formula", "fit"),
    [
        (linear_model.LogisticRegression(C=np.inf, tol=1e-8), "ill ~ x + years", smf.logit),
        (linear_model.PoissonRegressor(alpha=0, tol=1e-8), "count ~ x + years", smf.poisson),
        (linear_model.LinearRegression(), "y ~ x + years", smf.ols),
    ],
)
def test_an_unpenalised_regression_is_read_as_statsmodels_fit_is(model, formula, fit, plots, load):
    frame, target = plots(), formula.split()[0]
    ours = load(frame, model.fit(frame[["x", "years"]], frame[target]), target).main.model
    theirs = load(frame, fit(formula, frame).fit(), target).main.model
    assert (ours.link, ours.fitting.family, ours.fitting.is_proved) == (
        theirs.link,
        theirs.fitting.family,
        True,
    )
    np.testing.assert_allclose(ours.fitting.covariance, theirs.fitting.covariance, rtol=1e-4)


def test_a_penalised_one_has_no_inference(plots, load, predicted):
    frame = plots()
    model = linear_model.LogisticRegression().fit(frame[["x"]], frame.outcome)
    loaded = load(frame, model, "outcome", class_label="ill")
    fitting = loaded.main.model.fitting
    assert (fitting.family, fitting.covariance, fitting.is_proved) == ("binomial", None, False)
    np.testing.assert_allclose(predicted(loaded), model.predict_proba(frame[["x"]])[:, 0])
    cut = FixedThresholdClassifier(model, threshold=0.3, pos_label="ill").fit(frame[["x"]], frame.outcome)
    assert load(frame, cut, "outcome").main.model.fitting.threshold == 0.7


@pytest.mark.parametrize(
    ("inner", "method"), [(linear_model.Ridge(), "equation"), (DecisionTreeRegressor(max_depth=3), "trees")]
)
def test_a_transformed_target_is_turned_back_in_curves_and_refits(inner, method, plots, load, predicted):
    frame = plots()
    model = TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp).fit(
        frame[["x", "z"]], frame.y
    )
    loaded = load(frame, model)
    ours, table = loaded.main.model, loaded.main.table
    assert (ours.method, ours.scale) == (method, "log")
    np.testing.assert_allclose(predicted(loaded), model.predict(frame[["x", "z"]]))
    curve = next(ours.curves(table, [{"x": np.array([2.0])}]))
    assert curve.mean() == pytest.approx(model.predict(frame[["x", "z"]].assign(x=2.0)).mean())
    np.testing.assert_allclose(
        ours.refit(table, loaded.sample).outputs(table), ours.outputs(table), rtol=0.02
    )


def test_a_refit_keeps_the_steps_settings_and_classes(plots, load):
    frame = plots()
    encoder = make_column_transformer((OneHotEncoder(), ["farm"]), remainder="passthrough")
    search = GridSearchCV(
        make_pipeline(encoder, RandomForestClassifier(3)), {"randomforestclassifier__max_depth": [2]}, cv=2
    )
    loaded = load(frame, search.fit(frame[["x", "farm"]], frame.grade), "grade", weights="w")
    model, table, rows = loaded.main.model, loaded.main.table, loaded.main.table["farm"].values > 0
    first, second = (model.refit(table.take(rows), loaded.sample.take(rows)) for _ in range(2))
    assert first.classes == model.classes
    np.testing.assert_array_equal(first.outputs(table), second.outputs(table))
    unweighted = model.refit(table.take(rows), replace(loaded.sample, weights=None).take(rows))
    assert not np.allclose(first.outputs(table), unweighted.outputs(table))
    rows = loaded.sample.outcomes.values > 0
    assert model.refit(table.take(rows), loaded.sample.take(rows)).classes == model.classes[1:]

    loaded = load(frame, KNeighborsRegressor().fit(frame[["x"]], frame.y), weights="w")
    assert loaded.main.model.refit(loaded.main.table, loaded.sample) is None  # it takes no weights


@pytest.mark.parametrize(
    "dtype", ["datetime64[ns]", "datetime64[us, Europe/Lisbon]", "object", pl.Date, pl.Datetime("ms")]
)
def test_dates_reach_the_model_in_their_own_dtype(dtype, load, predicted):
    days = pd.date_range("2020-01-01", periods=200)
    if isinstance(dtype, str):
        days = days.tz_localize("Europe/Lisbon") if "Lisbon" in dtype else days
        frame = pd.DataFrame(
            {"day": pd.Series(days.date if dtype == "object" else days).astype(dtype), "y": days.month}
        )
    else:
        frame = pl.DataFrame({"day": pl.Series(days.to_numpy()).cast(dtype), "y": days.month.to_numpy()})

    def month(rows):
        assert rows["day"].dtype == frame["day"].dtype
        return [day.month for day in rows["day"]]

    loaded = load(frame, month)
    assert loaded.main.table["day"].is_date
    np.testing.assert_array_equal(predicted(loaded), days.month)


def test_additive_models_of_other_libraries(plots, load, predicted):
    pygam, glassbox = pytest.importorskip("pygam"), pytest.importorskip("interpret.glassbox")
    frame = plots()
    smooth = pygam.LogisticGAM(pygam.s(0, n_splines=5) + pygam.f(1)).fit(frame[["x", "zone"]], frame.ill)
    boosted = glassbox.ExplainableBoostingClassifier(interactions=0, outer_bags=1, max_rounds=9, n_jobs=1)
    boosted.fit(frame[["x", "grade", "zone"]], frame.outcome)
    for loaded, expected in (
        (load(frame, smooth, "ill", features=["x", "zone"]), smooth.predict_proba(frame[["x", "zone"]])),
        (load(frame, boosted, "outcome"), boosted.predict_proba(frame[["x", "grade", "zone"]])[:, 1]),
    ):
        main = loaded.main
        np.testing.assert_allclose(predicted(loaded), expected)
        assert main.model.scale == "logit" and main.model.refit(main.table, loaded.sample)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"link": "probit"}, "applies its own"),
        ({"family": "poisson"}, "contradicts"),
        ({"response": "log(ill)"}, "predicts classes"),
        ({"classes": ["a", "b", "c"]}, "lists 3"),
        ({"levels": {"z": ["a"]}}, "no column 'z'"),
        ({"dummies": {"site": ["x"]}}, "other values than 0 and 1"),
        ({"steps": {"z": 1}}, "not a feature"),
    ],
)
def test_a_key_that_contradicts_the_model_stops(keys, message, plots, load):
    frame = plots()
    with pytest.raises(InputError, match=message):
        load(frame, linear_model.LogisticRegression().fit(frame[["x"]], frame.ill), "ill", **keys)


def test_an_estimators_own_response_is_told_and_never_turned_back_twice(plots, load):
    frame = plots()
    own = TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1).fit(frame[["x"]], frame.y)
    assert "fitted to log1p(y)" in load(frame, own).main.model.fitting.notes[-1]
    with pytest.raises(InputError, match="Remove the key `response`"):
        load(frame, Ridge().fit(frame[["x"]], frame.y), response="log2(y + 0.5)")
