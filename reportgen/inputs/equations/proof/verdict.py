"""From a coefficient table and the supplied rows to the model as it was fitted, or a stop."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.errors import InputError, listed
from reportgen.inputs.derived import with_columns
from reportgen.inputs.equations.binding import stated_orders
from reportgen.inputs.equations.coefficients import CoefficientTable, digits
from reportgen.inputs.equations.formulas import Formula
from reportgen.inputs.equations.keys import response_text, with_keys
from reportgen.inputs.equations.proof import precision
from reportgen.inputs.equations.proof.evidence import Evidence, Target, as_outcomes, regression_target
from reportgen.inputs.equations.proof.readings import Reading, Stated
from reportgen.inputs.equations.proof.screening import SAMPLE, Screen
from reportgen.inputs.equations.proof.search import SAME_DISTANCE, Match, Search
from reportgen.inputs.equations.proof.trials import Trials, find_trials
from reportgen.inputs.equations.proof.unproved import assumed_reading, refuse_lost_reference
from reportgen.inputs.equations.table_terms import Schemes, refuse_blanks
from reportgen.models.equation.least_squares import redundant_terms
from reportgen.models.equation.model import EquationModel
from reportgen.models.fitting import Fitting
from reportgen.models.levels import level_key, match_level
from reportgen.models.links import PROBABILITY_LINKS, is_formula
from reportgen.sample import is_binary
from reportgen.study.models import ComparedModel, ModelSource
from reportgen.table import Floats, Source

_ALIKE = 0.01  # predictions that differ by less, in standard deviations of the target
_CODINGS = {"helmert": "Helmert", "difference": "successive-difference"}


@dataclass(frozen=True)
class Conclusion:
    equation: EquationModel
    outcome: str | None = None
    keys: Mapping[str, Any] = field(default_factory=dict)
    trials: Trials | None = None


def prove(
    table: CoefficientTable,
    formula: Formula,
    source: Source,
    settings: ModelSource,
    target: Target,
    weights: str | None,
    class_label: Any = None,
) -> Conclusion:
    """`class_label` is the outcome that the study explains, if it names one."""
    stated = _stated(settings, source, target.name, weights)
    found = _by_refit(table, formula, source, settings, target, stated)
    if isinstance(found, Search) and (coded := as_outcomes(target, source)):
        again = _by_refit(table, formula, source, settings, coded, stated)
        is_probability = stated.family == "binomial" or stated.link in PROBABILITY_LINKS or table.is_ratio
        if is_probability or isinstance(again, Conclusion):
            found, target = again, coded
    if isinstance(found, Conclusion):
        return found
    if not (trials := find_trials(found.evidence, target.name)):
        return _unproved(found, stated, target, class_label)
    if isinstance(settings, ComparedModel) or weights not in (None, trials.counts):
        raise InputError(
            "The table is that of a binomial model of successes out of trials. Make their proportion the "
            "target, with the trials as data.weights."
        )
    source = with_columns(source, trials.recipes)
    target = regression_target(source, trials.proportions) or target
    verdict = prove(table, formula, source, settings, target, trials.counts)
    fitting = verdict.equation.fitting
    note = f"It is a model of successes out of trials, so the target is {trials.proportions}."
    fitting = fitting.with_notes(note)
    return replace(verdict, equation=replace(verdict.equation, fitting=fitting), trials=trials)


def _by_refit(
    table: CoefficientTable,
    formula: Formula,
    source: Source,
    settings: ModelSource,
    target: Target,
    stated: Stated,
) -> Conclusion | Search:
    """If no reading gives the estimates back, the search on all rows."""

    def gather(formula: Formula, within: Any = None) -> Evidence:
        return Evidence(table, formula, source, settings.variables, target, within)

    whole = gather(formula)
    refuse_lost_reference(whole)
    orders = stated_orders(settings.levels, whole.levels, source)
    first = Search(whole, orders)
    _refuse_needed_blanks(first)
    for search in _searches(first, gather, orders):
        matches = search.run(stated)
        if not matches and stated.weights and isinstance(settings, ComparedModel):  # the main model's
            matches = search.run(replace(stated, weights=None))
        if matches and (matches[0].is_exact or search is first):
            return _proved(search, _only(matches, search, target.name), target, whole)
        if stated != Stated() or orders:
            free = Search(search.evidence, {}) if orders else search
            if (matches := free.run(Stated())) and matches[0].is_exact:
                raise _contradiction(matches[0], settings, stated, orders, target.name)
    return first


def _stated(settings: ModelSource, source: Source, target: str, weights: str | None) -> Stated:
    keyed = with_keys(EquationModel(0, (), ()), settings, source, target)
    link = keyed.link if settings.link or settings.response else None
    link = None if link == "identity" and not settings.link else link
    return Stated(
        settings.family,
        link,
        keyed.fitting.transforms_response,
        keyed.offset,
        bool(settings.offset),
        weights,
        settles_scale=bool(settings.link or settings.response),
    )


def _searches(
    first: Search, gather: Callable[..., Evidence], orders: Mapping[str, tuple[str, ...]]
) -> Iterator[Search]:
    """R builds a basis before it drops incomplete rows, unless the user dropped them first."""
    yield first
    whole = first.evidence
    formula, complete = whole.terms.formula, whole.complete_rows()
    masks = [whole.usable] * bool(formula.rebuilt and not whole.usable.all())
    masks += [complete] * bool(len(whole.table.terms) < complete.sum() < whole.usable.sum())
    for mask in masks:
        try:
            search = Search(gather(formula.on_rows(mask), mask), orders)
        except InputError:  # a level or a knot that those rows lack
            continue
        yield search


def _refuse_needed_blanks(search: Search) -> None:
    """An empty cell passes for R's NA only where the other terms do determine its term."""
    evidence = search.evidence
    for row in (row for row in evidence.table.aliased if row.is_blank):
        values = np.c_[
            search.design.values,
            evidence.values_of(evidence.terms.expression(row.name, search.design.schemes)),
        ]
        if values.shape[1] - 1 not in redundant_terms(values, bool(evidence.table.intercept)):
            refuse_blanks([row])


