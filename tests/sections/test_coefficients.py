import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from reportgen import Study
from reportgen.present.wording import Wording
from reportgen.sections import coefficients

RANDOM, ROWS = np.random.default_rng(4), 300
FRAME = pd.DataFrame({"age": RANDOM.uniform(20, 70, ROWS), "arm": RANDOM.choice(list("abc"), ROWS)})
FRAME["years"], FRAME["w"], FRAME["site"] = (
    RANDOM.uniform(1, 3, ROWS),
    RANDOM.uniform(1, 2, ROWS),
    np.arange(ROWS) % 12,
)
SUMS = 0.04 * (FRAME.age - 45) + 0.8 * (FRAME.arm == "c")
FRAME["ill"], FRAME["visits"] = 1 * (RANDOM.logistic(SUMS) > 0), RANDOM.poisson(np.exp(SUMS) * FRAME.years)
FRAME["y"] = RANDOM.normal(SUMS, FRAME.w**-0.5)
FRAME["score"] = FRAME.y + RANDOM.normal(size=12)[FRAME.site]
FITS = {
    "ill": (lambda: smf.logit("ill ~ age + arm", FRAME).fit(disp=0), {}),
    "visits": (
        lambda: smf.glm(
            "visits ~ age + arm", FRAME, family=sm.families.Poisson(), exposure=FRAME.years
        ).fit(),
        {"family": "poisson", "offset": "log(years)"},
    ),
    "y": (lambda: smf.wls("y ~ age + arm", FRAME, weights=FRAME.w).fit(), {"weights": "w"}),
}


def by_estimate(rows):
    return sorted((row.estimate, row.std_error, *row.interval, row.p) for row in rows)


@pytest.mark.parametrize("target", FITS)
@pytest.mark.parametrize("route", ["object", "terms"])
def test_coefficients_are_statsmodels_own(analyse, target, route):
    fit, keys = FITS[target][0](), FITS[target][1]
    results = (
        analyse(FRAME, fit, target) if route == "object" else analyse(FRAME, ["age", "arm"], target, **keys)
    )
    expected = sorted(np.c_[fit.params, fit.bse, fit.conf_int(), fit.pvalues].tolist())
    np.testing.assert_allclose(by_estimate(results.coefficients[0].rows), expected, rtol=1e-4, atol=1e-9)
    assert results.uncertainty.covariance == "alone"


@pytest.mark.parametrize("shift", [0, 0.1])
def test_a_typed_logit_has_the_fits_inference_only_if_it_is_that_fit(analyse, shift):
    fit = smf.logit("ill ~ age + years", FRAME).fit(disp=0)
    text = "{:.7f} + {:.7f}*age + {:.7f}*years".format(*(fit.params + np.array([shift, 0, 0])))
    errors = [row.std_error for row in analyse(FRAME, text, "ill", link="logit").coefficients[0].rows]
    assert np.allclose(errors, fit.bse, rtol=1e-4) == (shift == 0)


def test_average_contrasts_are_those_of_the_delta_method(analyse):
    fit = FITS["ill"][0]()
    found = {row.end: row for row in analyse(FRAME, fit, "ill", steps={"age": 10}).contrasts}
    frames = {
        "c": (FRAME.assign(arm="a"), FRAME.assign(arm="c")),
        "observed + 10": (FRAME, FRAME.assign(age=FRAME.age + 10)),
    }
    for end, pair in frames.items():
        designs = [np.c_[np.ones(ROWS), each.arm == "b", each.arm == "c", each.age] for each in pair]
        risks = [1 / (1 + np.exp(-design @ fit.params)) for design in designs]
        slopes = np.diff(
            [(risk * (1 - risk)) @ design / ROWS for risk, design in zip(risks, designs, strict=True)], axis=0
        )[0]
        difference, margin = (
            np.mean(risks[1] - risks[0]),
            1.959964 * np.sqrt(slopes @ fit.cov_params() @ slopes),
        )
        assert (found[end].estimate, *found[end].interval) == pytest.approx(
            (difference, difference - margin, difference + margin), rel=1e-4
        )


def test_a_logistic_chapter_gives_odds_ratios_under_their_factor(prose):
    fit = FITS["ill"][0]()
    text = prose(
        FRAME, fit, "ill", steps={"age": 10}, compare={"Crude": smf.logit("ill ~ age", FRAME).fit(disp=0)}
    )
    assert f"{np.exp(10 * fit.params['age']):.2f}" in text.split("Adjusted associations")[0]
    assert "age, per 10" in text and "reference" in text and f"{np.exp(fit.params['arm[T.c]']):.2f}" in text
    assert "sets the compared regression beside this one" in text


def test_a_fit_that_ignores_the_clusters_keeps_its_numbers_and_is_said_to_be_narrower(analyse, prose):
    frame = FRAME.assign(height=np.random.default_rng(0).normal(size=12)[FRAME.site])
    fit = smf.ols("score ~ height", frame).fit()
    _, slope = analyse(frame, fit, "score", clusters=["site"]).coefficients[0].rows
    assert slope.interval == pytest.approx(tuple(fit.conf_int().loc["height"]))
    assert np.ptp(slope.study_interval) > 2 * np.ptp(slope.interval)
    assert "are wider, the text goes by those" in prose(frame, fit, "score", clusters=["site"])


