import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

RANDOM = np.random.default_rng(0)
FEATURES = pd.DataFrame(RANDOM.normal(size=(1000, 2)), columns=["a", "b"])
FRAME = FEATURES.assign(y=1 * (2 * FEATURES.a + RANDOM.logistic(size=1000) > 1.5))
BOOSTERS = {
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=3, verbose=-1),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=3),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(
        iterations=3, silent=True, allow_writing_files=False
    ),
}


@pytest.mark.parametrize("library", BOOSTERS)
@pytest.mark.parametrize("weights", [None, RANDOM.uniform(0.5, 1.5, 1000)])
def test_a_booster_whose_trees_show_lost_weights_is_not_refitted(library, weights, prose):
    model = BOOSTERS[library]().fit(FEATURES, FRAME.y, sample_weight=weights)
    assert ("does not predict as it does" in prose(FRAME, model, refit=True)) == (weights is not None)


@pytest.mark.parametrize("weight", [1, 1.6])
def test_a_refit_with_another_mean_gives_no_interval(weight, prose):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(FEATURES, FRAME.y, logisticregression__sample_weight=np.where(FRAME.y, weight, 1))
    assert ("does not predict as it does" in prose(FRAME, model, refit=True)) == (weight != 1)
