"""The columns that the CSV tables share with the frames of the Python API."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from reportgen.results import TermEffect

Columns = dict[str, Callable[[Any], Any]]


def attributes(*names: str) -> Columns:
    return {name: attrgetter(name) for name in names}


def ends(attribute: str, prefix: str = "") -> Columns:
    """An interval as two columns."""

    def end(position: int) -> Callable[[Any], float | None]:
        return lambda row: (getattr(row, attribute) or (None, None))[position]

    return {f"{prefix}low": end(0), f"{prefix}high": end(1)}


def strongest_first(terms: Iterable[TermEffect]) -> list[TermEffect]:
    return sorted(terms, key=lambda term: (-term.effect, -term.full_range, term.term))


def term_effects(target: str) -> Columns:
    def direction(term: TermEffect) -> str | None:
        if term.weight is None:
            return None
        return f"{'raises' if term.beta > 0 else 'lowers'} {target}" if term.beta else "none"

    return attributes("term", "group", "weight", "beta", "effect") | {"direction": direction}


GROUP_SHARES = attributes("group", "n_terms", "share", "effect_sum")
IDENTITY: Columns = {"knowing only": lambda row: f"{row.column} identity"} | attributes(
    "n_groups", "variance_explained"
)