def test_a_mixed_model_has_its_variances_and_both_r2(analyse):
    fit = smf.mixedlm("score ~ age", FRAME, groups=FRAME.site).fit()
    results = analyse(FRAME, fit, "score")
    between, fixed = fit.cov_re.iloc[0, 0], fit.predict(FRAME).var()
    total, mixed = fixed + between + fit.scale, results.mixed_model
    assert (mixed.icc, mixed.marginal_r2, mixed.conditional_r2) == pytest.approx(
        (between / (between + fit.scale), fixed / total, (fixed + between) / total)
    )
    assert results.coefficients[0].rows[1].std_error == pytest.approx(fit.bse["age"])


def test_a_table_of_counts_gives_the_report_of_its_cases(analyse):
    cases = FRAME.assign(old=np.where(FRAME.age > 45, "yes", "no"))[["arm", "old", "ill"]]
    cells = cases.value_counts().reset_index(name="n")
    claims = [{"text": "t", "kind": "contrast", "column": "arm", "higher": ["c"], "lower": ["a"]}]
    expected = analyse(cases, ["arm", "old"], "ill", claims=claims)
    fit = smf.glm("ill ~ arm + old", cells, family=sm.families.Binomial(), freq_weights=cells.n).fit()
    for model in (["arm", "old"], fit):
        found = analyse(cells, model, "ill", weights="n", claims=claims)
        assert found.claims[0].interval == pytest.approx(expected.claims[0].interval)
        assert found.claims[0].adjusted_interval == pytest.approx(
            expected.claims[0].adjusted_interval, rel=1e-4
        )
        assert [row.brier for row in found.fit] == pytest.approx([row.brier for row in expected.fit])


def test_centring_scaling_or_recoding_leaves_the_odds_ratio_of_the_summary(prose):
    frame = FRAME.assign(treated=np.where(FRAME.arm == "c", "drug", "none"))
    for forms in (("age", "I(age - 45)", "I(-age / 10)"), ("treated", "C(treated, Sum)")):
        texts = [prose(frame, smf.logit(f"ill ~ {form}", frame).fit(disp=0), "ill") for form in forms]
        summaries = {text.split("Summary")[1].split("- [1")[0] for text in texts}
        assert len(summaries) == 1 and "odds ratio" in summaries.pop()


def facts_of(analyse, frame, fit, target):
    study = Study.from_frame(frame, fit, target=target)
    results = analyse(frame, fit, target)
    return coefficients.facts(results, Wording(results, study))["regression"]


@pytest.mark.filterwarnings("ignore:The InversePower link")
def test_under_an_inverse_link_a_negative_coefficient_raises_the_prediction(analyse):
    frame = FRAME.assign(cost=np.random.default_rng(0).gamma(20, 1 / (20 * (2 - 0.02 * FRAME.age))))
    fit = smf.glm("cost ~ age", frame, family=sm.families.Gamma()).fit()
    found = facts_of(analyse, frame, fit, "cost")
    assert fit.params["age"] < 0 and [*found["associations"]] == ["higher"]


def test_a_ratio_is_named_for_what_was_modelled(analyse):
    frame = FRAME.assign(cost=np.exp(FRAME.y))
    for target, keys, name in (
        ("ill", {"family": "poisson"}, "Risk ratio"),
        ("ill", {"family": "poisson", "offset": "log(years)"}, "Rate ratio"),
        ("cost", {"family": "gamma", "link": "log"}, "Mean ratio"),
        ("cost", {"response": "log(cost)"}, "Geometric mean ratio"),
    ):
        assert analyse(frame, ["age"], target, **keys).coefficients[0].ratio == name


def test_a_factor_keeps_its_roc_auc_when_rows_are_held_out(analyse):
    supplied, held_out = analyse(FRAME.assign(treated=FRAME.arm == "c"), ["treated"], "ill").fit
    assert held_out.roc_auc == pytest.approx(supplied.roc_auc, abs=0.02)


def test_heavier_sampling_weights_are_not_more_rows(analyse):
    def width(scale):
        results = analyse(FRAME.assign(w=FRAME.w * scale), ["age"], "ill", weights="w")
        return np.ptp(results.features[0].swing_interval)

    assert width(1000) == pytest.approx(width(10), rel=1e-3)


@pytest.mark.parametrize(
    ("term", "sides"),
    [
        ("I(age > 50)", "*above 50* rather than *at most 50*"),
        ("I(50 >= age)", "*above 50* rather than *at most 50*"),
        ("I(age < 50)", "*at least 50* rather than *below 50*"),
    ],
)
def test_a_threshold_gets_its_odds_ratio_however_it_is_written(prose, term, sides):
    (a, b), (c, d) = pd.crosstab(FRAME.age > 50, FRAME.ill).to_numpy()
    summary = prose(FRAME, [term], "ill").split("- [1")[0]
    assert "Higher odds" in summary and f"{sides} (odds ratio {a * d / (b * c):.2f};" in summary


def test_an_effect_in_the_tail_is_not_denied(prose):
    frame = FRAME.assign(y=FRAME.y - SUMS + 3 * (FRAME.age > 68))
    assert "associated with *age* being *above 68*" in prose(frame, ["I(age > 68)", "years"])
    assert "clear of noise over the usual range of values." in prose(frame, "3 * (age > 68)")


def test_a_compared_model_has_no_reference_for_a_factor_that_it_lacks(prose):
    text = prose(FRAME, FITS["y"][0](), compare={"Crude": smf.ols("y ~ age", FRAME).fit()})
    assert "&emsp;a | reference |  |" in text and "reference | reference" not in text
    assert "The compared model “Crude” was not fitted with the weights" in text