def _only(matches: list[Match], search: Search, target: str) -> Match:
    """The best, unless another that is as good predicts differently."""
    best, evidence = matches[0], search.evidence

    def predict(match: Match) -> Floats:
        return match.reading.prediction(Screen(evidence, match.refit.design).sums(match.reading))

    for other in matches[1:]:
        is_as_good = bool(other.covariance) == bool(best.covariance) and other.distance <= max(
            SAME_DISTANCE, 3 * best.distance
        )
        if is_as_good and np.nanmax(np.abs(predict(other) - predict(best))) > _ALIKE * np.std(
            evidence.target
        ):
            first, second = best.reading, other.reading
            differences = {"offset": first.offset != second.offset, "link": first.link != second.link}
            key = next((key for key, differs in differences.items() if differs), None)
            settle = f"State the key {key!r} under [model], or save" if key else "Save"
            raise InputError(
                f"To the digits that it prints, the table fits both {first.describe(target)} and "
                f"{second.describe(target)}, which predict differently. {settle} it with all its digits."
            )
    return best


def _contradiction(
    match: Match, settings: ModelSource, stated: Stated, orders: Mapping[str, tuple[str, ...]], target: str
) -> InputError:
    found = match.reading
    faults = {
        "link": settings.link not in (None, found.link),
        "family": settings.family not in (None, found.family),
        "response": bool(settings.response) and not (found.transforms_response and found.link == stated.link),
        "offset": stated.settles_offset and stated.offset != found.offset,
    }
    said = [f'{key} = "{getattr(settings, key)}"' for key, is_wrong in faults.items() if is_wrong]
    said += [f'data.weights = "{stated.weights}"'] * (stated.weights not in (None, found.weights))
    schemes = match.refit.design.schemes
    said += [
        f"the levels of {name} as {', '.join(order)}"
        for name, order in orders.items()
        if name in schemes and schemes[name].levels != order
    ]
    unweighted = ", without row weights" * bool(stated.weights and not found.weights)
    model = found.describe(target, is_mixed=bool(match.refit.variances))
    return InputError(
        f"The study gives {listed(said or ['other keys'])}, but on these rows the table's estimates are "
        f"those of {model}{unweighted}. {' '.join([*_coding_notes(match), 'Correct'])} or "
        "remove the key."
    )


