import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from reportgen import InputError, Study
from reportgen.inputs.loading import load_study
from reportgen.stats.held_out import from_refits
from reportgen.stats.jackknife import Folds

IDENTITIES = ["site", "kind"]


def scores(results):
    return {(score.predictor, score.left_out): score for score in results.validation.scores}


def looped(frame, column, predict):
    """R² and MAE of `predict(kept, left out)` over the column's labels."""
    parts = frame.partition_by(column)
    found = np.concatenate([predict(frame.filter(pl.col(column) != p[column][0]), p) for p in parts])
    frame = pl.concat(parts)
    y, w = frame["y"].to_numpy(), frame["w"].to_numpy() if "w" in frame else np.ones(len(frame))
    r2 = 1 - w @ (y - found) ** 2 / (w @ (y - np.average(y, weights=w)) ** 2)
    return pytest.approx((r2, np.average(np.abs(y - found), weights=w)), abs=1e-6)


def test_weighted_refits_and_means_are_those_of_a_loop(analyse, trial):
    frame = trial.with_columns(w=np.random.default_rng(0).uniform(1, 4, 72), y=pl.col("y").exp())[3:]
    found = scores(analyse(frame, ["soil", "dose"], identities=IDENTITIES, weights="w", family="poisson"))
    mean = (pl.col("y") * pl.col("w")).sum() / pl.col("w").sum()

    def model(kept, out):
        learner = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
        return learner.fit(kept["soil", "dose"], kept["y"], kept["w"]).predict(out["soil", "dose"])

    for column, other in (IDENTITIES, IDENTITIES[::-1]):
        for name, predict in {
            "model": model,
            "mean": lambda kept, out: np.full(len(out), kept.select(mean).item()),
            f"{other} mean": lambda kept, out, by=other: out[by].replace_strict(
                dict(kept.group_by(by).agg(mean).rows())
            ),
        }.items():
            assert (found[name, column].r2, found[name, column].mae) == looped(frame, column, predict)


@pytest.mark.parametrize("first", ["s0", "z"])
def test_an_unseen_level_gets_the_mean_of_the_others_whichever_is_the_reference(analyse, trial, first):
    frame = trial.with_columns(pl.col("site").replace("s0", first))
    found = scores(analyse(frame, ["site", "dose"], identities=IDENTITIES))["model", "site"]

    def predict(kept, out):
        x = kept.select("dose", "site").to_dummies("site").to_numpy()
        slope, *levels = np.linalg.lstsq(x, kept["y"])[0]
        return np.mean(levels) + slope * out["dose"]

    assert (found.r2, found.mae) == looped(frame, "site", predict)
    assert (found.unseen_rows, found.undetermined_rows) == (72, 0)


def test_no_weight_leaks_from_the_fold_that_alone_determines_it(analyse, trial):
    lone = pl.when(site="s3").then(pl.col("dose")).otherwise(0)
    frame = trial.with_columns(twin=pl.col("dose") + lone, y=pl.col("y") + 50 * lone)
    found = scores(analyse(frame, ["dose", "twin"], identities=IDENTITIES))["model", "site"]
    assert found.undetermined_rows > 0
    assert found.r2 < 0.1


def test_the_text_says_when_only_labels_are_recognised(prose, trial):
    assert "thus only recognises sites" in prose(trial, ["site"], identities=["site"])
    assert "does not beat the mean of the row’s site" in prose(trial, ["size"], identities=IDENTITIES)
    assert "recognises" not in prose(trial, ["log(soil)", "size", "soil*dose"], identities=IDENTITIES)


def test_estimators_are_refitted_only_when_asked(analyse, trial):
    features = trial["soil", "dose"].to_pandas()
    forest = RandomForestRegressor(2, bootstrap=False, max_depth=1, random_state=0).fit(features, trial["y"])
    assert ("model", "kind") not in scores(analyse(trial, forest, identities=["kind"]))
    found = scores(analyse(trial, forest, identities=["kind"], refit=True, compare={"line": ["soil"]}))

    def predict(kept, out):
        return forest.fit(kept["soil", "dose"], kept["y"]).predict(out["soil", "dose"])

    assert (found["model", "kind"].r2, found["model", "kind"].mae) == looped(trial, "kind", predict)
    assert ("line", "kind") in found


