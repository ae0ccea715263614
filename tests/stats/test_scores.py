import numpy as np
import pytest
from sklearn import metrics

from reportgen.sample import Sample
from reportgen.stats.calibration import calibration_of
from reportgen.stats.scores import METRICS, Predictions
from reportgen.table import Column


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_weighted_scores_with_ties_are_those_of_scikit_learn(classes, seed):
    random = np.random.default_rng(seed)
    observed, weights = random.integers(0, classes, 120), random.uniform(0.2, 3, 120)
    votes = random.integers(1, 5, (120, classes)) + 2 * np.eye(classes)[observed]
    given = votes / votes.sum(axis=1, keepdims=True)
    outcomes = Column(1.0 * observed, tuple("abcd"[:classes]))
    sample = Sample(1.0 * (observed == classes - 1), weights, {}, outcomes)
    kept = np.arange(120) % 5 > 0
    found = Predictions(sample, given.T, classes - 1, every_class=classes > 2).take(kept)

    observed, given, weighted = observed[kept], given[kept], {"sample_weight": weights[kept]}
    picked, scored = given.argmax(axis=1), given if classes > 2 else given[:, 1]
    indicators = np.eye(classes)[observed] if classes > 2 else observed
    expected = {
        "accuracy": metrics.accuracy_score(observed, picked, **weighted),
        "mcc": metrics.matthews_corrcoef(observed, picked, **weighted),
        "log_loss": metrics.log_loss(observed, given, **weighted),
        "roc_auc": metrics.roc_auc_score(indicators, scored, **weighted),
        "average_precision": metrics.average_precision_score(indicators, scored, **weighted),
        "brier": metrics.brier_score_loss(observed, scored, **weighted),
    }
    assert {name: METRICS[name].compute(found) for name in expected} == pytest.approx(expected)
    assert found.confusion == pytest.approx(metrics.confusion_matrix(observed, picked, **weighted))


@pytest.mark.parametrize("rows", [60, 3000])
def test_chance_alone_is_no_miscalibration(rows):
    random = np.random.default_rng(0)
    chance = random.uniform(0, 0.6, rows)
    sample = Sample(1.0 * (random.random(rows) < chance))
    assert not calibration_of(Predictions(sample, chance[None])).is_off
    assert calibration_of(Predictions(sample, chance[None] + 0.4)).is_off


def test_a_small_but_sure_departure_is_named_and_chance_seldom_is():
    def departure(seed, shift):
        random = np.random.default_rng(seed)
        chance = random.uniform(0, 0.6, 2000) ** 2
        sample = Sample(1.0 * (random.random(2000) < chance - shift * (chance > 0.29)))
        return calibration_of(Predictions(sample, chance[None])).departure

    assert sum(departure(seed, 0) is not None for seed in range(200)) <= 30  # any of three tests at 5%
    assert departure(0, 0.17) == pytest.approx((0.325, 0.155), abs=0.05)
