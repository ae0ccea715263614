"""The ways in which a coefficient table may have been fitted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.errors import listed
from reportgen.inputs.equations.coefficients import CoefficientTable
from reportgen.inputs.equations.keys import response_text
from reportgen.models.equation.expression import Expression
from reportgen.models.equation.families import FAMILIES
from reportgen.models.equation.printing import infix
from reportgen.models.links import PROBABILITY_LINKS, SCALES
from reportgen.sample import is_binary
from reportgen.table import Floats
from reportgen.values import Family, Link

# Where several give the same estimates, as they do for a model of one factor, the first is taken.
_LINKS: dict[Family, tuple[Link, ...]] = {
    "binomial": ("logit", "probit", "cloglog", "cauchit", "loglog", "log", "identity"),
    "poisson": ("log", "identity", "sqrt"),
    "negative_binomial": ("log",),
    "gamma": ("log", "inverse", "identity"),
    "gaussian": ("log", "inverse", "sqrt", "logit"),
    "inverse_gaussian": ("inverse_squared", "log", "inverse", "identity"),
}
_RESPONSES: tuple[Link, ...] = ("log", "log1p", "log10", "log2", "sqrt", "inverse", "logit", "probit")
_RESPONSES += ("asinh(y)", "cbrt(y)", "asin(sqrt(y))")
_FAMILY_NAMES = {"gaussian": "Gaussian", "poisson": "Poisson", "inverse_gaussian": "inverse Gaussian"}


@dataclass(frozen=True)
class Reading:
    family: Family = "gaussian"
    link: Link = "identity"
    transforms_response: bool = False
    is_ratio: bool = False  # the table holds the exponentials of the coefficients
    is_of_first_outcome: bool = False
    offset: Expression | None = None
    weights: str | None = None
    alpha: float | None = None  # a negative binomial's, where it was not estimated with the coefficients

    @property
    def fitted_link(self) -> Link:
        return "identity" if self.transforms_response else self.link

    @property
    def is_linear(self) -> bool:
        return (self.family, self.fitted_link) == ("gaussian", "identity")

    def response(self, target: Floats) -> Floats:
        """What was fitted."""
        with np.errstate(all="ignore"):
            target = 1 - target if self.is_of_first_outcome else target
            return SCALES[self.link].forward(target) if self.transforms_response else target

    def prediction(self, linear_predictor: Floats) -> Floats:
        """Of the target; for two outcomes, of the second."""
        with np.errstate(all="ignore"):
            mean = SCALES[self.link].backward(linear_predictor)
        return 1 - mean if self.is_of_first_outcome else mean

    def keys(self, target: str) -> dict[str, Any]:
        """As a study's `[model]` would state it."""
        if self.transforms_response:
            keys = {"response": response_text(self.link, target)}
        else:
            keys = {} if self.is_linear else {"family": self.family, "link": self.link}
        return keys | ({"offset": infix(self.offset)} if self.offset else {})

    def describe(self, target: str, *, is_mixed: bool = False) -> str:
        name = "linear" if self.is_linear else _FAMILY_NAMES.get(self.family, self.family.replace("_", " "))
        is_logistic = (self.family, self.link) == ("binomial", "logit")
        name = "logistic" if is_logistic else name
        model = f"{'an' if name[0] == 'i' else 'a'} {name}{' mixed' * is_mixed} model"
        model += f" of {response_text(self.link, target)}" * self.transforms_response
        extras = [f"the {self.link.replace('_', ' ')} link"] * (not (self.is_linear or is_logistic))
        extras += [f"the offset {infix(self.offset)}"] if self.offset else []
        extras += [f"row weights from {self.weights}"] if self.weights else []
        return f"{model} with {listed(extras)}" if extras else model


@dataclass(frozen=True)
class Stated:
    """What the study's keys say. None is left open."""

    family: Family | None = None
    link: Link | None = None  # this also covers the same transform of the response
    transforms_response: bool = False
    offset: Expression | None = None
    settles_offset: bool = False  # if only as "0"
    weights: str | None = None
    settles_scale: bool = False  # by `link` or `response`, if only as the target itself

    def allows(self, reading: Reading) -> bool:
        is_transformed = reading.transforms_response or not self.transforms_response
        return is_transformed and self.family in (None, reading.family) and self.link in (None, reading.link)


def possible_readings(table: CoefficientTable, target: Floats, stated: Stated) -> list[Reading]:
    """Those that this target and the keys admit, with the stated offset and weights, the plain one first."""
    readings = dict.fromkeys(filter(stated.allows, _readings(table, target, stated)))
    return [replace(reading, offset=stated.offset, weights=stated.weights) for reading in readings]


def _readings(table: CoefficientTable, target: Floats, stated: Stated) -> Iterator[Reading]:
    is_yes_or_no, is_count = is_binary(target), not (target % 1).any()
    kinds = [Reading(family, link) for family, links in _LINKS.items() for link in links]
    responses = [Reading(link=link, transforms_response=True) for link in _RESPONSES]
    if is_yes_or_no:
        kinds = [*(kind for kind in kinds if kind.family == "binomial"), Reading(), Reading("poisson", "log")]
    else:
        is_unlikely = {"poisson": not is_count, "negative_binomial": not is_count}
        kinds = [
            Reading(),
            *sorted([*kinds, *responses], key=lambda kind: is_unlikely.get(kind.family, False)),
        ]
    if stated.link:
        usual: Family = "binomial" if stated.link in PROBABILITY_LINKS else "gaussian"
        kinds.append(Reading(stated.family or usual, stated.link, stated.transforms_response))
    if table.has_alpha:
        kinds = [kind for kind in kinds if kind.family == "negative_binomial"]
    for is_first in (False, True)[: 1 + is_yes_or_no]:
        for kind in (replace(kind, is_of_first_outcome=is_first) for kind in kinds):
            response = kind.response(target)
            if np.isfinite(response).all() and FAMILIES[kind.family].admits(response):
                if not table.is_ratio:
                    yield kind
                if table.is_ratio is not False and kind.link in ("log", "log1p", *PROBABILITY_LINKS):
                    yield replace(kind, is_ratio=True)
