"""Every tree ensemble, by both walks, against one prediction per grid value."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, preprocessing
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from reportgen import partial_dependence
from reportgen.models.adapters.base import adapter_of
from reportgen.models.trees import model as tree_model
from reportgen.models.trees import read_sklearn, walk

rng = np.random.default_rng(0)
ROWS = 200
COMPLETE = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.integers(0, 9, ROWS), "c": rng.random(ROWS)})
LABELS = rng.choice(["p", "q", "r", "s", "t", "u"], ROWS)
SIGNAL = COMPLETE.a * COMPLETE.b + 4 * np.isin(LABELS, ["p", "t"]) + 5 * COMPLETE.c
GAPPY = COMPLETE.assign(a=COMPLETE.a.mask(rng.random(ROWS) < 0.2))
MIXED = GAPPY.assign(g=pd.Categorical(np.where(rng.random(ROWS) < 0.1, None, LABELS)))[["a", "g", "b", "c"]]
TARGETS = {
    "number": SIGNAL,
    "count": np.abs(SIGNAL) + 0.1,
    "two": (SIGNAL > 3) * 1,
    "three": np.digitize(SIGNAL, [2, 6]),
}
FEW = {"n_estimators": 4, "random_state": 0}
XGB = {**FEW, "n_jobs": 1, "max_depth": 4, "enable_categorical": True}
LGBM = {**FEW, "n_jobs": 1, "verbose": -1, "min_child_samples": 5, "min_data_per_group": 5}
HIST = {"max_iter": 4, "min_samples_leaf": 5}


def encoded(encoder, *numeric_steps, **options):
    numeric = make_pipeline(*numeric_steps) if numeric_steps else "passthrough"
    return make_column_transformer(
        (encoder, ["g"]), (numeric, ["a", "b"]), remainder="passthrough", **options
    )


ONE_HOT = preprocessing.OneHotEncoder()
FOREST = ensemble.RandomForestRegressor(**FEW)
EXACT = [
    (DecisionTreeRegressor(), GAPPY, "number"),
    (ExtraTreeRegressor(random_state=0), GAPPY, "number"),
    (DecisionTreeClassifier(), GAPPY, "three"),
    (FOREST, GAPPY, "number"),
    (FOREST, COMPLETE.astype("float32"), "number"),
    (ensemble.ExtraTreesClassifier(**FEW), GAPPY, "two"),
    (ensemble.GradientBoostingRegressor(**FEW, loss="huber"), COMPLETE, "number"),
    (ensemble.GradientBoostingClassifier(**FEW), COMPLETE, "three"),
    (ensemble.GradientBoostingClassifier(**FEW, loss="exponential"), COMPLETE, "two"),
    (ensemble.HistGradientBoostingRegressor(**HIST, loss="poisson"), MIXED, "count"),
    (ensemble.HistGradientBoostingClassifier(**HIST), MIXED, "two"),
    (ensemble.HistGradientBoostingClassifier(**HIST, categorical_features=["b"]), GAPPY, "three"),
    (XGBRegressor(**XGB), MIXED, "number"),
    (XGBRegressor(**XGB, objective="count:poisson"), GAPPY, "count"),
    (XGBClassifier(**XGB, max_cat_to_onehot=10), MIXED, "two"),
    (XGBClassifier(**XGB, num_parallel_tree=2, objective="multi:softmax"), MIXED, "three"),
    (LGBMRegressor(**LGBM), MIXED, "number"),
    (LGBMRegressor(**LGBM, objective="tweedie"), GAPPY, "count"),
    (LGBMRegressor(**LGBM, boosting_type="rf", subsample=0.5, subsample_freq=1), GAPPY, "number"),
    (LGBMRegressor(**LGBM, min_split_gain=1e9), GAPPY, "number"),
    (LGBMClassifier(**LGBM, sigmoid=2.0), MIXED, "two"),
    (LGBMClassifier(**LGBM), MIXED, "three"),
    (make_pipeline(encoded(ONE_HOT, SimpleImputer(add_indicator=True)), FOREST), MIXED, "number"),
    (make_pipeline(encoded(ONE_HOT, sparse_threshold=1), XGBRegressor(**XGB)), MIXED, "number"),
    (
        make_pipeline(encoded(preprocessing.TargetEncoder(), preprocessing.RobustScaler()), FOREST),
        MIXED,
        "number",
    ),
    (make_pipeline(preprocessing.FunctionTransformer(np.sin), FOREST), COMPLETE, "number"),
    (make_pipeline(preprocessing.KBinsDiscretizer(4), FOREST), COMPLETE, "number"),
    (GridSearchCV(DecisionTreeRegressor(), {"max_depth": [2, 5]}, cv=2), COMPLETE, "number"),
]
PREDICTED = [
    (make_pipeline(PCA(), FOREST), COMPLETE, "number"),
    (make_pipeline(preprocessing.Normalizer(), FOREST), COMPLETE, "number"),
    (ensemble.GradientBoostingRegressor(**FEW, init=Ridge()), COMPLETE, "number"),
    (LGBMRegressor(**LGBM, zero_as_missing=True), COMPLETE, "number"),
    (LGBMRegressor(**LGBM, linear_tree=True), COMPLETE, "number"),
    (XGBRegressor(**XGB, missing=0), COMPLETE, "number"),
    (XGBRegressor(**XGB, booster="dart", rate_drop=0.5, one_drop=1), COMPLETE, "number"),
]


def naive(model, frame, values):
    """Shaped (outputs, rows)."""
    changed = frame.assign(
        **{name: pd.Series(value, frame.index, frame[name].dtype) for name, value in values.items()}
    )
    return model.predict_proba(changed).T if is_classifier(model) else model.predict(changed)[np.newaxis]


def force(monkeypatch, name):
    monkeypatch.setattr(walk, "_choose_walk", lambda *_: getattr(walk, name))


def assert_matches(model, frame, results):
    for feature, result in results.items():
        expected = np.stack([naive(model, frame, {feature: value}) for value in result.grid], axis=-1)
        tolerance = (1e-5 if "XGB" in repr(model) else 1e-9) * np.abs(expected).max()
        assert np.abs(result.individual - expected).max() <= tolerance
        assert np.abs(result.mean - expected.mean(axis=1)).max() <= tolerance


def case_name(value):
    return value if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize(("estimator", "frame", "target"), EXACT, ids=case_name)
def test_both_walks_give_the_models_own_curves(estimator, frame, target, monkeypatch):
    model, found = clone(estimator).fit(frame, TARGETS[target]), []
    for name in ("walk_in_numpy", "walk_compiled"):
        force(monkeypatch, name)
        found.append(partial_dependence(model, frame, list(frame), grid_points=4, individual=True))
        for feature, result in partial_dependence(model, frame, list(frame), grid_points=4).items():
            assert result.method == "trees"
            np.testing.assert_allclose(result.mean, found[0][feature].mean, rtol=1e-12)
            np.testing.assert_array_equal(found[-1][feature].individual, found[0][feature].individual)
    assert_matches(model, frame, found[0])


@pytest.mark.parametrize(("estimator", "frame", "target"), PREDICTED, ids=case_name)
def test_other_ensembles_are_predicted(estimator, frame, target):
    model = clone(estimator).fit(frame, TARGETS[target])
    results = partial_dependence(model, frame, ["b"], grid_points=4, individual=True)
    assert results["b"].method == "prediction"
    assert_matches(model, frame, results)


def test_a_reader_that_disagrees_with_the_model_is_not_used(monkeypatch):
    model, other = (DecisionTreeRegressor(max_depth=depth).fit(COMPLETE, SIGNAL) for depth in (4, 3))
    monkeypatch.setitem(tree_model._READERS, "sklearn", lambda _: read_sklearn.read(adapter_of(other)))
    assert partial_dependence(model, COMPLETE, "a", grid_points=3)["a"].method == "prediction"


@pytest.mark.parametrize("name", ["walk_in_numpy", "walk_compiled"])
def test_a_pair_spans_several_masks(name, monkeypatch):
    force(monkeypatch, name)
    model = LGBMRegressor(**LGBM).fit(MIXED, SIGNAL)
    result = partial_dependence(model, MIXED, [("c", "g"), "a"], grid_points=12)["c", "g"]
    expected = [
        [naive(model, MIXED, {"c": c, "g": g}).mean() for g in result.grid[1]] for c in result.grid[0]
    ]
    np.testing.assert_allclose(result.mean[0], expected, rtol=1e-10)


def test_a_tree_deeper_than_the_scratch_space_and_sorted_by_path(monkeypatch):
    force(monkeypatch, "walk_compiled")
    monkeypatch.setattr(walk, "_DEEP_LEAVES", 0)
    frame = pd.DataFrame({"x": rng.permutation(300), "z": 0.0})
    model = DecisionTreeClassifier().fit(frame, frame.x % 2)
    assert model.get_depth() > 128
    assert_matches(model, frame, partial_dependence(model, frame, ["x", "z"], grid_points=8, individual=True))


def test_a_batch_larger_than_one_walk_takes():
    model = DecisionTreeRegressor(max_depth=4).fit(COMPLETE, SIGNAL)
    frame = COMPLETE.sample(40_000, replace=True, random_state=0)
    whole = partial_dependence(model, frame, "a", grid_points=3, batch_size=len(frame), individual=True)
    assert_matches(model, frame, whole)
    summed = partial_dependence(model, frame, "a", grid_points=3, batch_size=len(frame))
    np.testing.assert_allclose(summed["a"].mean, whole["a"].mean, rtol=1e-11)


@pytest.mark.parametrize("estimator", [XGBRegressor(**XGB), LGBMRegressor(**LGBM), FOREST], ids=case_name)
def test_missing_values_that_training_never_saw(estimator):
    model = clone(estimator).fit(COMPLETE, SIGNAL)
    results = partial_dependence(model, GAPPY, ["b"], individual=True)
    assert results["b"].method == "trees"
    assert_matches(model, GAPPY, results)


def test_early_stopping_leaves_out_the_later_trees():
    noise = rng.normal(size=ROWS)
    model = XGBRegressor(n_estimators=30, early_stopping_rounds=3, n_jobs=1)
    model.fit(COMPLETE, SIGNAL, eval_set=[(COMPLETE, SIGNAL.mean() + noise)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    for given_as in (model, model.get_booster()):
        results = partial_dependence(given_as, COMPLETE, ["b"], individual=True)
        assert results["b"].method == "trees"
        assert_matches(model, COMPLETE, results)


@pytest.mark.parametrize("target", ["number", "two", "three"])
@pytest.mark.parametrize("library", [xgboost, lightgbm], ids=["xgboost", "lightgbm"])
def test_a_bare_booster_reads_text_as_the_categories_of_its_training(library, target):
    kinds = {xgboost: (XGBRegressor, XGBClassifier, XGB), lightgbm: (LGBMRegressor, LGBMClassifier, LGBM)}
    regressor, classifier, options = kinds[library]
    frame = MIXED.assign(g=MIXED.g.cat.reorder_categories(list("urqpts")))
    model = (regressor if target == "number" else classifier)(**options).fit(frame, TARGETS[target])
    booster, part = model.get_booster() if library is xgboost else model.booster_, frame[frame.g != "q"]
    results = partial_dependence(booster, part.astype({"g": object}), ["g", "b"], individual=True)
    assert results["g"].method == "trees"
    assert_matches(model, part, results)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 140), st.integers(2, 70), st.sampled_from([1e-9, 1, 1e12]))
def test_any_small_forest_on_tied_and_missing_values(seed, rows, points, unit):
    random = np.random.default_rng(seed)
    values = np.where(random.random((rows, 3)) < 0.15, np.nan, random.integers(-40, 40, (rows, 3)) / 4)
    values[0] = 1
    model = ensemble.ExtraTreesRegressor(2, random_state=seed).fit(values, unit * random.normal(size=rows))
    grid = random.integers(-80, 80, points) / 8
    stacked = np.repeat(values, points, axis=0)
    stacked[:, 1] = np.tile(grid, rows)
    for name in ("walk_in_numpy", "walk_compiled"):
        with pytest.MonkeyPatch.context() as monkeypatch:
            force(monkeypatch, name)
            result = partial_dependence(model, values, [0, 1], grid={1: grid}, individual=True)[1]
        assert result.method == "trees"
        np.testing.assert_allclose(
            result.individual.ravel(), model.predict(stacked), rtol=0, atol=1e-11 * unit
        )


def test_compiling_needs_no_place_for_its_cache():
    from reportgen.models.trees.kernels.jit import compiled

    homeless = eval("lambda number: number + 1")  # with no source file, Numba finds no folder for it
    assert compiled(homeless)(1) == 2
