import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from reportgen import Study
from reportgen.context import Context
from reportgen.inputs.loading import load_study
from reportgen.sections import group_shares, term_effects
from reportgen.stats import constant_fits
from reportgen.stats.execution import Execution


def frame(rows=90, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"x": random.uniform(0.2, 5, rows), "z": random.uniform(1, 3, rows)})
    data["site"], data["w"] = [f"s{row % 6}" for row in range(rows)], random.integers(1, 4, rows)
    data["count"] = random.poisson(np.exp(0.3 + 0.9 * data.x**0.6))
    return data.assign(y=decay(data.x, 5, -4, 0.7) + random.normal(0, 0.3, rows))


def decay(x, level, weight, rate):
    return level + weight * np.exp(-rate * x)


def context_of(data, model, target="y", **settings):
    study = Study.from_frame(data, model, target=target, **settings)
    return Context(load_study(study, (), trust=False), Execution())


def margin(values):
    return stats.t.ppf(0.975, len(values) - 1) * np.sqrt((len(values) - 1) * np.var(values))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("settings", [{}, {"identities": ["site"], "weights": "w"}])
def test_refits_equal_a_loop_of_curve_fit(seed, settings):
    data, errors = frame(seed=seed), lambda weights: weights**-0.5
    best = optimize.curve_fit(decay, data.x, data.y, [5, -4, 0.7], errors(data.w) if settings else None)[0]
    context = context_of(data, "{} + {}*exp(-{}*x)".format(*best), **settings)
    x, sample, folds = context.table["x"].values, context.sample, context.folds
    held_out, fits = np.empty(len(x)), []
    for fold, rows in enumerate(folds.rows):
        kept = folds.of_row != fold
        fits.append(
            optimize.curve_fit(decay, x[kept], sample.target[kept], best, errors(sample.counts[kept]))[0]
        )
        held_out[rows] = decay(x[rows], *fits[-1])
    assert context.refits.held_out() == pytest.approx(held_out, abs=1e-4)
    assert context.refits.validate(folds).outputs[0] == pytest.approx(held_out, abs=1e-4)
    swing, [term] = context.swings["x"], term_effects.compute(context).terms
    for interval, statistic in [
        (swing.estimate.interval(), lambda fit: np.ptp(decay(np.array(swing.span), *fit))),
        (term.effect_interval, lambda fit: sample.spread(decay(x, *fit))),
        (term.weight_interval, lambda fit: fit[1]),
    ]:
        assert np.ptp(interval) / 2 == pytest.approx(margin([*map(statistic, fits)]), rel=1e-3)


def test_a_link_keeps_its_family_and_borrows_no_covariance_of_the_weights_alone():
    def fit(x, y):
        def loss(p):
            return np.sum(np.exp(sums := p[0] + p[1] * x ** p[2]) - y * sums)

        return optimize.minimize(loss, [0.3, 0.9, 0.6], method="Nelder-Mead", tol=1e-8).x

    data = frame()
    equation = "{} + {}*x^{}".format(*fit(data.x.values, data["count"].values))
    context = context_of(data, equation, "count", family="poisson", clusters=["site"])
    x, kept = context.table["x"].values, context.folds.of_row != 0
    level, weight, power = fit(x[kept], context.sample.target[kept])
    assert context.refits.covariance_use is None
    assert context.refits.held_out()[~kept] == pytest.approx(np.exp(level + weight * x[~kept] ** power), 1e-3)


