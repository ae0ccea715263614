"""Which columns of a table say what a row is about, such as a site, a subject or a dataset."""

import re
from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np

from reportgen.analysis.groups import constant_within
from reportgen.errors import InputError
from reportgen.inputs.headers import fold
from reportgen.table import Column, Source, Table

_MOST = 3
_CONSIDERED = 30
_FEWEST_LEVELS_OF_A_FEATURE = 5  # with fewer, it is a treatment or a trait
_NAMES_NUMBERED_LABELS = re.compile(
    r"(?:^|[\W_])(?i:id|subject|participant|patient|site|block|plot|batch|school|dataset|model)$|[a-z]I[Dd]$"
)


def label_columns(source: Source, skip: Collection[str]) -> tuple[dict[str, Column], list[str]]:
    """The columns that hold labels, and why any other column cannot be read."""
    columns, faults = {}, []
    for header in dict.fromkeys(source.headers):
        if header in skip:
            continue
        try:
            column = source.read({header: "auto"})[header]
            is_numbered = _NAMES_NUMBERED_LABELS.search(header) and not np.any(column.values % 1 > 0)
            if column.levels is not None or is_numbered:
                columns[header] = source.read({header: "label"})[header]
        except InputError as error:
            faults.append(str(error))
    return columns, faults


def choose_identities(labels: Mapping[str, Column], features: Table) -> dict[str, Column]:
    """Label columns that repeat, with first those that fix the most features; none nested in another."""
    sizes = {name: len(column.levels or ()) for name, column in labels.items()}
    used = set(map(fold, features.columns))
    candidates = [
        name
        for name, column in labels.items()
        if 2 <= sizes[name] <= len(features) / 2
        and np.isnan(column.values).mean() < 0.5
        and (fold(name) not in used or sizes[name] >= _FEWEST_LEVELS_OF_A_FEATURE)
    ]

    candidates = [
        name for name in candidates[:_CONSIDERED] if not _is_crossing(name, candidates[:_CONSIDERED], labels)
    ]

    def merit(name: str) -> tuple[int, int]:
        return sum(constant_within(column, labels[name]) for column in features.columns.values()), sizes[name]

    chosen: list[str] = []
    for name in sorted(candidates, key=merit, reverse=True):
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
