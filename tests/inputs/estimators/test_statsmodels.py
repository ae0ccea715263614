import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.formula import options
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.miscmodels.ordinal_model import OrderedModel

from reportgen import InputError, Study, partial_dependence
from reportgen.inputs.loading import load_study
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import infix

pytestmark = pytest.mark.filterwarnings("ignore")
families, links = sm.families, sm.families.links

NUMBERS = [
    "x",
    "np.log(x)",
    "bs(x, df=4)",
    "cr(x, df=3, constraints='center')",
    "standardize(x)",
    "center(x)",
]
FACTORS = ["grade", "C(grade, Sum)", "C(grade, Helmert)", "C(grade, Diff)", "C(zone, Poly)"]
FACTORS += ["C(grade, Treatment('mid'))", "C(zone, Sum(omit=1))"]
OUTCOMES = [  # the left side, the target, the way back, the family
    ("y", "y", np.asarray, families.Gaussian()),
    ("np.sqrt(y)", "y", np.square, families.Gaussian()),
    ("np.log10(y)", "y", lambda sums: 10**sums, families.Gaussian()),
    ("np.log(y + 1)", "y", np.expm1, families.Gaussian()),
    ("y", "y", np.asarray, families.Gamma(links.Log())),
    ("count", "count", np.asarray, families.Poisson()),
    ("count", "count", np.asarray, families.NegativeBinomial(alpha=0.3)),
    ("ill", "ill", np.asarray, families.Binomial(links.Probit())),
    ("ill", "ill", np.asarray, families.Binomial(links.CLogLog())),
    ("outcome", "outcome", np.asarray, families.Binomial()),
    ("hits + misses", "hits", np.asarray, families.Binomial()),
]


@pytest.mark.parametrize("seed", range(14))
def test_a_random_fit_gives_its_own_fitted_values_and_inference(seed, plots, load, predicted, tmp_path):
    random, frame = np.random.default_rng(seed), plots(seed)
    frame.loc[random.integers(0, 150, 3), "z"] = np.nan
    frame["grade"] = frame.grade.astype(random.choice(["category", "object", "str"]))
    left, target, back, family = OUTCOMES[seed % len(OUTCOMES)]
    formula = f"{left} ~ {random.choice(NUMBERS)} + {random.choice(FACTORS)} {random.choice(['+', '*'])} z"
    extras = [{}, {"var_weights": frame.w}, {"freq_weights": frame.w}, {"var_weights": 1 / frame.years}][
        seed % 4
    ]
    if target == "count":
        extras |= [{"exposure": frame.years}, {"offset": np.log(frame.years / 10)}][seed % 2]
    fit = smf.glm(formula, frame, family=family, **extras).fit()

    shuffled = frame.sample(frac=1, random_state=seed)
    if seed % 3:
        loaded = load(shuffled, fit, target)
    else:
        shuffled.to_csv(tmp_path / "rows.csv", index=False)
        study = Study.from_frame(None, fit, target=target, path=str(tmp_path / "rows.csv"))
        loaded = load_study(study, (), trust=False)
    ours, model = predicted(loaded), loaded.main.model
    np.testing.assert_allclose(ours, back(fit.fittedvalues[shuffled.index[ours.index]]), rtol=1e-7)
    assert len(ours) == len(fit.fittedvalues) and model.fitting.is_proved
    np.testing.assert_allclose([model.intercept, *model.weights], fit.params)
    np.testing.assert_allclose(model.fitting.covariance, fit.cov_params())
    np.testing.assert_allclose([each.p for each in model.fitting.reported], fit.pvalues)
    # Only with the fit's own weights, offset, family and response does a refit give it back.
    np.testing.assert_allclose(
        model.refit(loaded.main.table, loaded.sample).weights[-1],
        fit.params.iloc[-1],
        rtol=0.2 if model.fitting.alpha else 1e-3,
    )
    for term in model.terms:
        again = parse_expression(infix(term.expression)).evaluate(loaded.main.table)
        np.testing.assert_allclose(again, term.expression.evaluate(loaded.main.table), atol=1e-12)


