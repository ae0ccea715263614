"""The study's keys that say how a model was fitted: `link`, `family`, `response` and `offset`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from reportgen.errors import InputError
from reportgen.inputs.equations.binding import resolve
from reportgen.models.equation.expression import Expression, Variable
from reportgen.models.equation.families import FAMILIES
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import infix
from reportgen.models.equation.vocabulary import plain_name
from reportgen.models.levels import fold
from reportgen.models.links import SCALES, is_formula, link_from, linked
from reportgen.study.models import ModelSource
from reportgen.table import Source
from reportgen.values import Link

_SPELLINGS: dict[str, Link] = {"ln": "log", "qlogis": "logit", "qnorm": "probit", "inv": "inverse"}
_PATTERNS: dict[str, Link] = {
    r"(?:np\.)?(?:log|ln)\( ?1 ?\+(.+)\)": "log1p",
    r"(?:np\.)?(?:log|ln)\((.+)\+ ?1 ?\)": "log1p",
    r"1 ?/(.+)": "inverse",
    r"(.+?)(?:\^|\*\*) ?0?\.5": "sqrt",
}


def split_transform(text: str) -> tuple[Link, str]:
    """`log1p(price)` as its transform and its argument; the identity and the text for any other."""
    text = " ".join(text.split())
    for pattern, link in _PATTERNS.items():
        if match := re.fullmatch(pattern, text):
            return link, match[1].strip()
    if match := re.fullmatch(r"([\w.]+) ?\((.*)\)", text):
        name = plain_name(match[1])
        if name == "i":
            return split_transform(match[2])
        for link in SCALES:
            if link == _SPELLINGS.get(name, name):
                return link, match[2].strip()
    return "identity", text


def response_link(text: str, target: str) -> Link:
    """The transform that the key `response` applies to the target."""
    if fold(text) == fold(target):
        return "identity"
    if (bare := text.strip().lower()) in SCALES:
        return bare
    link, inner = split_transform(text)
    if fold(target) in (fold(inner), fold(inner.strip("`"))):
        return link
    try:
        return link_of_target(parse_expression(text, [target]), target)
    except InputError as error:
        raise InputError(
            f"response is {text[:80]!r}: {error} Give a formula that can be turned back, such as "
            f'response = "{response_text("log2(y + 0.5)", target)}".'
        ) from None


def link_of_target(formula: Expression, target: str) -> Link:
    """An InputError unless the formula is of the target alone, and can be turned back."""
    if list(map(fold, formula.features)) != [fold(target)]:
        raise InputError("It must hold the target and no other column.")
    return link_from(formula)


def response_text(link: Link, target: str) -> str:
    return infix(linked(link, target)) if is_formula(link) else f"{link}({infix(Variable(target))})"


def read_offset(text: str, variables: Mapping[str, str], source: Source) -> Expression | None:
    """The key `offset`, in the columns of `source`. "0" says that there is none."""
    try:
        is_column = fold(text) in map(fold, source.headers)
        offset = Variable(text) if is_column else parse_expression(text, [*source.headers, *variables])
        if offset.has_levels:
            raise InputError("It can only hold columns of numbers.")
        if offset.is_constant and offset.constant() == 0:
            return None
        return offset.rename(resolve(offset.features, variables, source))
    except InputError as error:
        raise InputError(f"The offset {text[:80]!r}: {error}") from None


def refuse_target_in(offset: Expression | None, target: str) -> None:
    if offset and fold(target) in map(fold, offset.features):
        raise InputError(f"The offset cannot hold the target, {target!r}.")


def with_keys(equation: EquationModel, settings: ModelSource, source: Source, target: str) -> EquationModel:
    """The equation with what the study says of it. A family alone brings its usual link."""
    fitting = equation.fitting
    stated: Link | None = settings.link
    if settings.response and (transform := response_link(settings.response, target)) != "identity":
        if stated not in (None, "identity", transform) or settings.family not in (None, "gaussian"):
            raise InputError(
                "A transformed response is fitted by least squares, with no link or family. Remove either "
                f"response = {settings.response!r} or {'family' if stated in (None, 'identity') else 'link'}."
            )
        fitting, stated = replace(fitting, transforms_response=True), transform
    if stated and equation.link not in ("identity", stated):
        raise InputError(f"The equation's left side has the link {equation.link}, the study {stated}.")
    link = stated or equation.link
    if settings.family:
        is_gaussian = settings.family == "gaussian"
        fitting = replace(
            fitting, family=settings.family, transforms_response=fitting.transforms_response and is_gaussian
        )
        link = FAMILIES[settings.family].link if not stated and link == "identity" else link
    if link in ("log1p", "log2", "log10") and settings.family in (None, "gaussian"):
        fitting = replace(fitting, transforms_response=True)  # no library has these as links
    offset = read_offset(settings.offset, settings.variables, source) if settings.offset else equation.offset
    refuse_target_in(offset, target)
    return replace(equation, link=link, offset=offset, fitting=fitting)
