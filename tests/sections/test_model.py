import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from reportgen import InputError
from reportgen.present.wording import Wording
from reportgen.sections.model import warnings

TERMS = ["log(soil)", "size", "soil * dose"]
EQUATION = "1 + log(soil) - 0.3*size + 0.1*soil*dose"
IDENTITIES = ["site", "kind"]


def jackknife(value, values):
    half = stats.t.ppf(0.975, len(values) - 1) * np.sqrt((len(values) - 1) * np.var(values))
    return value - half, value + half


def test_held_out_fit_and_intervals_equal_a_loop_over_sites(trial, analyse):
    claim = {"text": "c", "kind": "contrast", "column": "kind", "higher": ["k0", "k1"], "lower": ["k2"]}
    results = analyse(trial, TERMS, identities=IDENTITIES, clusters=["site"], claims=[claim])
    design = np.c_[np.ones(72), np.log(trial["soil"]), trial["size"], trial["soil"] * trial["dose"]]
    y, site, predicted, weights = trial["y"].to_numpy(), trial["site"].to_numpy(), np.empty(72), []
    for label in set(site):
        weights.append(np.linalg.lstsq(design[site != label], y[site != label])[0])
        predicted[site == label] = design[site == label] @ weights[-1]
    whole, width = np.linalg.lstsq(design, y)[0], np.ptp(np.percentile(design[:, 1], [10, 90]))
    assert [term.weight for term in results.terms] == pytest.approx(whole[1:])
    assert results.fit[1].r2 == pytest.approx(metrics.r2_score(y, predicted))
    assert results.terms[0].effect_interval == pytest.approx(
        jackknife(whole[1] * width, np.array(weights)[:, 1] * width)
    )

    by_site = y.reshape(12, 6)[:, :2].mean(axis=1) - y.reshape(12, 6)[:, 2]
    without_each = [np.delete(by_site, at).mean() for at in range(12)]
    assert results.claims[0].interval == pytest.approx(jackknife(by_site.mean(), without_each))


def test_a_constant_target_leaves_scores_undefined(trial, analyse):
    results = analyse(trial.with_columns(y=0.1), EQUATION, identities=IDENTITIES)
    assert (results.fit[0].r2, results.fit[0].spearman, results.identities[0].variance_explained) == (
        None,
    ) * 3


def test_a_classifier_is_scored_as_scikit_learn_scores_it(trial, analyse):
    frame = trial.with_columns(y=np.array(["low", "mid", "top"])[trial["y"].arg_sort().arg_sort() // 24])
    features = frame.select("soil", "size", "dose")
    forest = RandomForestClassifier(5, max_depth=2, random_state=0).fit(features, frame["y"])
    results = analyse(
        frame, forest, class_label="mid", test=frame.head(30).with_columns(pl.col("soil") + 1e-9)
    )
    is_mid, probability = (frame["y"] == "mid").to_numpy(), forest.predict_proba(features)[:, 1]
    fit, test = results.fit
    assert fit.mcc == pytest.approx(metrics.matthews_corrcoef(is_mid, forest.predict(features) == "mid"))
    assert fit.roc_auc == pytest.approx(metrics.roc_auc_score(is_mid, probability))
    assert test.brier == pytest.approx(metrics.brier_score_loss(is_mid[:30], probability[:30]))
    assert sum(row.share for row in results.shares) == pytest.approx(1)
    with pytest.raises(InputError, match="Did you mean 'mid'"):
        analyse(frame, forest, class_label="midd")
    with pytest.raises(InputError, match="not among the model's classes"):
        analyse(frame.with_columns(pl.col("y").replace("top", "high")), forest)


@pytest.mark.parametrize("chosen", [0, 1])
def test_a_compared_logit_equation_is_scored_on_the_chosen_class(trial, analyse, chosen):
    data = trial.with_columns((pl.col("y") > 3).cast(int))
    fitted = LogisticRegression().fit(data.select("soil"), data["y"])
    twin = f"logit(y) = {fitted.intercept_[0]} + {fitted.coef_[0, 0]}*soil"
    own, *_, other = analyse(data, fitted, class_label=chosen, compare={"Twin": twin}).fit
    assert other.brier == pytest.approx(own.brier)


def test_a_study_without_a_model_scores_only_the_labels(trial, analyse):
    assert [row.role for row in analyse(trial, None, identities=IDENTITIES).fit] == ["additive"]


@pytest.mark.parametrize(("equation", "is_doubted"), [("0.5*age", False), ("2 - 0.5*age", True)])
def test_true_death_rates_are_not_called_worse_than_the_mean(equation, is_doubted, analyse):
    random = np.random.default_rng(0)
    age = random.normal(size=300)
    life = random.exponential(np.exp(-0.5 * age))
    data = {"age": age, "years": np.minimum(life, 1), "y": (life < 1) * 1.0}
    results = analyse(data, equation, family="poisson", offset="log(years)")
    assert results.fit[0].r2 < 0
    assert bool([*warnings(results, Wording(results))]) == is_doubted


def test_a_response_that_is_undefined_in_a_row_is_given_as_the_reason(prose):
    data = {"x": np.arange(30.0), "y": np.exp(np.arange(30) / 10).round() - 1}
    assert "the transformed target is undefined in some rows" in prose(data, "log(y) = 0.1*x")
