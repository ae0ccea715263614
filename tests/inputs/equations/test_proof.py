"""Coefficient tables that statsmodels saves, or that are renamed as R would, read with no keys."""

import os

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from reportgen import Equation, InputError
from reportgen.inputs.equations.keys import response_link
from reportgen.inputs.equations.proof import screening
from reportgen.inputs.equations.reading import read_equation
from reportgen.inputs.tables.frames import FrameSource
from reportgen.study.data import Data
from reportgen.study.models import ModelSource

pytestmark = pytest.mark.filterwarnings("ignore")
FAMILIES, LINKS = sm.families, sm.families.links
GRADES = ["low", "mid", "high", "top"]


def rows(seed=0, count=150):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.uniform(1, 3, count),
            "z": rng.normal(size=count),
            "grade": rng.choice(GRADES, count),
            "plot": rng.integers(0, 15, count),
            "years": rng.uniform(1, 3, count),
            "w": rng.integers(1, 6, count),
        }
    )
    signal = 0.4 * frame.x + 0.3 * frame.z.clip(-2, 2) + 0.2 * frame.grade.map(GRADES.index)
    frame["signal"] = signal
    frame["y"] = np.exp(signal + rng.normal(0, 0.2, 15)[frame["plot"]]) * rng.gamma(20, 1 / 20, count)
    frame["ill"] = rng.binomial(1, 1 / (1 + np.exp(1.5 - signal)))
    frame["share"] = rng.binomial(frame.w, 1 / (1 + np.exp(1.5 - signal))) / frame.w
    frame["n"] = rng.poisson(frame.years * np.exp(signal) * rng.gamma(3, 1 / 3, count))
    return frame.drop(columns="signal")


FRAME = rows()


@pytest.fixture
def read(tmp_path):
    def read(table, target="y", frame=FRAME, weights=None, **keys):
        (tmp_path / "m.csv").write_text(table if isinstance(table, str) else table.to_csv())
        data = Data(path="d", target=target, weights=weights)
        return read_equation(ModelSource(path="m.csv", **keys), tmp_path, FrameSource(frame), data)

    return read


def predictions(loaded, frame=FRAME):
    return Equation.of(loaded.equation).predict(frame)


def tidy(fit, names=None):
    columns = {"estimate": fit.params, "std.error": fit.bse, "statistic": fit.tvalues, "p.value": fit.pvalues}
    table = pd.DataFrame(columns)
    return table.set_axis(names or table.index).rename_axis("term")


def random_fit(rng, frame):
    """A fit, its target, and its fitted values on the target's scale."""

    def pick(*options):
        return options[rng.integers(len(options))]

    curve = pick("x", "np.log(x)", "bs(x, df=4)", "cr(x, df=3, constraints='center')", "standardize(x)")
    coding = pick("Treatment", "Sum", "Helmert", "Diff", "Poly")
    right = f"{curve} + C(grade, {coding}, levels={rng.permutation(GRADES).tolist()}) {pick('+', '*')} z"
    weights = pick(None, frame.w)
    if rng.random() < 0.25:
        left, back = pick(
            ("y", np.asarray), ("np.log(y)", np.exp), ("np.sqrt(y)", np.square), ("np.log1p(y)", np.expm1)
        )
        fit = smf.wls(f"{left} ~ {right}", frame, weights=1 if weights is None else weights).fit()
        return fit, "y", back(fit.fittedvalues)
    binomial = FAMILIES.Binomial(pick(LINKS.Logit, LINKS.Probit, LINKS.CLogLog)())
    target, family = pick(
        ("ill", binomial),
        ("share", binomial),
        ("n", FAMILIES.Poisson()),
        ("n", FAMILIES.NegativeBinomial(alpha=pick(1.0, 0.4))),
        ("y", FAMILIES.Gamma(LINKS.Log())),
        ("y", FAMILIES.Gaussian(LINKS.Log())),
    )
    offset = pick(None, np.log(frame.years))
    fit = smf.glm(f"{target} ~ {right}", frame, family=family, offset=offset, var_weights=weights).fit()
    return fit, target, fit.fittedvalues


