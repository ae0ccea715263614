from dataclasses import replace

import pytest

from reportgen import results as r


def _make_results(unit=1.0, **changes):
    """A small study whose target has a standard deviation of 2 times `unit`."""
    u = unit
    results = r.Results(
        format_version=r.FORMAT_VERSION,
        inputs=(r.Input("data", "runs.csv", "aa"), r.Input("model", "equation.json", "bb")),
        data=r.DataSummary("yield", 100, 100, (), 0, 5 * u, 2 * u, 0.0, 10 * u),
        model=r.ModelSummary("equation", None, u, None, 0, "identity", None, False, 100, "study", ()),
        uncertainty=r.Uncertainty("Site", 12, None),
        fit=(
            r.Score("Equation", "model", 100, 0.8, 0.5 * u, 0.9 * u, 0.85),
            r.Score("Equation, held out", "held out", 100, 0.7, 0.6 * u, 1.1 * u, 0.8),
        ),
        terms=(
            r.TermEffect("rain", "rain", ("rain",), "weather", 0.01 * u, u, 2.5 * u, 4 * u, True),
            r.TermEffect("log(Größe)", None, ("Größe",), "plot", -u, -0.5 * u, u, 2 * u, False),
        ),
        blocks=(),
        shares=(r.GroupShare("weather", 1, 0.75, 2.5 * u), r.GroupShare("plot", 1, 0.25, u)),
        identities=(r.Identity("Site", 12, 0, 0.5, 0.45),),
        label_grid=None,
        features=(r.FeatureEffect("rain", False, 1, 1.0, 3 * u, 2.5 * u, 0.7, (1.0, 3.0), None, True),),
        leads={"shares": r.Lead(0.5, (0.1, 0.9))},
        dependence=(_make_curve("rain", (0.0, 1.0, 4.0), (0.0, u, 4 * u)),),
        pairs=(),
        example=None,
        claims=(
            r.ClaimResult("Rain helps.", "supported", 2.5 * u, subjects=("rain",)),
            r.ClaimResult("Weather rules.", "qualified", 0.5, subjects=("weather", "plot")),
        ),
    )
    return replace(results, **changes)


def _make_curve(feature, grid, mean, missing_mean=None):
    flat = (0.0,) * len(grid)
    return r.Dependence(
        feature, tuple(grid), tuple(mean), flat, flat, 0, missing_mean, None, None, None, None
    )


def _snapshot(root):
    """Everything under `root`, hidden files and empty folders included."""
    return {p.relative_to(root).as_posix(): p.read_bytes() if p.is_file() else None for p in root.rglob("*")}


@pytest.fixture(scope="session")
def make_results():
    return _make_results


@pytest.fixture(scope="session")
def make_curve():
    return _make_curve


@pytest.fixture(scope="session")
def snapshot():
    return _snapshot
