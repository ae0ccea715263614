import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from reportgen import build

pytestmark = pytest.mark.filterwarnings("ignore")


def visits():
    rng, subject = np.random.default_rng(0), np.arange(200) // 10
    age, dose, own = rng.uniform(8, 12, 200), rng.normal(size=200), rng.normal(size=(3, 20))[:, subject]
    score = age + own[0] + (own[0] + own[1]) * (age - 8) + own[2] * dose + rng.normal(size=200)
    return pd.DataFrame({"subject": subject, "age": age, "dose": dose, "score": score})


def test_several_computed_slopes_have_their_correlations_and_both_r2(analyse):
    frame = visits()
    fit = smf.mixedlm("score ~ age", frame, groups="subject", re_formula="~I(age - 8) + dose").fit()
    covariance, mixed = fit.cov_re.to_numpy(), analyse(frame, fit, "score").mixed_model
    between = np.mean([row @ covariance @ row for row in np.c_[np.ones(200), frame.age - 8, frame.dose]])
    assert mixed.icc == pytest.approx(between / (between + fit.scale))
    slope = mixed.components[1]
    assert slope.features == ("age",)
    expected = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    assert slope.correlations == ((None, pytest.approx(expected)),)


def test_a_slope_among_the_variance_components_is_no_intercept(analyse):
    frame = visits()
    fit = smf.mixedlm("score ~ age", frame, groups="subject", vc_formula={"age": "0 + age"}).fit()
    mixed, between = analyse(frame, fit, "score").mixed_model, fit.vcomp[0] * np.mean(frame.age**2)
    assert (mixed.components[0].group, mixed.components[0].term) == ("subject", "age")
    assert mixed.icc == pytest.approx(between / (between + fit.scale))


@pytest.mark.parametrize(("slope", "words"), [("I(age - 8)", "marginal R², of"), ("lost", "are not given")])
def test_a_table_says_what_is_singular_and_what_is_missing(slope, words, tmp_path):
    (tmp_path / "m.csv").write_text(
        "effect,group,term,estimate\nfixed,,(Intercept),0.1\nfixed,,age,1\n"
        f"ran_pars,subject,sd__(Intercept),1\nran_pars,subject,cor__(Intercept).{slope},1\n"
        f"ran_pars,subject,sd__{slope},1.4\nran_pars,Residual,sd__Observation,1\n"
    )
    visits().to_csv(tmp_path / "d.csv", index=False)
    (study := tmp_path / "s.toml").write_text(
        '[data]\npath = "d.csv"\ntarget = "score"\n[model]\npath = "m.csv"\n'
        '[output]\nformats = ["md"]\nfigure_formats = ["svg"]\n'
    )
    build(study, tmp_path / "out", jobs=1)
    text = (tmp_path / "out" / "report.md").read_text(encoding="utf-8")
    assert words in text and "The fit is singular" in text and "1.00 with the intercept" in text