@pytest.mark.parametrize(
    "spellings",
    [
        ("2.1 + (0.9*x + 0.3*w)/z", "2.1 + 0.9*x/z + 0.3*w/z"),
        ("(0.9*x + 0.3*w)/z", "0.9*x/z + 0.3*w/z"),
        ("(5.1 + 0.2*z)*x/(0.8 + x)", "5.1*x/(0.8 + x) + 0.2*z*x/(0.8 + x)"),
        ("4.9 - exp(1.4 - 0.7*x + 0.02*z)", f"4.9 - {np.exp(1.4)}*exp(0.02*z)*{np.exp(-0.7)}^x"),
    ],
)
def test_intervals_do_not_depend_on_the_spelling(spellings):
    def numbers(equation):
        context = context_of(frame(), equation, clusters=["site"], groups={"a": ["x"], "b": ["z"]})
        share = group_shares.divided(context)[1]["b"].proportion_interval()
        swings = [context.swings[name].estimate.interval() for name in "xz"]
        return np.r_[share, *swings, context.refits.held_out()]

    assert numbers(spellings[0]) == pytest.approx(numbers(spellings[1]), abs=1e-4)


@pytest.mark.parametrize("model", ["1 + 0.3*(x - 2.47)^2 + 0.2*x", "1.1 + 2.2*log(0.37*x)", ["x^0.696"]])
def test_a_constant_that_adds_nothing_or_stands_in_a_listed_term_is_not_refitted(model):
    assert context_of(frame(), model).refits.constants == ()


def test_a_weight_whose_work_the_constants_do_has_only_an_effect():
    [term] = term_effects.compute(context_of(frame(), "x/(0.16 + 0.17*x)")).terms
    assert term.weight_interval is None and term.sign_stability is None
    assert term.effect_interval[0] < term.effect < term.effect_interval[1]


def test_a_level_that_a_fold_loses_blocks_nothing_else():
    context = context_of(frame(), '(5.3 + 0.2*[site == "s1"])*x/(0.8 + x)', identities=["site"])
    assert context.swings["x"].estimate.interval()[0] > 0
    assert context.swings["site"].estimate.interval() is None  # the gap rests on one cluster
    found = context.refits.validate(context.folds)
    assert found.unseen_rows == 15 and np.isfinite(found.outputs).all()


def test_a_row_outside_the_domain_of_its_refit_gets_no_prediction():
    data = frame().assign(x=lambda d: d.x + 1, y=lambda d: np.log(d.x - 1.1) + 0.01 * d.z)
    data.loc[0, ["x", "y"]] = 0.9, -3
    context = context_of(data, "0.1 + 1.1*log(x - 0.85)")
    assert context.refits.held_out() is None
    assert np.isnan(context.refits.validate(context.folds).outputs).sum() == 1
    assert context.swings["x"].estimate.interval()[0] > 0


def test_one_step_serves_for_a_tall_table(monkeypatch):
    def width():
        return np.ptp(context_of(frame(3000), "5.01 - 4.01*exp(-0.7*x)").swings["x"].estimate.interval())

    iterated = width()
    monkeypatch.setattr(constant_fits, "_ITERATED_WORK", 0)
    assert 0 < abs(width() / iterated - 1) < 0.02


@pytest.mark.parametrize(
    ("equation", "reason"),
    [
        ("5.1 - 4.2*exp(-0.3*x - 0.2*twice)", "do not tell its weights and constants apart"),
        ("+".join(f"exp(-0.{n}1*x)" for n in range(100, 151)), "too many constants"),
    ],
)
def test_constants_that_cannot_be_refitted_give_no_interval_or_score(equation, reason, prose):
    text = prose(frame().assign(twice=lambda d: 2 * d.x), equation)
    assert reason in text and "Under cross-validation" not in text


def test_a_refit_that_does_not_settle_gives_no_interval(monkeypatch):
    monkeypatch.setattr(constant_fits, "_ROUND", 1)
    refits = context_of(frame(), "5.1 - 4.2*exp(-0.3*x)").refits
    assert refits.obstacle == "no best fit" and refits.held_out() is None


def test_the_chapter_says_what_is_refitted(prose):
    text = prose(frame(), "5.1 - 4.2*exp(-0.71*x)", identities=["site"])
    assert "the constant given as 0.71 inside the terms" in text and "Only the weights" not in text
