from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from reportgen import Equation, InputError
from reportgen.inputs.tables.frames import FrameSource
from reportgen.models.equation.glm import fit_glm
from reportgen.models.equation.parser import parse_expression
from reportgen.models.fitting import Fitting
from reportgen.models.links import SCALES
from reportgen.sample import Sample

pytestmark = pytest.mark.filterwarnings("ignore")
LINKS = {"identity": "Identity", "log": "Log", "logit": "Logit", "probit": "Probit", "cloglog": "CLogLog"}
LINKS |= {"inverse": "InversePower", "sqrt": "Sqrt"}
DRAWS = {
    "gaussian": (sm.families.Gaussian, lambda rng, mean: rng.normal(mean, 0.2)),
    "binomial": (sm.families.Binomial, lambda rng, mean: rng.binomial(4, mean) / 4),
    "poisson": (sm.families.Poisson, lambda rng, mean: rng.poisson(mean)),
    "gamma": (sm.families.Gamma, lambda rng, mean: rng.gamma(5, mean / 5)),
    "negative_binomial": (
        lambda link: sm.families.NegativeBinomial(link, alpha=0.5),
        lambda rng, mean: rng.poisson(rng.gamma(2, mean / 2)),
    ),
}


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize(
    "kind",
    [
        "gaussian:identity",
        "gaussian:log",
        "binomial:logit",
        "binomial:probit",
        "binomial:cloglog",
        "poisson:log",
        "poisson:sqrt",
        "poisson:identity",
        "gamma:inverse",
        "gamma:log",
        "negative_binomial:log",
    ],
)
def test_fits_equal_statsmodels(kind, has_intercept):
    family, link = kind.split(":")
    rng = np.random.default_rng(1)
    values, offset, weights = rng.uniform(1, 2, (300, 2)), rng.uniform(0, 0.1, 300), rng.uniform(1, 3, 300)
    theirs, draw = DRAWS[family]
    target = draw(rng, SCALES[link].backward(values @ [0.6, -0.1] + offset)).astype(float)
    ours = fit_glm(
        values, target, family, link, weights=weights, offset=offset, has_intercept=has_intercept, alpha=0.5
    )
    design = sm.add_constant(values) if has_intercept else values
    link = getattr(sm.families.links, LINKS[link])()
    fit = sm.GLM(target, design, theirs(link), offset=offset, var_weights=weights).fit(tol=1e-13)
    used = slice(not has_intercept, None)
    assert ours.status == "converged"
    assert ours.coefficients[used] == pytest.approx(fit.params, abs=1e-6)
    assert ours.covariance[used, used] == pytest.approx(fit.cov_params(), rel=1e-5)
    assert ours.dispersion == pytest.approx(fit.scale)


def test_alpha_is_estimated():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(400, 1))
    target = rng.poisson(rng.gamma(2, np.exp(1 + x[:, 0] / 2) / 2)).astype(float)
    ours = fit_glm(x, target, "negative_binomial", "log")
    theirs = sm.NegativeBinomial(target, sm.add_constant(x)).fit(method="newton", disp=0)
    assert [*ours.coefficients, ours.alpha] == pytest.approx(theirs.params)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_is_reported(link):
    x = np.arange(40.0)[:, np.newaxis]
    assert fit_glm(x, 1.0 * (x[:, 0] > 20), "binomial", link).status == "separated"
    assert (
        fit_glm(1.0 * (x > 35), 1.0 * ((x % 2 > 0) | (x > 35))[:, 0], "binomial", link).status == "separated"
    )


def test_a_refit_keeps_how_the_model_was_fitted():
    rng = np.random.default_rng(3)
    x, time, weights = rng.uniform(1, 2, (3, 80))
    target = time * np.exp(x + rng.normal(0, 0.1, 80))
    model = replace(
        Equation.parse("x + (x + x)/2 * 1 + 0.5*abs(x)"),
        link="log",
        offset=parse_expression("log(time)"),
        fitting=Fitting(transforms_response=True, has_intercept=False),
    )
    table = model.table_from(FrameSource({"x": x, "time": time}))
    ours, theirs = (
        model.refit(table, Sample(target, weights)),
        sm.WLS(np.log(target / time), x, weights).fit(),
    )
    assert (ours.intercept, *ours.weights) == pytest.approx([0, *theirs.params])
    assert ours.fitting.reported[0] is None
    assert ours.fitting.reported[1].interval == pytest.approx(theirs.conf_int()[0])
    assert model.refit(table, Sample(-target)) is None
    with pytest.raises(InputError, match="no finite value"):
        model.fit(table, Sample(-target))
