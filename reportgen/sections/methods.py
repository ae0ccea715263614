"""How the numbers were made, and from what."""

from dataclasses import dataclass
from typing import Any

from reportgen import __version__
from reportgen.context import Context
from reportgen.present.wording import Wording
from reportgen.stats.jackknife import MOST_LABELS
from reportgen.stats.refit import CovarianceUse, Obstacle
from reportgen.values import Input

NEEDS_NO_MODEL = True


@dataclass(frozen=True)
class Uncertainty:
    column: str | None  # the identity whose labels are left out in turn; None for folds of rows
    folds: int
    no_refit: Obstacle | None
    clusters: tuple[tuple[str, int], ...] = ()  # each column whose labels are the units, with their number
    too_few_labels: tuple[str, ...] = ()  # cluster columns that cannot serve
    covariance: CovarianceUse | None = None  # how the fit's own is used
    constants: tuple[float, ...] = ()  # inside the terms, which are refitted with the weights
    compared_with_constants: tuple[str, ...] = ()  # the compared models that have such constants


@dataclass(frozen=True, kw_only=True)
class Result:
    inputs: tuple[Input, ...]
    uncertainty: Uncertainty


def compute(context: Context) -> Result:
    sizes = {name: len(labels.levels or ()) for name, labels in context.sample.clusters.items()}
    serving = {folds.column for folds in context.jackknives.clusters}
    uncertainty = Uncertainty(
        column=context.folds.column,
        folds=context.folds.count,
        no_refit=context.refits.obstacle,
        clusters=tuple((name, size) for name, size in sizes.items() if name in serving),
        too_few_labels=tuple(name for name, size in sizes.items() if name not in serving and size > 1),
        covariance=context.refits.covariance_use,
        constants=context.refits.constants,
        compared_with_constants=tuple(
            name for name, each in context.compared_refits.items() if each.constants
        ),
    )
    return Result(inputs=context.loaded.inputs, uncertainty=uncertainty)


def facts(result: Result, words: Wording) -> dict[str, Any]:
    labels = dict(result.uncertainty.clusters)
    results = words.results
    compared = {claim.subjects[0] for claim in results.claims if claim.n_labels and claim.interval}
    if result.uncertainty.covariance != "alone":
        compared |= {row.feature for row in results.features if row.categorical and row.swing_interval}
    return {
        # The only cluster column cannot be left out where its own labels are compared.
        "compared_units": next((name for name in labels if name in compared and len(labels) == 1), None),
        "version": __version__,
        "folds_are_labels": labels.get(result.uncertainty.column or "") == result.uncertainty.folds,
        "has_dealt_labels": max(labels.values(), default=0) > MOST_LABELS,
        "has_compound_terms": any(len(term.features) > 1 for term in words.results.terms),
        "hashed_inputs": [source for source in result.inputs if source.sha256 and source.role != "settings"],
        "is_in_memory": not all(source.sha256 for source in result.inputs),
    }