@pytest.mark.parametrize("seed", range(int(os.environ.get("REPORTGEN_RANDOM_FITS", 8))))
def test_a_random_fit_gives_its_own_fitted_values(read, seed):
    frame, rng = rows(seed), np.random.default_rng(seed)
    fit, target, fitted = random_fit(rng, frame)
    try:
        loaded = read(fit.summary2().tables[1] if seed % 2 else fit.params, target, frame)
    except InputError:  # a fixed alpha and an unknown order of levels are not searched together
        assert isinstance(fit.model.family, FAMILIES.NegativeBinomial) and "Poly" in fit.model.formula
        return
    assert predictions(loaded, frame) == pytest.approx(np.asarray(fitted))
    assert loaded.equation.fitting.is_proved
    assert loaded.equation.fitting.covariance == pytest.approx(
        fit.cov_params().to_numpy(), rel=0.01, abs=1e-4
    )


def test_the_keys_that_are_found_read_the_same_and_others_stop(read):
    fit = smf.poisson("n ~ x", FRAME, exposure=FRAME.years / 100).fit(disp=0)
    loaded = read(fit.params, "n")
    assert loaded.keys == {"family": "poisson", "link": "log", "offset": "log(years / 100)"}
    assert read(fit.params, "n", **loaded.keys).equation == loaded.equation
    for key, value in {
        "link": "sqrt",
        "family": "gamma",
        "offset": "log(w)",
        "response": "log1p(n)",
        "weights": "w",
    }.items():
        with pytest.raises(InputError, match=rf"{key} = .*Poisson model with the log link and the offset"):
            read(fit.params, "n", **{key: value})


@pytest.mark.parametrize(
    ("coding", "endings"), [("Sum", "123"), ("Helmert", "123"), ("Poly", [".L", ".Q", ".C"])]
)
def test_rs_contrasts_and_their_order_are_found(read, coding, endings):
    fit = smf.ols(f"y ~ C(grade, {coding}, levels=GRADES) + x", FRAME).fit()
    table = tidy(fit, ["(Intercept)", *(f"grade{ending}" for ending in endings), "x"])
    loaded = read(table)
    assert predictions(loaded) == pytest.approx(fit.predict())
    assert loaded.keys == {"levels": {"grade": GRADES}}


def test_an_order_that_is_wrong_or_cannot_be_found_stops(read):
    frame = FRAME[["y", "grade"]]
    fit = smf.ols("y ~ C(grade, Poly, levels=GRADES)", frame).fit()
    with pytest.raises(InputError, match="in the order low, mid, high, top"):
        read(fit.params, frame=frame, levels={"grade": sorted(GRADES)})
    with pytest.raises(InputError, match="state the order"):
        read(fit.params, frame=frame[:90])


def test_odds_ratios_of_the_first_outcome_keep_their_own_inference(read):
    frame = FRAME.assign(outcome=np.where(FRAME.ill, "case", "control"))
    fit = smf.logit("ill ~ x + z", frame).fit(disp=0)
    table = tidy(fit).assign(estimate=np.exp(fit.params))
    table[["conf.low", "conf.high"]] = np.exp(fit.conf_int() + 0.01)
    loaded = read(table, "outcome", frame)
    assert loaded.outcome == "case"
    assert predictions(loaded) == pytest.approx(fit.predict())
    own = loaded.equation.fitting.reported[1]
    assert (own.std_error, *own.interval) == pytest.approx([fit.bse.x, *fit.conf_int().loc["x"] + 0.01])


def test_standard_errors_settle_the_family_of_a_model_of_one_factor(read):
    for name, family in {"poisson": FAMILIES.Poisson(), "gaussian": FAMILIES.Gaussian(LINKS.Log())}.items():
        fit = smf.glm("n ~ grade", FRAME, family=family).fit()
        assert read(tidy(fit), "n").equation.fitting.family == name