def test_arrays_are_tied_to_the_table_by_their_rows(plots, load, predicted):
    frame = plots()
    columns, other = sm.add_constant(frame[["x", "z"]]), frame.sample(frac=1, random_state=0)
    fit = sm.Poisson(frame["count"], columns, exposure=frame.years.to_numpy()).fit(disp=0)
    loaded = load(other, fit, "count", test=plots(1))
    assert infix(loaded.main.model.offset) == "log(years)" and loaded.main.model.features == ("x", "z")
    np.testing.assert_allclose(predicted(loaded), fit.predict()[other.index])
    np.testing.assert_allclose(
        predicted(load(other.drop(columns="years"), fit, "count")), fit.predict()[other.index]
    )
    np.testing.assert_allclose(
        partial_dependence(fit, frame, ["x"], grid={"x": [2.0]})["x"].mean[0],
        fit.predict(columns.assign(x=2.0), exposure=frame.years).mean(),
    )
    for table, settings in ((plots(1), {}), (frame.drop(columns="years"), {"test": plots(1)})):
        with pytest.raises(InputError, match="offset = "):
            load(table, fit, "count", **settings)
    assert load(plots(1), fit, "count", offset="log(years)").main.model.offset

    logged = sm.WLS(np.log(frame.y), columns.to_numpy(), weights=frame.w).fit()
    loaded = load(other, logged, features=["x", "z"])
    assert (loaded.main.model.link, loaded.study.data.weights) == ("log", "w")
    assert loaded.main.model.fitting.degrees_of_freedom == 147
    with pytest.raises(InputError, match="`weights`"):
        load(plots(1), logged, features=["x", "z"])


def test_a_formulas_columns_serve_on_new_rows(plots, load):
    frame, new = plots(), plots(1)
    fit = smf.glm(
        "count ~ x", frame, family=families.Poisson(), exposure=frame.years, var_weights=frame.w
    ).fit()
    loaded = load(new, fit, "count")
    assert (infix(loaded.main.model.offset), loaded.study.data.weights) == ("log(years)", "w")
    assert not loaded.main.model.fitting.is_proved


@pytest.mark.parametrize(
    ("left", "back"),
    [("I(y / 1000)", lambda s: s * 1000), ("np.log2(y + 5 / 60)", lambda s: 2**s - 5 / 60)],
)
def test_a_formulas_own_response_is_turned_back(left, back, plots, load, predicted):
    fit = smf.ols(f"{left} ~ x", plots()).fit()
    np.testing.assert_allclose(predicted(load(plots(), fit)), back(fit.predict()))


@pytest.mark.parametrize("left", ["I(y + np.log(y))", "np.log(y / years)"])
def test_a_response_that_cannot_be_turned_back_stops(left, plots, load):
    with pytest.raises(InputError, match="other values than 'y'"):
        load(plots(), smf.ols(f"{left} ~ x", plots()).fit())


def test_a_fits_groups_are_the_clusters(plots, load):
    frame = plots()
    mixed = smf.mixedlm("y ~ x", frame, groups="farm").fit()
    clustered = smf.ols("y ~ x", frame).fit(
        cov_type="cluster", cov_kwds={"groups": frame.farm.factorize()[0]}
    )
    for fit in (smf.gee("y ~ x", "farm", frame).fit(), clustered, mixed):
        loaded = load(frame, fit, identities=["zone"])
        assert list(loaded.sample.clusters) == ["farm"] and loaded.sample.weights is None
        np.testing.assert_allclose(
            [each.std_error for each in loaded.main.model.fitting.reported], fit.bse[:2]
        )
    variances = [(each.group, each.variance) for each in loaded.main.model.fitting.variances]
    assert variances == [("farm", mixed.cov_re.iloc[0, 0]), (None, mixed.scale)]
    assert not load(frame, mixed, clusters=[]).sample.clusters


@pytest.mark.parametrize("link", [links.Logit(), links.Probit(), links.CLogLog()])
def test_the_other_class_has_the_other_probability(link, plots, load, predicted):
    frame = plots()
    fit = smf.glm("outcome ~ x", frame, family=families.Binomial(link), offset=frame.z / 100).fit()
    ill, well = load(frame, fit, "outcome"), load(frame, fit, "outcome", class_label="well")
    np.testing.assert_allclose(predicted(well), 1 - fit.fittedvalues)
    assert (ill.class_label, ill.sample.target.sum()) == ("ill", frame.ill.sum())
    assert well.main.model.fitting.reported[1].interval == tuple(-fit.conf_int().iloc[1, ::-1])


