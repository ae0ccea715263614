"""The target as numbers: itself, or the indicator of a classifier's chosen class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen import limits
from reportgen.errors import InputError, suggest
from reportgen.models.levels import level_key, match_level
from reportgen.table import Column, Floats, Source, recode


def choose_class(wanted: Any, classes: Sequence[Any]) -> int:
    """The position of the class that is explained; by default the last, which is the positive one of two."""
    limits.enforce(len(classes), limits.CLASSES, "The model", "classes")
    position = len(classes) - 1 if wanted is None else match_level(wanted, classes)
    if position is None:
        raise InputError(
            f"model.class: The model has no class {wanted!r}. {suggest(str(wanted), map(str, classes))}"
        )
    return position


def observed_classes(source: Source, name: str, modelled: Any = None) -> tuple[Any, ...] | None:
    """The two outcomes of a target, with the `modelled` one last; None if it holds proportions."""
    column = source.read({name: "auto"})[name]
    values = np.unique(column.values[np.isfinite(column.values)])
    classes: tuple[Any, ...]
    if column.levels is not None:
        classes = tuple(column.levels[int(code)] for code in values)
    elif set(values) <= {0, 1}:
        classes = (0, 1)
    elif len(values) == 2 and not 0 <= values[0] < values[1] <= 1:  # codes, such as 1 and 2
        classes = source.read({name: "label"})[name].levels or ()
    else:
        return None
    if len(classes) != 2:
        raise InputError(
            f"A model of a probability needs a target with two outcomes, and {name!r} has {len(classes)}."
        )
    return classes[::-1] if modelled is not None and match_level(modelled, classes) == 0 else classes


def class_names(source: Source, name: str, classes: Sequence[Any]) -> tuple[Any, ...]:
    """The classes as the table spells them, where it has yes for 1 or a label for each code."""
    column = source.read({name: "auto"})[name]
    if column.levels is None or column.level_numbers is None:
        return tuple(classes)
    places = [match_level(each, column.level_numbers) for each in classes]
    named = (each if at is None else column.levels[at] for each, at in zip(classes, places, strict=True))
    return tuple(named)


def read_outcomes(source: Source, name: str, classes: Sequence[Any]) -> Column:
    """Each row's position among the classes, which are the levels, as text."""
    table, inferred = source.read({name: "label"}), source.read({name: "auto"})[name]
    levels, codes = table[name].levels or (), table[name].values
    positions = [match_level(level, classes) for level in levels[: 10 * len(classes) + 100]]
    outcomes = recode(codes, np.array(positions + [None] * (len(levels) - len(positions)), dtype=float))
    if (strangers := np.isnan(outcomes) & np.isfinite(inferred.values)).any():
        are_codes = not any(isinstance(level_key(each), str) for each in classes)
        raise InputError(
            f"{table.locate(strangers)}: {name!r} holds {levels[int(codes[strangers][0])]!r}, which is not "
            f"among the model's classes ({', '.join(map(str, classes[:12]))}). Code the target as it was "
            f"coded for training{', or name them in that order under [model], as `classes`' * are_codes}."
        )
    return Column(outcomes, tuple(map(str, classes)))


def read_target(source: Source, name: str, classes: Sequence[Any] | None, chosen: int) -> Floats:
    """NaN marks the rows that have none."""
    if classes is None:
        return source.read({name: "number"})[name].values
    return recode(read_outcomes(source, name, classes).values, 1.0 * (np.arange(len(classes)) == chosen))
