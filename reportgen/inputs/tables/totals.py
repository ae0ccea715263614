"""Rows that are the sum or the mean of other rows, and would pass for observations.

An honest row can equal such a sum by chance, so each agreement is weighed by how unlikely it is: a mean to
six digits proves much, and 3 = 1 + 2 nothing. Evidence is the base-10 logarithm of those odds.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.tables.numbers import rounding
from reportgen.inputs.tables.readable import read_what_can_be
from reportgen.models.levels import fold
from reportgen.table import Column, Floats, Integers, Mask, Source, Table

_CLOSING_ROWS = 8  # room for a count, a sum, a mean, a median and so on
_OPENING_ROWS = 5_000  # a table with subtotals has one among these
_COLUMNS = 12
_TALL = 20_000  # from here on, reading more than the target would cost more than it shows
_PROOF = 4.5  # the evidence needed against a row that looks like any other
_PROOF_IF_ODD = 2.0  # against one that stands apart, or has a blank or a label of its own
_PROOF_IF_NAMED = 0.0  # against one that calls itself a total or a mean
_MISS = -2.0
_SUMMARY = re.compile(r"\b((sub)?totals?|sum|mean|average|avg|overall)\b", re.IGNORECASE)
_CERTAIN = re.compile(
    r"((grand )?totals?|sum|((mean|average|avg\.?) )?rank|wins|std\.? ?dev\.?|standard deviation):?"
)
_ADVICE = "Delete such rows or, if they are observations, set check_totals = false under [data]."


def refuse_totals(source: Source, target: str) -> None:
    """Raise an InputError that names the rows which sum up or average others, if there are any."""
    table = _read(source, target)
    labels = [column for column in table.columns.values() if column.levels is not None][:4]
    numbers = {name: c.values for name, c in table.columns.items() if c.levels is None and not c.is_date}
    if len(table) > 2 and numbers and (target in numbers or target not in table.columns):
        with np.errstate(all="ignore"):
            found = _TotalsSearch(numbers, target, labels, table.lines).summary_rows()
        if found.any():
            verb = "hold" if found.sum() > 1 else "holds"
            raise InputError(
                f"{table.locate(found)} {verb} the sum or mean of other rows, as a row of totals does. "
                f"{_ADVICE}"
            )
    for column in labels[:1] if len(table) else ():
        is_last = column.values == column.values[-1]
        if is_last.sum() == 1 and _CERTAIN.fullmatch(fold(text := str(_level(column, -1)))):
            raise InputError(
                f"{table.locate(is_last)} has {text!r} and looks like a row of totals. {_ADVICE}"
            )


def _read(source: Source, target: str) -> Table:
    """The target and the first columns."""
    rows = source.read({})
    names = [name for name in source.headers if fold(name) != fold(target)]
    has_target = len(names) < len(source.headers)
    n_others = _COLUMNS if len(rows) < _TALL or not has_target else 0
    return read_what_can_be(source, [target] * has_target + names[:n_others])


def _level(column: Column, row: int) -> object:
    return (column.levels or ())[int(column.values[row])]


@dataclass(frozen=True)
class _Blocks:
    """Rows that may sum up the rows from `starts` to before `ends`. Those of one `family` stand together."""

    rows: Integers
    starts: Integers
    ends: Integers
    family: Integers
    n_tried: int  # each further guess is another chance of a coincidence


class _RunningSums:
    """A column's running sums."""

    def __init__(self, values: Floats, *, is_outcome: bool) -> None:
        self._values, self._sorted = values, np.sort(values[~np.isnan(values)])
        head = values[:_OPENING_ROWS][~np.isnan(values[:_OPENING_ROWS])]
        self._roundings = np.sort(rounding(head))
        largest = np.sort(np.abs(self._sorted))[-3:]
        self._centre, self._scale, self._outsize = np.median(head), largest[-1], 2.5 * largest[0]
        # The rows may have been rounded after they were summed, unless they are small counts.
        usual = np.median(self._roundings)
        self._slack = 0 if usual == 0.5 and abs(self._centre) < 20 else 2 * usual
        scaled = np.nan_to_num((values - self._centre) / self._scale)
        parts = ~np.isnan(values), np.nan_to_num(values), scaled, scaled**2
        self._running = [np.append(0, np.cumsum(part)) for part in parts]
        # A design's centre point is the mean of its few levels.
        self._means_count = is_outcome or len(np.unique(head)) > min(7, len(head) - 2)

    def evidence(self, rows: Integers, starts: Integers, ends: Integers) -> Floats:
        """For each row: positive or 0 if it agrees with its block, -inf if not, and NaN if it is empty."""
        n, total, first, second = (run[ends] - run[starts] for run in self._running)
        value = self._values[rows]
        spread = self._scale * np.sqrt(np.maximum(second / n - (first / n) ** 2, 0))
        own = rounding(value) + 1e-9 * np.abs(value)
        smaller = np.searchsorted(self._sorted, np.abs(value)) - np.searchsorted(self._sorted, -np.abs(value))
        as_large = np.maximum(len(self._sorted) - smaller, 1) / len(self._sorted)
        # A sum stands out by its size, and a mean by having more digits than the rest.
        as_large[np.abs(value) > self._outsize] /= 10
        as_fine = np.maximum(np.searchsorted(self._roundings, own, "right"), 1) / len(self._roundings)
        best = np.full(len(value), -np.inf)
        for slack in (0, self._slack * np.sqrt(n)):
            for expected, within, span in (
                (total, own + slack, np.maximum(np.abs(value) / as_large, spread)),
                (total / n, own + slack / n, 2 * spread * self._means_count / as_fine),
            ):
                near = np.searchsorted(self._sorted, [value - within, np.nextafter(value + within, np.inf)])
                chance = np.maximum(2 * within / span, (near[1] - near[0] - 1) / len(self._sorted))
                odds = np.clip(-np.log10(2 * chance), 0, 9)
                best = np.where((np.abs(value - expected) <= within) & (n > 1), np.fmax(best, odds), best)
        return np.where(np.isnan(value), np.nan, best)