def test_additive_ordered_and_overdispersed_models(plots, load, predicted):
    frame = plots()
    smoother = BSplines(frame[["x", "z"]], df=[6, 5], degree=[3, 2])
    additive = GLMGam.from_formula(
        "count ~ grade",
        frame,
        smoother=smoother,
        alpha=[1, 1],
        family=families.Poisson(),
        exposure=frame.years,
    ).fit()
    counts = smf.negativebinomial("count ~ x", frame).fit(disp=0)
    for fit in (additive, counts):
        loaded = load(frame, fit, "count")
        np.testing.assert_allclose(predicted(loaded), fit.predict())
        assert loaded.main.model.method == "equation"
    assert loaded.main.model.fitting.alpha == counts.params["alpha"]

    frame["rank"] = pd.qcut(frame.y, 3, ["poor", "fair", "good"])
    ordered = OrderedModel.from_formula("rank ~ x + grade", frame).fit(method="bfgs", disp=0)
    loaded = load(frame, ordered, "rank", class_label="fair")
    np.testing.assert_allclose(predicted(loaded), np.asarray(ordered.predict())[:, 1])


def test_a_function_of_the_callers_own_is_predicted_with_its_offset(plots, load, predicted):
    frame = plots()
    bend = np.vectorize(lambda x: max(x, 2.0))  # noqa: F841
    fit = smf.poisson("count ~ bend(x)", frame, exposure=frame.years).fit(disp=0)
    np.testing.assert_allclose(predicted(load(frame, fit, "count")), fit.predict())


def test_a_fit_without_its_data_is_read_or_asks_for_what_it_lost(plots, load, predicted):
    frame = plots()
    for fit, target, keys in (
        (smf.ols("y ~ x + grade", frame).fit(), "y", {}),
        (smf.logit("ill ~ x", frame).fit(disp=0), "ill", {}),
        (smf.glm("ill ~ x", frame, family=families.Binomial()).fit(), "ill", {}),
        (smf.wls("y ~ x", frame, weights=frame.w).fit(), "y", {"weights": "w"}),
        (sm.OLS(frame.y, sm.add_constant(frame[["x"]])).fit(), "y", {}),
        (smf.poisson("count ~ x", frame).fit(disp=0), "count", {}),
        (
            smf.poisson("count ~ x", frame, exposure=frame.years).fit(disp=0),
            "count",
            {"offset": "log(years)"},
        ),
        (smf.glm("y ~ x", frame, offset=frame.years).fit(), "y", {"offset": "years"}),
    ):
        expected, _ = fit.predict(), fit.params
        fit.remove_data()
        for key in keys:
            with pytest.raises(InputError, match=f"`{key}`"):
                load(frame, fit, target)
        loaded = load(frame, fit, target, **keys)
        np.testing.assert_allclose(predicted(loaded), expected)
        assert loaded.main.model.fitting.is_proved


def test_formulaic_in_place_of_patsy(plots, load, predicted, monkeypatch):
    pytest.importorskip("formulaic")
    monkeypatch.setattr(options, "formula_engine", "formulaic")
    for formula in ("y ~ np.log(x) * grade + C(zone)", "y ~ poly(x, 2) + C(grade, contr.sum)"):
        fit = smf.ols(formula, plots()).fit()
        np.testing.assert_allclose(predicted(load(plots(), fit)), fit.fittedvalues)


def test_keys_are_held_against_the_fit(plots, load):
    frame = plots()
    fit = smf.glm(
        "count ~ x", frame, family=families.Poisson(), exposure=frame.years, freq_weights=frame.w
    ).fit()
    assert load(
        frame.assign(w=frame.w / 3), fit, "count", offset="log(years)", weights="w"
    ).main.model.fitting.is_proved
    assert (
        "not fitted with the weights in zone"
        in load(frame, fit, "count", weights="zone").main.model.fitting.notes[-1]
    )
    with pytest.raises(InputError, match="not the fit's own"):
        load(frame, fit, "count", offset="years")


def test_a_model_of_the_mean_reads_no_column(plots, load):
    null = load(plots(), "x", compare={"null": smf.ols("y ~ 1", plots()).fit()}).compared["null"].model
    assert (null.features, null.intercept) == ((), pytest.approx(plots().y.mean()))


@pytest.mark.parametrize("first", [0, 1])
def test_a_multinomial_formulas_codes_can_be_named(first, plots, load, predicted):
    frame, names = plots(), ["low", "mid", "high"]
    fit = smf.mnlogit("code ~ x", frame.assign(code=frame.grade.map(names.index) + first)).fit(disp=0)
    with pytest.raises(InputError, match="as `classes`"):
        load(frame, fit, "grade")
    loaded = load(frame, fit, "grade", classes=names, class_label="mid")
    np.testing.assert_allclose(predicted(loaded), fit.predict()[:, 1])