def _coding_notes(match: Match) -> list[str]:
    return [
        f"The levels of {name} have {_CODINGS.get(scheme.coding, scheme.coding)} coding, in the order "
        f"{', '.join(scheme.levels)}."
        for name, scheme in match.refit.design.schemes.items()
    ]


def _proved(search: Search, match: Match, target: Target, whole: Evidence) -> Conclusion:
    evidence, refit, reading = search.evidence, match.refit, match.reading
    table, variances = evidence.table, refit.variances
    _refuse_lost_digits(evidence, reading, refit.design.values, refit.coefficients)
    errors = precision.standard_errors(table, is_ratio=reading.is_ratio, near=refit.covariance.errors)
    covariance, is_on_all_rows = match.covariance, len(evidence.rows) == len(whole.rows)
    model = reading.describe(target.name, is_mixed=bool(variances))
    rows = (
        "these rows"
        if is_on_all_rows
        else f"the {len(evidence.rows):,} rows that are complete in every column"
    )
    estimates = f"the table's {'exponentiated ' * reading.is_ratio}estimates"
    result = f"gives {estimates} back" if match.is_exact else f"comes close to {estimates}"
    notes = [f"A{model[1:]}, refitted to {rows}, {result}.", *_coding_notes(match)]
    if rebuilt := evidence.terms.formula.rebuilt:
        notes.append(f"The columns of {listed(rebuilt)} were rebuilt from the rows.")
    if np.isnan(errors).all() and covariance:
        errors = covariance.errors
        notes.append("The table has no standard errors, so they are those of the refit.")
    elif covariance and covariance.kind:
        notes.append(f"Its standard errors are {covariance.kind}.")
    elif not (covariance or variances):
        notes.append("Its standard errors differ from the refit's, so intervals allow for both.")
    outcome = None
    if is_binary(evidence.target) and (target.outcomes or reading.is_of_first_outcome):
        outcome = (target.outcomes or ("0", "1"))[not reading.is_of_first_outcome]
        notes += [f"The outcome that it models is “{outcome}”."] * reading.is_of_first_outcome
        if _counts_events(reading, evidence.source, target.name):
            outcome = None
    freedom = precision.degrees_of_freedom(table, (covariance or refit.covariance).freedom)
    is_usable = covariance is not None and np.isfinite(covariance.matrix).all()
    fitting = replace(
        _fitting(table, reading, errors, freedom, notes),
        alpha=refit.glm.alpha if refit.glm else None,
        covariance=covariance.matrix if covariance and is_usable else None,
        clusters=variances.clusters if variances else covariance.clusters if covariance else (),
        variances=variances.components(evidence) if variances else (),
        random_variance=variances.per_row(evidence, refit.design.schemes, reading.weights)
        if variances
        else None,
        is_proved=is_on_all_rows,
    )
    keys = reading.keys(target.name) | ({"class": outcome} if reading.is_of_first_outcome else {})
    if orders := {name: list(s.levels) for name, s in refit.design.schemes.items() if not s.is_order_known}:
        keys["levels"] = orders
    return Conclusion(_equation(evidence, refit.design.schemes, reading, fitting), outcome, keys)


def _counts_events(reading: Reading, source: Source, target: str) -> bool:
    """Over a follow-up time, TRUE is a count of 1, and its expected value is no probability."""
    is_rate = reading.family == "poisson" and reading.offset is not None and not reading.is_of_first_outcome
    column = source.read({target: "auto"})[target]
    return is_rate and tuple(column.level_numbers or map(level_key, column.levels or ())) == (0, 1)


