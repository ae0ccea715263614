import numpy as np
import pytest

from reportgen import Study
from reportgen.present.wording import Wording
from reportgen.sections import dependence

X = np.r_[np.random.default_rng(0).uniform(0, 5, 297), 6, 8, 10]


@pytest.mark.parametrize("centered", [False, True])
def test_a_bend_between_two_percentiles_is_drawn_and_leaves_the_table_alone(analyse, centered):
    data, settings = (
        {"x": X, "y": 15 * X - X**2 + np.resize([-1, 1], 300)},
        {"dependence": {"centered": centered}},
    )
    results = analyse(data, "1 + 15*x - x^2", **settings)
    study = Study.from_frame(data, "1 + 15*x - x^2", target="y", **settings)
    curve = dependence.charts(results, Wording(results, study))["dependence_x"]
    grid = np.array(curve.grid)
    exact = 1 + 15 * grid - grid**2
    assert curve.mean == pytest.approx(exact - exact[0] * centered)
    assert np.diff(grid).max() < 0.4 and len(curve.low) == len(curve.individual[0]) == len(grid)
    assert results.dependence[0].grid == pytest.approx(np.quantile(X, np.linspace(0, 1, 50)))


def test_a_straight_line_needs_no_further_points(analyse):
    assert analyse({"x": X, "y": X + np.resize([-1, 1], 300)}, "x").curve_rows[0].finer is None