@pytest.mark.parametrize("corrected", [True, False])
def test_clustered_errors_name_their_column(read, corrected):
    settings = {"groups": FRAME["plot"], "use_correction": corrected}
    for fit in (smf.ols("y ~ x + z", FRAME), smf.glm("ill ~ x + z", FRAME, family=FAMILIES.Binomial())):
        fit = fit.fit(cov_type="cluster", cov_kwds=settings)
        fitting = read(tidy(fit), fit.model.endog_names).equation.fitting
        assert fitting.clusters == ("plot",)
        assert fitting.covariance == pytest.approx(fit.cov_params().to_numpy(), rel=1e-4)
    fitting = read(tidy(fit), "ill", FRAME.drop(columns="plot")).equation.fitting
    assert fitting.is_proved and fitting.covariance is None and not fitting.clusters
    assert fitting.reported[1].std_error == pytest.approx(fit.bse.x)


def test_a_mixed_models_variances_and_groups(read):
    fit = smf.mixedlm("np.log(y) ~ x + center(z)", FRAME, groups=FRAME["plot"]).fit()
    variance = fit.cov_re.iloc[0, 0]
    in_r = tidy(fit)[:3].assign(effect="fixed", group=None)
    in_r.loc["sd__(Intercept)"] = {"estimate": variance**0.5, "effect": "ran_pars", "group": "plot"}
    in_r.loc["sd__Observation"] = {"estimate": fit.scale**0.5, "effect": "ran_pars", "group": "Residual"}
    for table in (fit.params, fit.summary().tables[1], in_r):
        fitting = read(table).equation.fitting
        assert fitting.is_proved and fitting.transforms_response and fitting.clusters == ("plot",)
        assert [part.variance for part in fitting.variances] == pytest.approx([variance, fit.scale], rel=0.02)


def test_a_table_from_other_rows_is_read_as_stated_or_stops(read):
    fit, others = smf.poisson("n ~ x + z", FRAME, exposure=FRAME.years**3).fit(disp=0), rows(1)
    with pytest.raises(InputError, match='link = "log"'):
        read(smf.poisson("n ~ x + z", FRAME).fit(disp=0).params, "n", others)
    loaded = read(fit.params, "n", others, link="log", offset="3*log(years)")
    assert predictions(loaded) == pytest.approx(fit.predict())
    assert (
        not loaded.equation.fitting.is_proved and "could not be checked" in loaded.equation.fitting.notes[0]
    )


def test_a_sample_of_rows_and_their_order_change_no_digit(read):
    fit = smf.glm("n ~ bs(x, df=3)", FRAME, family=FAMILIES.Poisson(), exposure=FRAME.years).fit()
    first, second = (read(fit.params, "n", frame).equation for frame in (FRAME, FRAME[::-1]))
    assert first == second and (first.fitting.covariance == second.fitting.covariance).all()
    tall = rows(count=2 * screening.SAMPLE_ROWS)
    fit = smf.glm("n ~ x", tall, family=FAMILIES.Poisson(), exposure=tall.years, var_weights=tall.w).fit()
    assert read(fit.params, "n", tall).equation.fitting.weights == "w"


def test_rows_that_the_fit_dropped_count_for_its_basis(read):
    frame = FRAME.assign(z=FRAME.z.mask(FRAME.index < 20))
    for fitted in (frame, frame.dropna()):
        fit = smf.ols("y ~ standardize(x) + z", fitted).fit()
        assert predictions(read(fit.params, frame=frame), frame[20:]) == pytest.approx(fit.predict())


@pytest.mark.parametrize(
    ("target", "hidden", "trials"),
    [("hits", [], "w"), ("hits", ["w"], "hits (trials)"), ("share", ["w"], "share (trials)")],
)
def test_counts_of_trials_are_read_as_proportions(read, target, hidden, trials):
    frame = FRAME.assign(hits=(FRAME.share * FRAME.w).round(), misses=((1 - FRAME.share) * FRAME.w).round())
    fit = smf.glm("hits + misses ~ x", frame, family=FAMILIES.Binomial()).fit()
    loaded = read(tidy(fit), target, frame.drop(columns=hidden))
    assert loaded.equation.fitting.weights == trials
    assert loaded.trials.proportions == {"hits": "hits (proportion)"}.get(target, target)
    assert predictions(loaded) == pytest.approx(fit.predict())


