"""Which columns of a table say what a row is about, such as a site, a subject or a dataset."""

import re
from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np

from reportgen.inputs.tables.readable import readable
from reportgen.models.levels import fold
from reportgen.stats.groups import constant_within
from reportgen.table import Column, Source, Table

_MOST = 3
_CONSIDERED = 30
_FEWEST_LEVELS = 5  # with fewer, it is a treatment or a trait
_EVEN, _FEWEST_CELLS = 0.75, 12  # the share of a grid's cells that hold as many rows
REPEATS = re.compile(r"(?i)(?:^|[\W_])(?:seed|fold|run|rep|repeat|replicate)(?:$|[\W_])")
_UNITS = "id|subject|participant|patient|site|block|plot|batch|school|dataset|model"
_NAMES_NUMBERED_LABELS = re.compile(rf"(?:^|[\W_])(?i:{_UNITS})$|[a-z]I[Dd]$")
_NAMES_AN_AMOUNT = re.compile(
    r"(?i)(?:^|[\W_])(?:n|years|yrs|per|in|at|on)[\W_].*(?<!id)$"
)  # cost_per_patient
_MOST_YEARS_OF_SCHOOL, _LEAVING_YEARS = 25, range(8, 17)
_NAMES_SOURCES = re.compile(
    rf"(?:^|[\W_])(?i:{_UNITS}|person|animal|household|cluster|cent(?:re|er)|hospital|clinic|lab|study|plate"
    r"|litter|herd|farm|firm|country|state|task|method|algorithm)s?(?:[\W_]?(?i:name|code|no))?$|[a-z]I[Dd]$"
)


def label_columns(source: Source, skip: Collection[str]) -> tuple[dict[str, Column], list[str]]:
    """The columns that hold labels, and why any other column cannot be read."""
    headers = [header for header in dict.fromkeys(source.headers) if header not in skip]
    inferred, faults = readable(source, headers, "auto")
    names = [
        name
        for name, column in inferred.items()
        if column.levels is not None or _is_named_numbering(name, column)
    ]
    return readable(source, names, "label")[0], faults


def _is_named_numbering(name: str, column: Column) -> bool:
    if (
        not _NAMES_NUMBERED_LABELS.search(name)
        or _NAMES_AN_AMOUNT.search(name)
        or np.any(column.values % 1 > 0)
    ):
        return False
    if not _may_be_schooling(name, column):
        return True
    # Years of schooling heap where most people leave, and the numbers of schools do not.
    years, counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
    return not (years[counts.argmax()] in _LEAVING_YEARS and counts.max() > 3 * np.median(counts))


def _may_be_schooling(name: str, column: Column) -> bool:
    is_named = column.levels is None and name.lower().endswith("school")
    return is_named and 0 < np.nan_to_num(column.values).max(initial=0) <= _MOST_YEARS_OF_SCHOOL


def numbered_labels(
    source: Source, labels: Mapping[str, Column], target: str, used: Collection[str] = ()
) -> dict[str, Column]:
    """Unused columns of whole numbers that fill an even grid with another column, as a panel's years do.

    One that only describes the labels of another, such as a dataset's size, is not among them.
    """
    headers = [h for h in dict.fromkeys(source.headers) if h not in labels and fold(h) != fold(target)]
    numbers = readable(source, headers, "auto")[0]
    whole = [name for name, column in numbers.items() if is_numbering(column)][:_CONSIDERED]
    found, taken = readable(source, whole, "label")[0], set(map(fold, used))
    named = [c for c in labels.values() if len(c.levels or ()) <= len(c.values) / 2][:_CONSIDERED]
    return {
        name: column
        for name, column in found.items()
        if len(column.levels or ()) > 2
        and not (fold(name) in taken or REPEATS.search(name))
        and any(_fill_a_grid(column, other) for other in (*named, *found.values()))
        and not any(constant_within(column, other) for other in named)
    }


def is_numbering(column: Column) -> bool:
    """Whether it holds a whole number in every row."""
    return column.levels is None and not column.is_date and bool(np.all(column.values % 1 == 0))


def _fill_a_grid(first: Column, second: Column) -> bool:
    """Whether most pairs of their labels have one and the same number of rows, which chance seldom gives."""
    sizes = [len(column.levels or ()) for column in (first, second)]
    cells = first.values * sizes[1] + second.values
    if min(sizes) < 2 or not _FEWEST_CELLS <= sizes[0] * sizes[1] <= len(cells) / _EVEN:
        return False
    counts = np.unique(cells[~np.isnan(cells)], return_counts=True)[1]
    return bool(np.bincount(counts, minlength=1).max() >= _EVEN * sizes[0] * sizes[1])


def choose_identities(labels: Mapping[str, Column], features: Table) -> dict[str, Column]:
    """Label columns that name rows' sources, first those that fix the most features; none nested in another.

    A source has a name that says so, is described by a feature, or has about as many rows as every other.
    """
    sizes = {name: len(column.levels or ()) for name, column in labels.items()}
    used = set(map(fold, features.columns))
    # Traits are often tied to each other, but seldom to a measurement.
    measures = [c for c in features.columns.values() if c.levels is None and len(np.unique(c.values)) > 2]

    schooling = {fold(name) for name, column in features.columns.items() if _may_be_schooling(name, column)}

    def is_source(name: str) -> bool:
        if fold(name) in schooling:  # the model takes it as an amount
            return False
        has_many = sizes[name] >= _FEWEST_LEVELS
        if _NAMES_SOURCES.search(name):
            return has_many or fold(name) not in used
        if any(constant_within(column, labels[name]) for column in measures):
            return has_many or fold(name) not in used
        counts = np.bincount(labels[name].values[~np.isnan(labels[name].values)].astype(np.intp))
        return has_many and fold(name) not in used and counts.max() <= 2 * np.median(counts)

    candidates = [
        name
        for name, column in labels.items()
        if 2 <= sizes[name] <= len(features) / 2 and np.isnan(column.values).mean() < 0.5 and is_source(name)
    ][:_CONSIDERED]
    candidates = [name for name in candidates if not _is_crossing(name, candidates, labels)]

    def merit(name: str) -> tuple[int, int]:
        return sum(constant_within(column, labels[name]) for column in features.columns.values()), sizes[name]

    chosen: list[str] = []
    for name in sorted(candidates, key=merit, reverse=True):
        if chosen and sizes[name] < _FEWEST_LEVELS and not merit(name)[0]:
            continue
        pairs = [(labels[name], labels[other]) for other in chosen]
        if len(chosen) < _MOST and not any(constant_within(a, b) or constant_within(b, a) for a, b in pairs):
            chosen.append(name)
    return {name: column for name, column in labels.items() if name in chosen}


def _is_crossing(name: str, others: Collection[str], labels: Mapping[str, Column]) -> bool:
    """Whether it only joins two other columns, such as site and variety."""
    size = len(labels[name].levels or ())
    coarser = [
        np.nan_to_num(labels[other].values, nan=-1)
        for other in others
        if len(labels[other].levels or ()) < size and constant_within(labels[other], labels[name])
    ]
    return any(len(np.unique(a * (size + 1) + b)) == size for a, b in combinations(coarser, 2))
