import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeClassifier

from reportgen import InputError, Study
from reportgen.exhibits import Exhibits

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 2)), columns=["a", "b"])
SCORE = 2 * X.a + RANDOM.normal(size=400)


def test_every_class_is_reported_and_rivals_are_compared_on_the_test_rows(analyse, prose):
    data = X.assign(y=np.array(["low", "mid", "top"])[np.digitize(SCORE, [-1, 1])])
    train, test = data[:250], data[250:]
    model, stump = (DecisionTreeClassifier(max_depth=d).fit(X[:250], train.y) for d in (3, 1))
    settings = {"test": test, "compare": {"Stump": stump}}
    results = analyse(train, model, **settings)
    picked = model.predict(X[250:])
    assert results.fit[1].mcc == pytest.approx(metrics.matthews_corrcoef(test.y, picked))
    assert np.array_equal(results.classification.confusion, metrics.confusion_matrix(test.y, picked))

    exhibits = Exhibits(results, Study.from_frame(train, model, target="y", **settings))
    accuracies = [each.score(X[250:], test.y) for each in (model, stump)]
    assert [bar.value for bar in exhibits.charts["comparison"].bars] == pytest.approx(accuracies)
    assert results.differences[0].difference == pytest.approx(accuracies[0] - accuracies[1])
    assert set(exhibits.tables["dependence"].records["class"]) == {"low", "mid", "top"}
    assert "the three classes of *y*" in prose(train, model, **settings)


def test_the_first_of_two_classes_mirrors_the_last(analyse):
    data = X.assign(y=(SCORE > 0) * 1)
    model = GradientBoostingClassifier(n_estimators=5, random_state=0).fit(X, data.y)
    first, last = (analyse(data, model, class_label=label) for label in (0, 1))
    assert first.model.intercept == pytest.approx(-last.model.intercept)
    assert (first.importance[0].shape, last.importance[0].shape) == ("falls", "rises")
    for row in (first.explanations[0], last.explanations[0]):
        assert 1 / (1 + np.exp(-row.total)) == pytest.approx(row.prediction)


def test_the_confusion_matrix_is_at_the_models_own_threshold(analyse):
    data = X.assign(y=(SCORE > 0) * 1)[:100]
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(X[:100], data.y)
    found = analyse(data, model).classification
    assert found.threshold == 0.2
    assert np.array_equal(found.confusion, metrics.confusion_matrix(data.y, model.predict(X[:100])))


def test_class_weights_leave_a_model_uncalibrated_and_not_misread(prose):
    data = X.assign(y=(SCORE > 3) * 1)
    text = prose(data, LogisticRegression(class_weight="balanced").fit(X, data.y))
    assert "ranks the rows well, but its probabilities are not calibrated" in text and "misread" not in text


THREE = X.assign(
    y=np.array(["low", "mid", "top"])[np.digitize(SCORE, [-1, 1])], site=np.where(X.a > 0, "north", "south")
)[:200]
TREE = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[:200], THREE.y)
RAISES = {"text": "More", "kind": "direction", "feature": "a", "expect": "raises"}


def test_every_number_is_over_all_classes_or_names_its_own(analyse):
    results = analyse(THREE, TREE, identities=["site"])
    observed, given = pd.get_dummies(THREE.y).to_numpy(float), TREE.predict_proba(X[:200])
    assert results.fit[0].r2 == pytest.approx(
        metrics.r2_score(observed, given, multioutput="variance_weighted")
    )
    assert results.fit[0].mae == pytest.approx(1 - (observed * given).sum(axis=1).mean())
    exhibits = Exhibits(results, Study.from_frame(THREE, TREE, target="y", identities=["site"]))
    for name in ("feature_effects", "term_effects", "identity", "prediction"):
        assert set(exhibits.tables[name].records["class"]) == {"top"}
    assert "identity" not in exhibits.sections


def test_a_claim_is_weighed_for_the_class_that_it_names(analyse):
    north = {"text": "North", "kind": "contrast", "column": "site", "higher": ["north"], "lower": ["south"]}
    claims = [RAISES | {"class": "low"}, north | {"class": "low"}, RAISES | {"class": "TOP"}]
    found = analyse(THREE, TREE, claims=claims).claims
    assert [claim.verdict for claim in found] == ["challenged", "challenged", "supported"]
    alone = analyse(THREE, TREE, claims=[RAISES, north], class_label="low").claims
    for ours, theirs in zip(found, alone, strict=False):
        assert (ours.statistic, *ours.interval) == pytest.approx((theirs.statistic, *theirs.interval))


def test_a_claim_on_several_classes_must_name_one(analyse):
    with pytest.raises(InputError, match=r'one of the 3 classes.*Add a key such as class = "top"'):
        analyse(THREE, TREE, claims=[RAISES])
    with pytest.raises(InputError, match="names no class: 'tip'"):
        analyse(THREE, TREE, claims=[RAISES | {"class": "tip"}])


@pytest.mark.parametrize("chosen", [None, "top"])
def test_a_claims_sentence_names_its_own_class(chosen, prose):
    text = prose(THREE, TREE, claims=[RAISES | {"class": "low"}], class_label=chosen, refit=False)
    assert "the probability of *y = low* falls by" in text