def _unproved(search: Search, stated: Stated, target: Target, class_label: Any) -> Conclusion:
    evidence, variances = search.evidence, search.variances
    outcomes = target.outcomes or ("0", "1")
    is_first = is_binary(evidence.target) and match_level(class_label, outcomes) == 0
    table, reading = evidence.table, assumed_reading(search, stated, names_first_outcome=is_first)
    _refuse_lost_digits(evidence, reading, search.design.values, None)
    is_family_known = (
        stated.family or reading.family != "gaussian" or variances or reading.transforms_response
    )
    scale = "as it stands" if reading.link == "identity" else f"on the {reading.link} scale"
    if is_formula(reading.link):
        scale = f"as a model of {response_text(reading.link, target.name)}"
    scale += ", as the study states" if stated.link else ", which is assumed" * (reading.link != "identity")
    notes = [
        "The coefficient table could not be checked on these rows: no refit gives its estimates back. Other "
        f"rows, another response or another method of fitting would explain that. It is read {scale}."
    ]
    notes += ["Its estimates are exponentiated, so the weights are their logarithms."] * reading.is_ratio
    errors = precision.standard_errors(table, is_ratio=reading.is_ratio)
    freedom = precision.degrees_of_freedom(table, math.inf) if np.isfinite(errors).any() else math.inf
    fitting = replace(
        _fitting(table, reading, errors, freedom, notes),
        family=reading.family if is_family_known else None,
        clusters=variances.clusters if variances else (),
        variances=variances.components(evidence) if variances else (),
        random_variance=variances.per_row(evidence, search.design.schemes, reading.weights)
        if variances
        else None,
    )
    outcome = outcomes[0] if reading.is_of_first_outcome else None
    return Conclusion(_equation(evidence, search.design.schemes, reading, fitting), outcome)


def _fitting(
    table: CoefficientTable, reading: Reading, errors: Floats, freedom: float, notes: list[str]
) -> Fitting:
    return Fitting(
        family=reading.family,
        transforms_response=reading.transforms_response,
        has_intercept=bool(table.intercept),
        weights=reading.weights,
        reported=precision.reported(table, errors, freedom, is_ratio=reading.is_ratio),
        degrees_of_freedom=freedom,
        notes=tuple(notes),
    )


def _equation(evidence: Evidence, schemes: Schemes, reading: Reading, fitting: Fitting) -> EquationModel:
    equation = evidence.equation(schemes, evidence.table.coefficients(is_ratio=reading.is_ratio))
    return replace(equation, link=reading.link, offset=reading.offset, fitting=fitting)


def _refuse_lost_digits(evidence: Evidence, reading: Reading, values: Floats, exact: Floats | None) -> None:
    """A weight of a term with large values can be rounded until the predictions are no longer the model's."""
    table, values = evidence.table, values[SAMPLE]
    printed = table.coefficients(is_ratio=reading.is_ratio)[1:]
    is_cut_by_a_program = digits(table.column("estimate"))[0] >= 8  # pandas' JSON keeps ten decimal places
    if not len(printed) or (exact is None and not is_cut_by_a_program):
        return
    lost = table.rounding(is_ratio=reading.is_ratio)[1:]
    if exact is not None:
        lost = np.clip(printed - exact[1:], -lost, lost)
    spread = np.std(values @ (printed if exact is None else exact[1:]))
    if np.sqrt(np.mean((values @ lost) ** 2)) > spread * (2e-3 if is_cut_by_a_program else 0.5) > 0:
        row = table.terms[int(np.argmax(np.abs(lost) * np.abs(values).mean(axis=0)))]
        raise InputError(
            f"{row.place}: the estimate of {row.name!r} is rounded to {row.estimate:g}, which spoils the "
            'predictions. Save it in full, with result.params.to_csv("model.csv") or in R with '
            'write.csv(broom::tidy(fit), "model.csv").'
        )