def test_all_classes_are_scored_together(analyse, trial):
    frame = trial.with_columns(y=pl.format("c{}", pl.col("dose").cast(int) // 2))
    tree = DecisionTreeClassifier(random_state=0).fit(frame[["dose"]].to_pandas(), frame["y"])
    found = scores(analyse(frame, tree, identities=["kind"], refit=True))
    assert (found["model", "kind"].r2, found["model", "kind"].accuracy) == (1, 1)
    assert found["mean", "kind"].accuracy < 0.5


def test_an_estimator_meets_an_unseen_level_as_its_equation_does(analyse, trial):
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["kind"]), remainder="passthrough")
    learner = make_pipeline(encoder, LinearRegression()).fit(trial["kind", "dose"].to_pandas(), trial["y"])
    first, second = (
        scores(analyse(trial, model, identities=["kind"], refit=True))["model", "kind"]
        for model in (learner, ["kind", "dose"])
    )
    assert (first.r2, first.unseen_rows) == pytest.approx((second.r2, 72))


def learners():
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    return {
        "tree": DecisionTreeClassifier(max_depth=2, random_state=0),
        "lightgbm": LGBMClassifier(
            n_estimators=4, learning_rate=1, min_child_samples=2, verbose=-1, n_jobs=1
        ),
        "xgboost": XGBClassifier(n_estimators=4, max_depth=2, learning_rate=1, n_jobs=1),
    }


@pytest.mark.parametrize("name", ["tree", "lightgbm", "xgboost"])
def test_a_class_that_a_fold_loses_is_never_predicted_there(name):
    x = np.arange(60) % 2 * 10.0
    site = np.arange(60) // 15
    x, y = np.where(site == 0, 99.0, x), np.where(site == 0, 1, 2 * (x > 7))
    frame = pl.DataFrame({"site": site, "x": x, "y": y})
    model = learners()[name].fit(frame.select("x").to_pandas(), y)
    loaded = load_study(Study.from_frame(frame, model, target="y", identities=["site"]), (), trust=True)
    sample, sites = loaded.sample, loaded.identities["site"]
    found = from_refits(loaded.main.model, loaded.main.table, sample, Folds.of_labels("site", sites)).outputs
    is_rare = loaded.main.table["x"].values == 99
    assert (found.argmax(axis=0) == np.where(is_rare, 2, sample.outcomes.codes)).all()
    assert found[1, is_rare].max() < 0.05


def test_a_fold_that_leaves_one_class_predicts_that(analyse, trial):
    frame = trial.with_columns(y=(pl.col("site") == "s0").cast(int))
    model = DecisionTreeClassifier().fit(frame.select("soil").to_pandas(), frame["y"])
    found = scores(analyse(frame, model, identities=["site"], refit=True))["model", "site"]
    assert found.accuracy <= 11 / 12
    assert found.r2 < 0


def test_a_compared_estimator_is_refitted_only_for_its_validation(analyse, trial, monkeypatch):
    model = DecisionTreeRegressor(max_depth=2).fit(trial.select("soil", "dose").to_pandas(), trial["y"])
    sizes, fit = [], DecisionTreeRegressor.fit
    monkeypatch.setattr(
        DecisionTreeRegressor, "fit", lambda self, x, y: sizes.append(len(y)) or fit(self, x, y)
    )
    found = analyse(trial, ["soil"], identities=["site"], refit=True, compare={"tree": model})
    assert ("tree", "site") in scores(found)
    assert min(sizes) == 66


def _tree(trial, labels):
    columns = trial.select("soil", "dose").to_pandas()
    return DecisionTreeClassifier(max_depth=2, random_state=0).fit(columns, labels)


def test_a_compared_classifier_of_other_classes_is_refused(analyse, trial):
    codes = np.digitize(trial["y"], np.quantile(trial["y"], [1 / 3, 2 / 3]))
    three, two = trial.with_columns(y=codes), trial.with_columns(y=codes // 2)
    for frame, other, advice in (
        (three, _tree(trial, codes + 1), "as `classes`"),
        (two, _tree(trial, codes // 2 + 1), "as `classes`"),
        (three, _tree(trial, codes.clip(1)), "set `class`"),
        (three, "0.1 * dose", "set `class`"),
    ):
        with pytest.raises(InputError, match=advice):
            analyse(frame, _tree(trial, frame["y"]), compare={"other": other})
    signs = analyse(two, _tree(trial, codes // 2), compare={"other": _tree(trial, 2 * (codes // 2) - 1)})
    assert len({score.value for score in signs.scores if score.measure == "accuracy"}) == 1
    compare = {"other": _tree(trial, codes.clip(1))}
    results = analyse(three, _tree(trial, codes), compare=compare, class_label=2)
    assert {score.class_label for score in results.scores} == {"2"}
