"""Each row's prediction from a model, or a plain mean, that never saw its fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.errors import InputError
from reportgen.models.levels import positions_among
from reportgen.models.protocol import Model
from reportgen.sample import LARGEST, Sample
from reportgen.stats.fold_fits import FoldFit
from reportgen.stats.jackknife import Folds
from reportgen.stats.refit import HeldOut
from reportgen.stats.varied_weights import VariedWeights
from reportgen.table import Floats, Integers, Table

_STAND_INS = {True: 256, False: 32}  # the most known levels for an unseen one, by whether curves are cheap
_PREDICTIONS = 2**21  # at a time


def baseline_means(values: Floats, sample: Sample, folds: Folds, codes: Integers | None = None) -> Floats:
    """The mean over the other folds: of the rows with the same code if there are any, else of all."""
    sums, weights = (sample.sums_by(folds.of_row, each, folds.count) for each in (values, None))
    found = ((sums.sum() - sums) / (weights.sum() - weights))[folds.of_row]
    if codes is not None:
        cells = np.unique(codes * folds.count + folds.of_row, return_inverse=True)[1]
        sums, weights = (
            sample.sums_by(codes, each)[codes] - sample.sums_by(cells, each)[cells] for each in (values, None)
        )
        np.divide(sums, weights, out=found, where=np.bincount(codes)[codes] > np.bincount(cells)[cells])
    return found


def from_fold_fits(
    varied: Callable[[Floats], VariedWeights],
    fits: Sequence[FoldFit],
    table: Table,
    sample: Sample,
    folds: Folds,
    tolerance: float,
) -> HeldOut:
    """An equation's, from its coefficients without each fold, which are good to a relative `tolerance`."""
    outputs, unseen_rows = np.empty((1, len(table))), 0
    for rows, fit in zip(folds.rows, fits, strict=True):
        # A weight that the fold loses still has its value from all rows. Varying it shows what leans on it.
        trials = [varied(fit.coefficients + change) for change in (0, fit.free) if change is not None]
        found, model = np.array([each.sums(rows) for each in trials]), trials[0].given.model
        for part, stand_ins, shares in _strangers(model, table, sample, rows) if len(trials) > 1 else ():
            unseen_rows += len(part)
            for sums, trial in zip(found, trials, strict=True):
                linear = replace(trial.model, link="identity", bounds=None)
                sums[part] = _averaged(linear, table.take(rows[part]), stand_ins, shares)[0]
        found[~np.isfinite(found)] = np.nan  # outside the domain of a term whose constants have moved
        is_determined = np.abs(found[-1] - found[0]) <= tolerance * np.nanmax(np.abs(found), initial=0)
        outputs[0, rows] = np.where(is_determined, model.finish(found[0]), np.nan)
    return HeldOut(outputs, unseen_rows)


def from_refits(model: Model, table: Table, sample: Sample, folds: Folds) -> HeldOut | None:
    """Any model's, by fitting it again without each fold. None if that fails for one."""
    outputs, unseen_rows = np.zeros((len(model.classes or [0]), len(table))), 0
    for fold, rows in enumerate(folds.rows):
        kept, is_familiar = folds.of_row != fold, np.ones(len(rows), dtype=bool)
        if model.classes and sample.outcomes and np.ptp(sample.outcomes.codes[kept]) == 0:
            only = positions_among(sample.outcomes, model.classes)[kept][0]
            outputs[:, rows] = np.arange(len(outputs))[:, None] == only  # all that a learner could say
            continue
        try:
            if (refitted := model.refit(table.take(kept), sample.take(kept))) is None:
                return None
            # A class that the other folds lack keeps a probability of 0.
            places = np.array([(model.classes or ()).index(c) for c in refitted.classes or ()] or [0])
            for part, stand_ins, shares in _strangers(model, table, sample, rows):
                is_familiar[part], unseen_rows = False, unseen_rows + len(part)
                found = _averaged(refitted, table.take(rows[part]), stand_ins, shares)
                outputs[np.ix_(places, rows[part])] = found
            if is_familiar.any():
                outputs[np.ix_(places, rows[is_familiar])] = refitted.outputs(table.take(rows[is_familiar]))
        except InputError:
            return None
    return HeldOut(outputs, unseen_rows)


def is_scorable(held_out: HeldOut) -> bool:
    """Not where a refit overflows, as it can far from its rows under a log link."""
    return not (np.abs(held_out.outputs) > LARGEST).any()


def _strangers(
    model: Model, table: Table, sample: Sample, rows: Integers
) -> Iterator[tuple[Integers, dict[str, Floats], Floats]]:
    """The positions among `rows` of those with levels that no other row has, by the features concerned.

    With each come the other rows' values of those features, and how common each is.
    """
    others = np.delete(np.arange(len(table)), rows)
    unseen, known_codes = {}, {}
    for name in model.features:
        values, levels = table[name].values, table[name].levels
        if levels is not None:
            codes = np.nan_to_num(values, nan=len(levels)).astype(np.intp)
        elif np.ptp(values[others]) == 0:  # a number that only this fold varies, such as a dummy
            codes = (values != values[others[0]]).astype(np.intp)
        else:
            continue
        is_known = np.bincount(codes[others], minlength=codes.max() + 1) > 0
        if (is_new := ~is_known[codes[rows]] & ~np.isnan(values[rows])).any():
            unseen[name], known_codes[name] = is_new, codes[others]
    is_left = np.any([np.zeros(len(rows), dtype=bool), *unseen.values()], axis=0)
    while is_left.any():
        first = int(is_left.argmax())
        is_alike = np.all([is_new == is_new[first] for is_new in unseen.values()], axis=0)
        is_left &= ~is_alike
        names = [name for name, is_new in unseen.items() if is_new[first]]
        examples, shares = _distinct(
            [known_codes[name] for name in names], sample.counts[others], _STAND_INS[model.is_exact]
        )
        yield np.flatnonzero(is_alike), {name: table[name].values[others[examples]] for name in names}, shares


def _distinct(columns: list[Integers], weights: Floats, most: int) -> tuple[Integers, Floats]:
    """A row for each combination of codes, and its share. Past `most`, those of that many shuffled rows."""
    codes = columns[0]
    for column in columns[1:]:
        codes = np.unique(codes * (column.max() + 1) + column, return_inverse=True)[1]
    if np.count_nonzero(np.bincount(codes)) > most:
        codes, weights = codes[:most], weights[:most]
    totals = np.bincount(codes, weights)
    examples = np.zeros(len(totals), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return examples[totals > 0], totals[totals > 0] / totals.sum()


def _averaged(model: Model, table: Table, stand_ins: dict[str, Floats], shares: Floats) -> Floats:
    """The mean output over the known levels, so that no choice of a reference level counts."""
    table = table.with_values({name: np.full(len(table), each[0]) for name, each in stand_ins.items()})
    size = max(1, min(_PREDICTIONS // len(shares), model.rows_per_batch([len(shares)], only_means=False)))
    parts = table.runs(size)
    return np.hstack([next(model.curves(part, [stand_ins])) @ shares for part in parts])
