import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

RANDOM = np.random.default_rng(0)
COLUMNS = pd.DataFrame({"a": RANDOM.normal(size=120), "b": RANDOM.normal(size=120)})
FRAME = COLUMNS.assign(y=np.where(COLUMNS.b > 1, "eel", np.where(COLUMNS.a > 0, "cat", "dog")))
TREE = DecisionTreeClassifier(max_depth=2, random_state=0).fit(COLUMNS, FRAME.y)


def test_every_class_has_the_contrasts_of_a_report_on_it_alone(analyse):
    settings = {"steps": {"a": 1}, "refit": True}
    found = analyse(FRAME, TREE, **settings).contrasts
    moved = TREE.predict_proba(COLUMNS.assign(a=COLUMNS.a + 1)) - TREE.predict_proba(COLUMNS)
    assert {row.class_label: row.estimate for row in found if row.step} == pytest.approx(
        dict(zip(TREE.classes_, moved.mean(axis=0), strict=True))
    )
    alone = analyse(FRAME, TREE, class_label="cat", **settings).contrasts
    assert [(row.estimate, row.interval) for row in found if row.class_label == "cat"] == [
        (row.estimate, row.interval) for row in alone
    ]


def test_a_step_is_told_for_the_class_that_it_moves_most(prose):
    text = prose(FRAME, TREE, steps={"b": 1})
    assert "change in each class’s probability" in text and "probability of *eel* per unit of *b*" in text