def test_outcomes_coded_1_and_2_are_proved(read):
    frame = FRAME.assign(status=FRAME.ill + 1)
    for formula, outcome in {"ill ~ x": "2", "I(1 - ill) ~ x": "1"}.items():
        loaded = read(smf.logit(formula, frame).fit(disp=0).params, "status", frame)
        assert loaded.equation.fitting.is_proved and loaded.outcome == outcome
    assert read(smf.ols("status ~ x", frame).fit().params, "status", frame).outcome is None


def test_events_over_follow_up_times_find_their_offset(read):
    days = np.random.default_rng(0).exponential(365 * np.exp(-0.5 * FRAME.z))
    frame = FRAME.assign(days=days.clip(max=900), died=days < 900)
    fit = smf.poisson("I(1 * died) ~ z", frame, exposure=frame.days / 365.25).fit(disp=0)
    loaded = read(tidy(fit), "died", frame)
    assert loaded.outcome is None and predictions(loaded, frame) == pytest.approx(fit.predict())


def test_a_cox_table_with_a_factor_is_not_called_misspelt(read):
    with pytest.raises(InputError, match=r"no coefficient for 'low'.*A Cox"):
        read("term,estimate\nx,0.2\ngrademid,0.1\ngradehigh,0.3\ngradetop,0.4\n", "ill")


def test_two_readings_that_predict_differently_stop(read):
    frame = FRAME.assign(other=FRAME.groupby("grade").years.transform(lambda years: years.to_numpy()[::-1]))
    fit = smf.poisson("n ~ grade", frame, exposure=frame.years).fit(disp=0)
    with pytest.raises(InputError, match=r"fits both.*'offset'"):
        read(fit.params, "n", frame)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("term,estimate\nx,-0.51\nz,0.32\n", "no intercept"),
        (",0,1\nIntercept,1,2\nx,3,4\n", "several classes"),
        ("term,estimate\nIntercept,1\nscale,2\n", "no column 'scale'"),
        ("term,estimate\nx,1\nlow|mid,2\n", "ordered model"),
        ("term,estimate\nIntercept,1\nx,2\nz,\n", "'z' has no estimate"),
        ("term,estimate\nIntercept,1.2345678912\nI(x * 1e9),0.0000000012\n", "rounded to 1.2e-09"),
    ],
)
def test_tables_that_cannot_predict_stop(read, table, message):
    with pytest.raises(InputError, match=message):
        read(table)


def test_statas_names_and_a_table_stacked_by_outcome_and_model(read):
    fit = smf.ols("y ~ C(ill) * x", FRAME).fit()
    table = tidy(fit, ["_cons", "1.ill", "x", "1.ill#c.x"])
    table.loc["0b.ill"] = 0
    stacked = pd.concat({(y, model): table for y in ("n", "y") for model in "ab"}, names=["outcome", "model"])
    assert predictions(read(stacked, select="b")) == pytest.approx(fit.predict())
    with pytest.raises(InputError, match='select = "y / a"'):
        read(stacked)


def test_cut_and_levels_that_hold_brackets(read):
    bands = pd.cut(FRAME.x, np.linspace(FRAME.x.min(), FRAME.x.max(), 4), include_lowest=True, labels=False)
    fit = smf.ols("y ~ C(bands) + I(z <= 0)", FRAME.assign(bands=bands)).fit()
    frame = FRAME.assign(band=np.array(["(1,1.7]", "(1.7,2.3]", "(2.3,3]"])[bands])
    for head in ("cut(x, 3)", "band"):
        table = tidy(fit, ["(Intercept)", f"{head}(1.7,2.3]", f"{head}(2.3,3]", "I(!z > 0)TRUE"])
        assert predictions(read(table, frame=frame), frame) == pytest.approx(fit.predict())


