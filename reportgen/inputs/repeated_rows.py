"""Whether a test table holds rows that the model has not seen."""

import math

import numpy as np

from reportgen.errors import InputError
from reportgen.table import Columns, Integers, recode

_RARE = 0.05  # where more rows than this have a twin by chance, a twin is not worth a word


def check_unseen(training: Columns, test: Columns, source: str) -> tuple[str, ...]:
    """Refuse test rows that repeat training rows more often than those repeat each other; note a few."""
    ours, theirs = _row_codes(training, test)
    counts, test_counts = (np.bincount(codes, minlength=len(ours) + len(theirs)) for codes in (ours, theirs))
    repeats, chance = int(np.sum(counts[theirs] > 0)), float(np.mean(counts[ours] > 1))
    expected = chance * len(theirs)
    is_suspect = repeats > expected + 4 * math.sqrt(expected * (1 - chance)) + 2
    is_all = repeats == len(theirs) and (chance < 0.5 or np.array_equal(counts, test_counts))
    if is_suspect or is_all:
        raise InputError(
            f"data.test: {repeats:,} of the {len(theirs):,} rows of {source} repeat a training row, in the "
            "target and in every feature, so a score on them is no score on unseen rows. Take those rows "
            "out of one of the tables, or remove the key `test`."
        )
    if not repeats or chance > _RARE:
        return ()
    return (
        f"Of the {len(theirs):,} test rows, {repeats:,} {'equals' if repeats == 1 else 'equal'} a training "
        "row in the target and in every feature.",
    )


def _row_codes(first: Columns, second: Columns) -> list[Integers]:
    """For each table, a number per row, which two rows share only if all their values are the same."""
    codes: Integers = np.zeros(1, dtype=np.intp)
    for name in first:
        spellings: dict[str, int] = {}
        values = np.concatenate(
            [
                column.values
                if column.levels is None
                else recode(
                    column.values, [spellings.setdefault(str(v), len(spellings)) for v in column.levels]
                )
                for column in (first[name], second[name])
            ]
        )
        own = np.unique(values, return_inverse=True)[1]
        codes = np.unique(codes * (own.max() + 1) + own, return_inverse=True)[1]
    return np.split(codes, [len(next(iter(first.values())).values)])