class _TotalsSearch:
    def __init__(
        self, numbers: dict[str, Floats], target: str, labels: list[Column], lines: Integers
    ) -> None:
        self._n_rows, self._has_target = len(lines), target in numbers
        # Columns in one order, such as a length in two units, agree or fail together and count once.
        distinct: dict[bytes, _RunningSums] = {}
        for name, values in numbers.items():
            ranks = np.unique(values[:_OPENING_ROWS], return_inverse=True)[1].tobytes()
            if ranks not in distinct and not np.isnan(values[:_OPENING_ROWS]).all():
                distinct[ranks] = _RunningSums(values, is_outcome=name == target or not self._has_target)
        self._columns = list(distinct.values())
        self._groupings = [np.nan_to_num(column.values, nan=-1).astype(np.intp) + 1 for column in labels]
        self._proof = np.full(len(lines), _PROOF)
        follows_gap = np.diff(lines, prepend=lines[0]) > 1
        if follows_gap.mean() < 0.4:
            self._proof[follows_gap] = _PROOF_IF_ODD
        for codes in self._groupings:
            counts = np.bincount(codes)
            is_odd = (counts[codes] == 1) & (np.mean(counts[codes] == 1) < 0.34)
            self._proof[is_odd | ((codes == 0) & (counts[0] < 0.34 * len(codes)))] = _PROOF_IF_ODD
        for column, codes in zip(labels, self._groupings, strict=True):
            is_named = np.array(
                [False, *(bool(_SUMMARY.search(str(level))) for level in column.levels or ())]
            )
            is_alone = np.bincount(codes)[codes] == 1  # else it may be a method, such as mean imputation
            self._proof[is_named[codes]] = np.where(is_alone, _PROOF_IF_NAMED, _PROOF_IF_ODD)[is_named[codes]]
        self._groupings.append(np.cumsum(follows_gap))

    def summary_rows(self) -> Mask:
        found = np.zeros(self._n_rows, dtype=bool)
        if not self._columns:
            return found
        guesses = list(self._guesses())
        of_all = self._evidence(*np.hstack([(each.rows, each.starts, each.ends) for each in guesses]))
        of_each = np.split(of_all, np.cumsum([len(each.rows) for each in guesses[:-1]]))
        for blocks, evidence in zip(guesses, of_each, strict=True):
            proof = self._proof[blocks.rows] + np.log10(blocks.n_tried)
            together = np.bincount(blocks.family, evidence)[blocks.family]
            agrees = evidence > 0
            is_usual = np.bincount(blocks.family, agrees) > 0.7 * np.bincount(blocks.family)
            is_proved = (evidence > proof + np.log10(len(evidence) or 1) * (blocks.n_tried > 1)) | (
                is_usual[blocks.family] & (together > proof)
            )
            found[blocks.rows[agrees & is_proved]] = True
        return found

    def _evidence(self, rows: Integers, starts: Integers, ends: Integers) -> Floats:
        is_odd, evidence = self._proof[rows] < _PROOF, np.full(len(rows), _MISS)
        at = np.arange(len(rows))
        if self._has_target:  # it must agree, which leaves few rows for the other columns
            own = self._columns[0].evidence(rows, starts, ends)
            at = at[(own > 0) | ((own == 0) & is_odd)]
        each = np.array([column.evidence(rows[at], starts[at], ends[at]) for column in self._columns])
        hits, misses = np.sum(each >= 0, axis=0), np.sum(each < 0, axis=0)
        # A row that looks like the others must agree in most columns: one of them may hold an imputed mean.
        counts = (hits > misses) | (is_odd[at] & self._has_target)
        evidence[at] = np.where(counts, np.sum(each, axis=0, where=each >= 0) + _MISS / 2 * misses, _MISS)
        return evidence

    def _guesses(self) -> Iterator[_Blocks]:
        n = self._n_rows
        # The closing rows, each against the rows above it or above an earlier one; and the first row.
        closing = range(max(2, n - _CLOSING_ROWS), n)
        rows, ends = np.array([(row, end) for row in closing for end in closing if end <= row]).T
        for chosen, n_tried in ((ends == rows) & (rows == n - 1), 1), (ends < n - 1, 4):
            yield _Blocks(rows[chosen], 0 * rows[chosen], ends[chosen], np.arange(chosen.sum()), n_tried)
        yield _Blocks(np.array([0]), np.array([1]), np.array([n]), np.array([0]), 2)
        rows = np.arange(min(n, _OPENING_ROWS))
        yield _Blocks(rows, 0 * rows, rows, rows, len(rows))
        for codes in self._groupings:
            yield from _subtotals(codes[:_OPENING_ROWS])


def _subtotals(codes: Integers) -> Iterator[_Blocks]:
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    ends = np.append(starts[1:], len(codes))
    is_run = ends - starts > 1
    # The last row of each run of a label; the row after it; the row after that.
    for step, stop in ((-1, -1), (0, 0), (1, 0)):
        chosen = is_run & (ends + step < len(codes))
        rows = ends[chosen] + step
        yield _Blocks(rows, starts[chosen], ends[chosen] + stop, 0 * rows, 4)
    # Each row with a label, against those since the label last stood.
    rows = np.argsort(codes, kind="stable")
    since = np.where(np.diff(codes[rows], prepend=-1) == 0, np.roll(rows, 1) + 1, 0)
    yield _Blocks(rows, since, rows, codes[rows], 1 + len(np.unique(codes)))
