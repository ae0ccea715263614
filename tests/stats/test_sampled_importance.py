import numpy as np
import pandas as pd
import pytest

from reportgen import Study
from reportgen.inputs.loading import load_study
from reportgen.stats.contributions import Contributions


def test_few_draws_do_not_inflate_importances():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 4)), columns=[*"abcy"])

    def importances(model):
        loaded = load_study(Study.from_frame(frame, model, target="y"), (), trust=False)
        found = Contributions(loaded.main.model, loaded.main.table, loaded.sample)
        return found.shapley_of(loaded.main.table, 16).importances()

    sampled = importances(lambda rows: rows["a"] * rows["b"] * rows["c"] + rows["a"])
    assert sampled == pytest.approx(importances("a*b*c + a"), rel=0.12)