@pytest.mark.parametrize(
    ("response", "forward", "back"),
    [
        ("log2(n + 1 / 12)", lambda n: np.log2(n + 1 / 12), lambda s: 2**s - 1 / 12),
        ("(n^0.3 - 1) / 0.3", lambda n: (n**0.3 - 1) / 0.3, lambda s: (0.3 * s + 1) ** (1 / 0.3)),
    ],
)
def test_a_response_with_a_constant_is_found_or_stated(response, forward, back, read):
    frame = FRAME.assign(fitted=forward(FRAME.n))
    mixed = smf.mixedlm("fitted ~ x + z", frame, groups="plot").fit()
    for fit in (smf.ols("fitted ~ x + z", frame).fit(), mixed):
        for keys in ({}, {"response": response}):
            loaded = read(fit.params, "n", **keys)
            assert loaded.keys == {"response": response} and loaded.equation.fitting.is_proved
            assert predictions(loaded) == pytest.approx(back(fit.predict(frame).to_numpy()))
        with pytest.raises(InputError, match="are those of a linear"):
            read(fit.params, "n", response="log(n + 1 / 12)")
    with pytest.raises(InputError, match="has no value in some"):
        read(fit.params, "n", rows(1), response="log(n)")


@pytest.mark.parametrize(
    ("least", "shift"), [(151, -150), (1234.51, -1234.5), (-44, 45), (3e6, -2e6), (3e6, 1e6)]
)
def test_a_shift_of_either_sign_is_found_wherever_the_target_starts(read, least, shift):
    frame = FRAME.assign(y=least + (FRAME.y - FRAME.y.min()) * (least + shift))
    formula = f"np.log(y + {shift}) ~ x + z"
    for fit in (smf.ols(formula, frame).fit(), smf.mixedlm(formula, frame, groups="plot").fit()):
        loaded = read(fit.params, frame=frame)
        assert loaded.equation.fitting.is_proved and "+ -" not in loaded.keys["response"]
        assert predictions(loaded, frame) + shift == pytest.approx(np.exp(fit.predict(frame).to_numpy()))


@pytest.mark.parametrize(
    ("response", "values"),
    [
        ("((y + 1)^0.2 - 1) / 0.2", 100 * FRAME.y),
        ("((y + 1)^0.2 - 1) / 0.2", 10 * FRAME.y**3),
        ("log(900 - y)", 900 - 20 * FRAME.y),
        ("y^2 / 3 + 40", FRAME.y + 50),
    ],
)
def test_an_unproved_table_on_another_scale_stops_until_one_is_stated(read, response, values):
    frame = FRAME.assign(y=values)
    fitted = eval(response.replace("^", "**"), {"log": np.log, "y": values})
    table = smf.ols("fitted ~ x + z", frame.assign(fitted=fitted)[:100]).fit().params
    with pytest.raises(InputError, match=r"worse than the mean.*response"):
        read(table, frame=frame)
    for keys in ({"response": response}, {"response": "y"}, {"link": "identity"}):
        assert not read(table, frame=frame, **keys).equation.fitting.is_proved


@pytest.mark.parametrize(
    ("target", "table"),
    [
        ("y", "Intercept,30\nyears,5"),  # it does not track the target
        ("y", "Intercept,2.1\nx,1.3\nz,1"),  # too high throughout
        ("y", "Intercept,-2.2\nx,2.9\nz,2.2"),  # too steep
        ("ill", "Intercept,-0.1\nx,0.4\nz,0.3"),  # from where the outcome is more common
    ],
)
def test_a_poor_or_miscalibrated_table_is_read_as_it_stands(read, target, table):
    frame = rows(count=1000)
    loaded = read(f"term,estimate\n{table}\n", target, frame)
    assert np.mean((predictions(loaded, frame) - frame[target]) ** 2) > frame[target].var()


@pytest.mark.parametrize("name", ["log", "log1p", "sqrt", "inverse"])
def test_a_response_may_be_named_alone(name):
    assert response_link(name.title(), "time") == response_link(f"{name}(time)", "time") == name


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3"])
def test_the_closest_robust_covariance_is_named_if_the_digits_tell(read, kind):
    frame = rows(count=2000)
    fit = smf.ols("y ~ x + z", frame).fit(cov_type=kind)
    table = pd.DataFrame({"estimate": fit.params, "std.error": fit.bse}).rename_axis("term")
    for printed, named in ((table, f"robust ({kind})."), (table.round({"std.error": 3}), "robust.")):
        assert named in " ".join(read(printed, frame=frame).equation.fitting.notes)
