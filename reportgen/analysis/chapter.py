"""Run every analysis on a subject."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.analysis import comparison, ladder
from reportgen.analysis.claims import Evidence, weigh
from reportgen.analysis.dependence import Explorer
from reportgen.analysis.effects import blocks_of, term_effects
from reportgen.analysis.example import median_example
from reportgen.analysis.execution import Execution
from reportgen.analysis.features import NOTABLE_SWING, feature_effect
from reportgen.analysis.groups import groups_from_identities
from reportgen.analysis.identity import identity_of
from reportgen.analysis.jackknife import Estimate, Folds, deal_folds, lead_of
from reportgen.analysis.parts import Decomposition, decompose_equation, decompose_prediction
from reportgen.analysis.refit import Refits, held_out_sums, refit
from reportgen.analysis.scores import agreement_marks, score
from reportgen.analysis.shares import group_shares
from reportgen.analysis.stats import ranks, swing_span
from reportgen.analysis.swings import Swing, equation_swing
from reportgen.models.equation import Equation
from reportgen.results import (
    FORMAT_VERSION,
    Analysis,
    DataSummary,
    FeatureEffect,
    Marks,
    ModelSummary,
    Results,
    Uncertainty,
)
from reportgen.subject import Subject
from reportgen.table import Floats

DEFAULT_PLOTS = 6


def analyse(subject: Subject, execution: Execution) -> Analysis:
    folds = deal_folds(subject.identities, len(subject.target))
    subject = comparison.with_weights(subject, folds)
    study, target, main = subject.study, subject.target, subject.main
    model, table = main.model, main.table
    groups, groups_from = _groups(subject)
    explorer = Explorer(
        model, table, output=main.output, grid_points=study.dependence.grid_points, execution=execution
    )

    if isinstance(model, Equation):
        whole = decompose_equation(model, table, groups)
        outputs = model.outputs(table)
        refits, no_refit = _refit(model, whole, target, folds)
        swings = {feature: equation_swing(model, table, feature, refits) for feature in model.features}
    else:
        outputs = model.outputs(table)
        whole = decompose_prediction(outputs[main.output], explorer.main_effects(), model.features, groups)
        refits, no_refit = Refits(), "estimator"
        swings = {feature: _estimator_swing(explorer, subject, feature) for feature in model.features}
    prediction = subject.clipped(outputs[main.output])
    sums = whole.intercept + whole.total(range(len(whole.parts)))
    link = model.link if isinstance(model, Equation) else "identity"

    terms, effects = term_effects(whole, refits)
    blocks, block_lead = blocks_of(whole, refits, terms, effects)
    shares, share_estimates = group_shares(whole, refits, groups)

    # Swings under a link are not in the target's units, so the linear predictor's spread is their yardstick.
    margin = NOTABLE_SWING * float((target if link == "identity" else sums).std())
    target_ranks = ranks(target)
    features = sorted(
        (
            feature_effect(name, table[name], whole, swing, target_ranks, margin)
            for name, swing in swings.items()
        ),
        key=lambda feature: (-abs(feature.swing or 0), feature.feature),
    )

    measured = {name: identity_of(name, labels, target, folds) for name, labels in subject.identities.items()}
    identities = tuple(comparison.with_ceilings(row, subject, groups) for row, _ in measured.values())
    identity_estimates = {name: estimate for name, (_, estimate) in measured.items() if estimate}

    name = "equation" if isinstance(model, Equation) else "model"
    fit = list(comparison.scores_of(name, main, outputs, subject, identities))
    if refits.without_each:
        held_out = subject.clipped(held_out_sums(whole.values, refits, folds))
        fit.append(score("held out", "held out", target, held_out))
    for name, other in subject.compared.items():
        fit += comparison.scores_of(name, other, other.model.outputs(other.table), subject, identities)
    grid = grid_marks = None
    if len(identities) >= 2:
        (first_name, first), (second_name, second) = list(subject.identities.items())[:2]
        additive = subject.clipped(ladder.additive_reference(target, first, second))
        fit.append(score("additive reference", "additive", target, additive))
        grid = ladder.label_grid((first_name, second_name), first, second, target, subject.clipped)
        grid_marks = ladder.grid_marks(first, second, target)

    single, paired, unused = _plotted(subject, features)
    curves = {feature: explorer.one_way(feature) for feature in single}
    evidence = Evidence(swings, margin, identity_estimates, share_estimates, tuple(s.group for s in shares))
    leads = {
        "blocks": block_lead,
        "shares": lead_of([share_estimates[s.group] for s in shares if s.n_terms and s.share is not None]),
        "identities": lead_of(list(identity_estimates.values())),
        "features": lead_of([abs(swing.estimate) for swing in swings.values() if swing.estimate]),
    }
    results = Results(
        format_version=FORMAT_VERSION,
        inputs=subject.inputs,
        data=_summarise_data(subject),
        model=ModelSummary(
            method=getattr(model, "method", "equation"),
            estimator=main.estimator,
            intercept=float(whole.intercept),
            clip=subject.clip,
            clipped_rows=_count_clipped(subject, sums),
            link=link,
            class_label=subject.class_label,
            fitted_here=main.needs_weights,
            curve_rows=explorer.rows,
            groups_from=groups_from,
            front=main.front,
        ),
        uncertainty=Uncertainty(folds.column, folds.count, no_refit),
        fit=tuple(fit),
        terms=terms,
        blocks=blocks,
        shares=shares,
        identities=identities,
        label_grid=grid,
        features=tuple(features),
        leads={ranking: lead for ranking, lead in leads.items() if lead},
        dependence=tuple(dependence for dependence, _ in curves.values()),
        pairs=tuple(explorer.two_way(*pair) for pair in paired),
        example=median_example(whole, target, prediction, subject.identities) if terms else None,
        claims=tuple(weigh(claim, subject, folds, evidence) for claim in study.claims),
        unused_features=unused,
    )
    actual, predicted = agreement_marks(target, prediction, subject.class_label is not None)
    return Analysis(
        results, Marks(actual, predicted, {f: marks for f, (_, marks) in curves.items()}, grid_marks)
    )


def _groups(subject: Subject) -> tuple[Mapping[str, tuple[str, ...]], Any]:
    if subject.study.groups:
        return subject.study.groups, "study"
    if subject.identities:
        return groups_from_identities(subject.main.table, subject.identities), "identities"
    return {feature: (feature,) for feature in subject.main.model.features}, "features"


def _refit(equation: Equation, whole: Decomposition, target: Floats, folds: Folds) -> tuple[Refits, Any]:
    if not equation.terms:
        return Refits(), "no terms"
    if equation.link != "identity":
        return Refits(), "link"
    refits = refit(whole.values, target, folds)
    return refits, refits.obstacle


def _estimator_swing(explorer: Explorer, subject: Subject, feature: str) -> Swing:
    column = subject.main.table[feature]
    if np.isnan(column.values).all():
        return Swing(None)
    size, extremes = explorer.swing(feature)
    return Swing(Estimate(size), swing_span(column.values) if column.levels is None else None, extremes)


def _plotted(
    subject: Subject, features: list[FeatureEffect]
) -> tuple[list[str], list[tuple[str, str]], tuple[str, ...]]:
    """The features and pairs to plot, and those asked for that the model does not use."""
    chosen, used = subject.study.dependence.features, set(subject.main.model.features)
    if chosen is None:
        return [feature.feature for feature in features if feature.swing != 0][:DEFAULT_PLOTS], [], ()
    entries = [(entry,) if isinstance(entry, str) else tuple(entry) for entry in chosen]
    unused = tuple(dict.fromkeys(name for entry in entries for name in entry if name not in used))
    usable = dict.fromkeys(entry for entry in entries if used.issuperset(entry))
    return [e[0] for e in usable if len(e) == 1], [(e[0], e[1]) for e in usable if len(e) == 2], unused


def _count_clipped(subject: Subject, sums: Floats) -> int:
    model = subject.main.model
    unclipped = replace(model, bounds=None).finish(sums) if isinstance(model, Equation) else sums
    return int(np.sum(subject.clipped(unclipped) != unclipped))


def _summarise_data(subject: Subject) -> DataSummary:
    target = subject.target
    return DataSummary(
        target=subject.study.data.target,
        rows_read=len(target) + sum(gap.rows for gap in subject.left_out),
        rows_used=len(target),
        left_out=subject.left_out,
        test_rows_left_out=subject.test_rows_left_out,
        mean=float(target.mean()),
        sd=float(target.std()) if np.ptp(target) else 0.0,
        lowest=float(target.min()),
        highest=float(target.max()),
    )
