"""Matching the levels that an equation names to those that a column holds."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.table import Column, Floats, Table, recode

TRUTHS = {"true": 1.0, "false": 0.0}
MISSING_LABELS = ("na", "nan")  # as R and pandas write one, folded


def level_key(level: Any) -> float | str:
    """One value for a level's spellings: 6, '6' and '6.0', or True and 'TRUE'."""
    text = str(level).strip()
    try:
        number = float(text)
    except ValueError:
        return TRUTHS.get(text.lower(), text)
    return number if math.isfinite(number) and "_" not in text else text


def find_level(level: str, levels: Sequence[Any]) -> int | None:
    """Its position among `levels`: as spelled, else as the only other spelling of the same value."""
    if level in levels:
        return levels.index(level)
    return _places(tuple(map(str, levels)), level_key).get(level_key(level))


@lru_cache(maxsize=8)
def _places(texts: tuple[str, ...], key: Callable[[str], Any]) -> dict[Any, int | None]:
    """By each text's key; None where two share it. A column of numbers is asked about term after term."""
    places: dict[Any, int | None] = {}
    for at, each in enumerate(map(key, texts)):
        places[each] = None if each in places else at
    return places


def fold(name: str) -> str:
    """A name with letter case and stray spaces evened out."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def match_level(wanted: Any, levels: Sequence[Any]) -> int | None:
    """Where `wanted` stands among the levels, letter case aside if it is not there as typed."""
    position = find_level(str(wanted), texts := tuple(map(str, levels)))
    return _places(texts, fold).get(fold(str(wanted))) if position is None else position


def level_spelling(level: str, levels: Sequence[str]) -> str | None:
    """The column's own spelling of a level. pandas' dummies put an underscore before it."""
    places = (match_level(candidate, levels) for candidate in (level, level.removeprefix("_")))
    return next((levels[at] for at in places if at is not None), None)


def positions_among(column: Column, known: Sequence[Any]) -> Floats:
    """Where each row's label or number stands among the `known` levels; NaN if it is none of them."""
    places = {key(level): at for key in (level_key, str) for at, level in enumerate(known)}
    labels: Sequence[Any] = column.levels or ()
    codes = column.values
    if column.levels is None:
        distinct, inverse = np.unique(column.values, return_inverse=True)
        labels, codes = distinct.tolist(), np.where(np.isnan(codes), np.nan, inverse)
    return recode(codes, [places.get(str(label), places.get(level_key(label), np.nan)) for label in labels])


@dataclass(frozen=True)
class Factor:
    """A categorical column with the levels that a model was fitted on."""

    column: str
    levels: tuple[str, ...]
    unnamed_reference: bool  # one further level, which a coefficient table leaves out, is in the intercept

    def strangers(self, levels: Sequence[Any]) -> list[int]:
        """The positions of the levels that the model does not name."""
        known = {find_level(level, levels) for level in self.levels}
        return [position for position in range(len(levels)) if position not in known]

    def check(self, table: Table) -> None:
        """Refuse rows that would pass for the reference level without being it."""
        column = table[self.column]
        if column.levels is not None and len(self.strangers(column.levels)) <= self.unnamed_reference:
            return
        values = np.unique(column.values[~np.isnan(column.values)])
        levels = [f"{value:.15g}" if column.levels is None else column.levels[int(value)] for value in values]
        if len(strangers := self.strangers(levels)) > self.unnamed_reference:
            names = ", ".join(repr(str(levels[position])) for position in strangers[:6])
            raise InputError(
                f"{table.locate(np.isin(column.values, values[strangers]))}: the model has no coefficient "
                f"for {names}{', ...' * (len(strangers) > 6)} in column {self.column!r}"
                f"{', and only one level can be the reference' * self.unnamed_reference}. Correct the "
                "spelling, leave those rows out, or give such a level a coefficient of 0."
            )
