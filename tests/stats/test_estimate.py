import numpy as np

from reportgen.stats.estimate import Estimate, band
from reportgen.stats.jackknife import Folds


def test_a_proportions_interval_holds_the_plain_one():
    estimate = Estimate(0.1, {Folds.of_rows(10): np.linspace(0.07, 0.12, 10)})
    assert estimate.proportion_interval()[0] == estimate.interval()[0]
    assert estimate.proportion_interval()[1] > estimate.interval()[1]


def test_a_band_has_no_step_where_the_refit_strays_past_the_margin():
    replicates = {Folds.of_rows(10): np.linspace(-0.1, 0.1, 10)}
    margin = Estimate(0, replicates).error().margin
    gaps = np.linspace(0, 2 * margin, 9)
    points = [Estimate(0, replicates, refitted=gap) for gap in gaps]
    assert np.allclose(band(points), [[-margin] * 9, gaps + margin])
    assert band(points[:4]) == tuple(zip(*(point.interval() for point in points[:4]), strict=True))
    assert band([*points, Estimate(0)]) is None
