"""How often 95% intervals cover the truth, how often noise earns a verdict, and how often a real effect does.

python benchmarks/intervals.py [RUNS] [WORD ...]    # only the designs whose name holds a WORD
"""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import curve_fit

from reportgen import Study
from reportgen.context import Context
from reportgen.inputs.loading import load_study
from reportgen.sections import claims, group_shares, identity
from reportgen.stats.execution import Execution
from reportgen.stats.swings import change

SOIL, DOSE = 0.5, 0.4  # the real weights; `soil` varies between sites and `dose` between rows
GAUSS_POINTS, GAUSS_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
MEANS = {"gaussian": lambda sums: sums, "binomial": lambda sums: 1 / (1 + np.exp(-sums)), "poisson": np.exp}
# The saturating term's height, as text and as a function, with the needless feature `gain` in it.
FITTED = {
    "fitted power": ("{} * gain^({})", lambda gain, top, inner: top * gain**inner),
    "fitted bracket": ("({} + {} * gain)", lambda gain, top, inner: top + inner * gain),
}


@dataclass(frozen=True)
class Design:
    sizes: tuple[int, ...]  # the rows of each site
    site_sd: float = 0.7
    crossed: bool = False  # each site meets each of as many kinds as it has rows, and kinds vary too
    family: str = "gaussian"
    row_sd: float = 0.0  # on the link scale, which overdisperses counts
    weights: str | None = None
    model: str = "terms"


def rows(count, **settings):
    return Design((1,) * count, 0.0, **settings)


DESIGNS = {
    "200 rows": rows(200),
    "4 clusters of 30": Design((30,) * 4),
    "5 clusters of 30": Design((30,) * 5),
    "7 clusters of 20": Design((20,) * 7),
    "9 clusters of 20": Design((20,) * 9),
    "20 clusters of 12": Design((12,) * 20),
    "100 clusters of 4": Design((4,) * 100),
    "12 unequal clusters": Design((3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50, 120)),
    "crossed 20 x 12": Design((12,) * 20, crossed=True),
    "crossed 12 x 6": Design((6,) * 12, crossed=True),
    "crossed 5 x 4": Design((4,) * 5, crossed=True),
    "crossed 4 x 30": Design((30,) * 4, crossed=True),
    "fixed effects, 12 clusters": Design((15,) * 12, model="panel"),
    "precision weights": rows(200, weights="precision"),
    "sampling weights": rows(300, weights="sampling"),
    "logit": rows(400, family="binomial"),
    "logit, sampling weights": rows(600, family="binomial", weights="sampling"),
    "logit, 12 clusters": Design((40,) * 12, family="binomial"),
    "Poisson": rows(200, family="poisson"),
    "Poisson, overdispersed": rows(300, family="poisson", row_sd=0.7),
    "Poisson, 12 clusters": Design((20,) * 12, 0.4, family="poisson"),
    "nonlinear equation": rows(200, model="nonlinear"),
    "nonlinear equation, 8 clusters": Design((25,) * 8, model="nonlinear"),
    "product with noise": rows(200, model="product"),
    "fitted constants": rows(200, model="fitted power"),
    "fitted constants, 12 clusters": Design((20,) * 12, model="fitted bracket"),
    "booster": rows(400, model="booster"),
    "booster, 20 clusters": Design((20,) * 20, model="booster"),
}


def draw(design, random):
    """The table, and the mean target as a function of it."""
    site = np.repeat(np.arange(len(design.sizes)), design.sizes)
    n, per_site = len(site), partial(random.normal, size=len(design.sizes))
    kind = np.arange(n) % design.sizes[0]
    data = {"site": site, "kind": kind, "coin": random.permutation(n) % 2, "conc": random.uniform(0.2, 5, n)}
    data |= {
        "soil": per_site()[site],
        "site_noise": per_site()[site],
        "kind_noise": random.normal(size=n)[kind],
    }
    data |= {"dose": random.normal(size=n), "noise": random.normal(size=n), "w": random.lognormal(1, 0.7, n)}
    data["gain"] = random.uniform(0.5, 1.5, n)  # noise that is never near 0

    def sums(table):
        saturation = table["conc"] / (1 + table["conc"]) * (design.model in ("nonlinear", "product", *FITTED))
        return SOIL * table["soil"] + DOSE * table["dose"] + 6 * saturation

    def mean(table):
        spread = np.hypot(design.site_sd, design.row_sd) * GAUSS_POINTS[:, np.newaxis]
        return np.average(MEANS[design.family](sums(table) + spread), axis=0, weights=GAUSS_WEIGHTS)

    latent = sums(data) + design.site_sd * (per_site()[site] + design.crossed * random.normal(size=n)[kind])
    expected = MEANS[design.family](latent + design.row_sd * random.normal(size=n))
    if design.family == "gaussian":
        data["y"] = random.normal(expected, 2 / np.sqrt(data["w"]) if design.weights == "precision" else 1)
    else:
        data["y"] = random.binomial(1, expected) if design.family == "binomial" else random.poisson(expected)
    return data, mean


