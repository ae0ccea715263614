"""The reading of a table that no refit gives back, unless using it would be a guess."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.equations.keys import response_text
from reportgen.inputs.equations.proof.evidence import Evidence
from reportgen.inputs.equations.proof.readings import Reading, Stated
from reportgen.inputs.equations.proof.screening import SAMPLE
from reportgen.inputs.equations.proof.search import Search
from reportgen.models.equation.families import FAMILIES
from reportgen.models.equation.printing import infix
from reportgen.models.links import PROBABILITY_LINKS
from reportgen.sample import Sample, is_binary

_NO_REFIT = "No refit to these rows gives the table's estimates back"
_OF_TWO_OUTCOMES = Reading(), Reading("binomial", "logit")
_NO_INTERCEPT = (
    "A Cox, conditional logistic or fixed-effects model has no intercept, and its table cannot predict the "
    "target. If the row was left out, add it"
)

_TRACKS, _CLOSELY = 3.0, 0.3  # a rank correlation: in its standard errors, and as it is
_MISCALIBRATED, _POOR = 1.5, 3.0  # the most squared error of such models, in variances of the target
_STRETCHED = 3.0  # the slope of the target on predictions that are in other units


def assumed_reading(search: Search, stated: Stated, *, names_first_outcome: bool) -> Reading:
    """The stated or plain reading. It is of the first outcome if `class` names that and it fits better."""
    _refuse_rebuilt_terms(search)
    if (extras := search.evidence.table.dispersions) and not (stated.link or stated.family):
        row = extras[0]
        raise InputError(
            f"{row.place}: {search.evidence.source.name} has no column {row.name!r}, and {_NO_REFIT.lower()} "
            "without it. If that row is a dispersion and no term, state the model's link under [model]."
        )
    readings = [
        _plain(search, stated, is_of_first_outcome=is_first)
        for is_first in (False, True)[: 1 + names_first_outcome]
    ]
    reading = min(readings, key=search.screen.error)
    if not np.isfinite(reading.response(search.evidence.target)).all():
        raise InputError(
            f"{_NO_REFIT}. It cannot be a fit of {response_text(reading.link, 'y')} to them, since that "
            "has no value in some. State under [model] what was fitted, such as "
            'response = "log2(y + 0.5)" with the target for y, or leave those rows out.'
        )
    _refuse_without_intercept(search, reading, stated)
    _refuse_better_scale(search, reading, stated)
    if not stated.settles_offset and reading.link == "log":
        _refuse_better_offset(search, reading)
    if not stated.settles_scale:
        _refuse_unknown_scale(search, reading)
    return reading


def _plain(search: Search, stated: Stated, *, is_of_first_outcome: bool) -> Reading:
    table, target = search.evidence.table, search.evidence.target
    is_generalised = table.is_ratio or (search.variances and not search.variances.is_linear)
    link = stated.link or (FAMILIES[stated.family].link if stated.family else "identity")
    if not (stated.link or stated.family):
        if is_generalised:
            link = "logit" if FAMILIES["binomial"].admits(target) else "log"
        elif is_binary(target) and not search.variances:
            both = (replace(each, is_of_first_outcome=is_of_first_outcome) for each in _OF_TWO_OUTCOMES)
            link = min(both, key=search.screen.error).link
    if table.is_ratio and link not in ("log", *PROBABILITY_LINKS):
        raise InputError(f"The table's estimates are exponentiated, which the {link} link does not suit.")
    family = stated.family or (
        "binomial" if link in PROBABILITY_LINKS and not stated.transforms_response else "gaussian"
    )
    if not stated.family and link == "log" and not stated.transforms_response:
        if table.has_alpha:
            family = "negative_binomial"
        elif search.variances and not search.variances.is_linear:
            family = "poisson"
    is_transformed = stated.transforms_response or bool(
        link != "identity" and search.variances and search.variances.is_linear
    )
    return Reading(
        family, link, is_transformed, bool(table.is_ratio), is_of_first_outcome, stated.offset, stated.weights
    )


def _refuse_rebuilt_terms(search: Search) -> None:
    if rebuilt := search.evidence.terms.formula.rebuilt:
        raise InputError(
            f"{_NO_REFIT}, and {rebuilt[0]} can only be rebuilt from the rows that the model was fitted on. "
            "Give those rows as the table (and others as data.test), or save its columns in the table and "
            "refit on them."
        )
    for name, scheme in search.design.schemes.items():
        if not scheme.is_order_known:
            example = ", ".join(f'"{level}"' for level in scheme.levels[:12])
            raise InputError(
                f"{_NO_REFIT}, so the order of the levels behind the contrasts of {name!r} is unknown. Give "
                "the "
                f'rows that it was fitted on, or state the order: levels = {{ "{name}" = [{example}] }}.'
            )
        if len({schemes[name].coding for schemes in search.codings if name in schemes}) > 1 or (
            scheme.coding == "difference" and len({schemes[name] for schemes in search.codings}) > 1
        ):
            raise InputError(
                f"{_NO_REFIT}, and its names do not say which contrasts code {name!r}. Give the rows that it "
                "was fitted on, or refit it with treatment coding."
            )


def _variance(search: Search) -> float:
    return float(np.var(search.evidence.target[SAMPLE]))


def _refuse_without_intercept(search: Search, reading: Reading, stated: Stated) -> None:
    evidence = search.evidence
    if evidence.table.intercept:
        return
    has_every_level = any(
        len(f.levels) == len(evidence.levels.get(f.column, ())) for f in evidence.terms.dummies()
    )
    is_guess = is_binary(evidence.target) and not (stated.link or stated.family or has_every_level)
    if is_guess or search.screen.error(reading) > _variance(search):
        raise InputError(
            "The table has no intercept, and "
            f"{_NO_REFIT.lower()}{'' if is_guess else '. As it stands it predicts worse than the mean'}. "
            f"{_NO_INTERCEPT}{'; if the model had none, state its link' * is_guess}."
        )


def refuse_lost_reference(evidence: Evidence) -> None:
    """A fit without an intercept has a row for every level of its first factor."""
    for factor in () if evidence.table.intercept else evidence.terms.dummies():
        levels = evidence.levels[factor.column]
        lacking = factor.strangers(levels)
        if not factor.unnamed_reference and len(lacking) == len(levels) - len(factor.levels) == 1:
            raise InputError(
                f"The table has no intercept, and no coefficient for {levels[lacking[0]]!r} in column "
                f"{factor.column!r}. {_NO_INTERCEPT}."
            )


def _refuse_better_scale(search: Search, reading: Reading, stated: Stated) -> None:
    screen, variance = search.screen, _variance(search)
    if screen.error(reading) <= variance:
        return
    scale = attrgetter("link", "is_ratio", "is_of_first_outcome")
    rivals = [rival for rival in search.readings(stated) if scale(rival) != scale(reading)]
    if (
        not (stated.link or stated.family) and reading.link == "identity"
    ):  # as if shifted, where there are zeros
        rivals.append(replace(reading, link="log"))
    if not stated.settles_offset:
        rivals += [new for rival in rivals if rival.link == "log" for new in screen.with_offsets(rival)[:1]]
    rivals = [rival for rival in rivals if rival.link == reading.link or not stated.settles_scale]
    errors = {rival: error for rival in rivals if (error := screen.error(rival)) < variance}
    if reading.link == "identity" and screen.error(reading) <= _MISCALIBRATED * variance:
        # Any positive estimates can be read as ratios, so those must win half of what recalibrating would.
        target = search.evidence.target[SAMPLE]
        gain = (Sample(target).pearson(screen.sums(reading), target) or 0) ** 2 / 2
        errors = {
            r: error for r, error in errors.items() if not (r.is_ratio and error > variance * (1 - gain))
        }
    if not errors:
        return
    best = next(rival for rival, error in errors.items() if error <= 1.1 * min(errors.values()))
    if best.is_ratio and not reading.is_ratio:
        advice = "They look like odds or rate ratios. If they are, head their column 'ratio'"
        advice += "; if not, state the link or the response under [model]" * (not stated.settles_scale)
    elif best.is_of_first_outcome:
        advice = "They seem to be those of the first outcome. If they are, name it with the key 'class'"
    else:
        offset = f' and offset = "{infix(best.offset)}"' if best.offset else ""
        advice = (
            f'They do better with link = "{best.link}"{offset}, but that is a guess. State under [model] the '
            "link or the response that was fitted"
        )
    raise InputError(
        f"{_NO_REFIT}, and under the {reading.link} link they predict worse than the mean. {advice}."
    )


def _refuse_unknown_scale(search: Search, reading: Reading) -> None:
    """Sums that rank the rows well but miss their values need a rescaling, whether or not it has a name."""
    error, variance = search.screen.error(reading), _variance(search)
    if error <= variance:
        return
    known = np.isfinite(sums := search.screen.sums(reading))
    sums, target = sums[known], search.evidence.target[SAMPLE][known]
    correlation = abs(Sample(target).spearman(sums, target) or 0)
    if correlation**2 * (len(sums) - 2) <= _TRACKS**2 * (1 - correlation**2):
        return
    with np.errstate(all="ignore"):
        moments = np.cov(reading.prediction(sums), target)[0]
    # A log of a skewed target is little worse than the mean, but varies far too little.
    is_compressed = abs(moments[1]) > _STRETCHED * moments[0] and not is_binary(target)
    if is_compressed or error > variance * (_MISCALIBRATED if correlation > _CLOSELY else _POOR):
        raise InputError(
            f"{_NO_REFIT}, and under the {reading.link} link they predict worse than the mean, although "
            "they track the target. They seem to be on another scale. State under [model] the response that "
            'was fitted, such as response = "log(y + 0.5)" with the target for y, or the link. If the model '
            f'is meant as it stands, state link = "{reading.link}".'
        )


def _refuse_better_offset(search: Search, reading: Reading) -> None:
    screen, target = search.screen, search.evidence.target[SAMPLE]
    with np.errstate(all="ignore"):
        prediction = reading.prediction(screen.sums(reading))
        levelled = np.mean((target - prediction * target.mean() / prediction.mean()) ** 2)
    for rival in screen.with_offsets(reading)[:1]:
        error = screen.error(rival)
        is_far_better = error < 0.7 * min(levelled, screen.error(reading), _variance(search))
        removes_bias = screen.bias(rival) < 2 and screen.bias(reading) > 4
        if rival.offset and (is_far_better or (error < levelled and removes_bias)):
            raise InputError(
                f'{_NO_REFIT}, but they predict better with offset = "{infix(rival.offset)}". State that '
                'under [model], or offset = "0" if the model has none.'
            )
