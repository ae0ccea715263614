"""Small plain values that several layers pass on. Nothing heavy is imported, so an idle run stays quick."""

from dataclasses import dataclass
from typing import Literal

Interval = tuple[float, float] | None  # 95%
Numbers = tuple[float, ...]
Grid = Numbers | tuple[str, ...]
NamedLink = Literal[
    "identity", "log", "inverse", "inverse_squared", "sqrt", "log1p", "log2", "log10",
    "logit", "probit", "cloglog", "loglog", "cauchit",
]  # fmt: skip
Link = str  # one of those, or a transform of the response as a formula in y
Family = Literal["gaussian", "binomial", "poisson", "negative_binomial", "gamma", "inverse_gaussian"]


@dataclass(frozen=True)
class Input:
    role: str  # "data", "test", "model", "compare: <name>", or the study's "settings"
    name: str | None  # a file name without its folder
    sha256: str | None  # None for what lives in memory


@dataclass(frozen=True)
class LeftOut:
    column: str
    rows: int
    for_comparison: bool = False  # only a compared model needs the column
    is_zero: bool = False  # the rows have a weight of 0 in it, and lack nothing


@dataclass(frozen=True)
class FrontPoint:
    complexity: int
    loss: float
    chosen: bool


def spans_zero(interval: Interval) -> bool:
    return interval is not None and interval[0] <= 0 <= interval[1]


def around(mean: float, margin: float | None) -> Interval:
    return None if margin is None else (mean - margin, mean + margin)