def fitted_equation(design, data):
    """With every constant found by least squares, as a researcher's is."""
    text, height = FITTED[design.model]

    def curve(_, soil, dose, top, inner, half):
        saturation = data["conc"] / (half + data["conc"])
        return soil * data["soil"] + dose * data["dose"] + height(data["gain"], top, inner) * saturation

    found = curve_fit(curve, None, data["y"], [SOIL, DOSE, 6, 0.1, 1])[0]
    return ("{} * soil + {} * dose + " + text + " * conc / ({} + conc)").format(*found)


def model_of(design, data, random):
    """The model, its real features and those that are noise."""
    if design.model == "panel":
        return ["dose", "noise", "C(site)"], ["dose"], ["noise"]
    if design.model in FITTED:
        return fitted_equation(design, data), ["dose", "conc"], ["gain"]
    if design.model in ("nonlinear", "product"):
        # As a search would find it: the right form, with a needless feature inside.
        inner = f"(6 + {random.choice([-0.3, 0.3])}*gain)" if design.model == "nonlinear" else "6 * gain^0.2"
        return f"{SOIL}*soil + {DOSE}*dose + {inner} * conc / (1 + conc)", ["dose", "conc"], ["gain"]
    real, noise = ["soil", "dose"], ["noise", "kind_noise" if design.crossed else "site_noise"]
    if design.model == "booster":
        from lightgbm import LGBMRegressor
        from pandas import DataFrame

        booster = LGBMRegressor(n_estimators=40, num_leaves=4, verbose=-1, n_jobs=1)
        return booster.fit(DataFrame({name: data[name] for name in real + noise}), data["y"]), real, noise
    return real + noise, real, noise


def simulate(design, seed):
    """Each statistic's value, interval and truth; which noise claims got a verdict; whether `dose` did."""
    random = np.random.default_rng(seed)
    data, mean = draw(design, random)
    model, real, noise = model_of(design, data, random)
    directions = [
        {"text": name, "kind": "direction", "feature": name, "expect": "raises"} for name in ["dose", *noise]
    ]
    study = Study.from_frame(
        data,
        model,
        target="y",
        identities=["site", "kind"][: (design.site_sd > 0) + design.crossed],
        groups={"real": ["dose"], "rest": [name for name in real + noise if name != "dose"]},
        claims=[
            *directions,
            {"text": "coin", "kind": "contrast", "column": "coin", "higher": [1], "lower": [0]},
        ],
        weights=design.weights and "w",
        **({"family": design.family} if design.model == "terms" else {}),
    )
    context = Context(load_study(study, (), trust=False), Execution())
    weights, found = data["w"] if design.weights else None, {}
    for name in real + noise:
        swing = context.swings[name]
        low, high = (np.average(mean(data | {name: end}), weights=weights) for end in swing.span)
        found[name] = (
            swing.estimate.value,
            swing.estimate.interval(),
            high - low,
        )
    if design.model in FITTED:  # the rise along the plateau rests on the half-saturation constant
        ends = np.array([3.0, 5.0])
        [rise] = change(context.refits, "conc", ends, context.refits.mean_predictions("conc", ends))
        low, high = (np.mean(mean(data | {"conc": end})) for end in ends)
        found["plateau"] = rise.value, rise.interval(), high - low
    power, *unfounded = claims.compute(context).claims
    found["contrast"] = unfounded[-1].statistic, unfounded[-1].interval, 0.0
    if design.model == "terms" and design.family == "gaussian":
        share = group_shares.divided(context)[1]["real"]
        found["share"] = share.value, share.proportion_interval(), DOSE**2 / (DOSE**2 + SOIL**2)
        if design.site_sd and len(set(design.sizes)) == 1:
            site, between = identity.explained(context)["site"][0], SOIL**2 + design.site_sd**2
            total = between + DOSE**2 + 1 + design.crossed * design.site_sd**2
            found["identity"] = site.adjusted, site.adjusted_interval, between / total
    return (
        found,
        {claim.claim: claim.verdict != "qualified" for claim in unfounded},
        power.verdict == "supported",
    )


def rates(design, runs, jobs=1):
    """Each statistic's coverage, each noise claim's rate of verdicts, and the power."""
    found, verdicts, power = zip(
        *Parallel(jobs)(delayed(simulate)(design, seed) for seed in range(runs)), strict=True
    )
    coverage = {}
    for name in found[0]:
        values, intervals, truths = zip(*(run[name] for run in found), strict=True)
        if design.model == "booster" and any(truths):  # its interval is for what it finds, bias included
            truths = np.multiply(truths, np.mean(values) / np.mean(truths))
        held = [
            bool(ends) and ends[0] <= truth <= ends[1] for ends, truth in zip(intervals, truths, strict=True)
        ]
        coverage[name] = np.mean(held)
    return coverage, {name: np.mean([run[name] for run in verdicts]) for name in verdicts[0]}, np.mean(power)


def main(runs="500", *words):
    print(f"| Design, {runs} runs | Lowest coverage | Of | Most verdicts on noise | Power |")
    print("|---|--:|---|--:|--:|")
    for name, design in DESIGNS.items():
        if not words or any(word in name for word in words):
            coverage, verdicts, power = rates(design, int(runs), jobs=-1)
            worst = min(coverage, key=coverage.get)
            print(
                f"| {name} | {coverage[worst]:.1%} | {worst} | {max(verdicts.values()):.1%} | {power:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
