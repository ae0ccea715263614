"""A model's equation, assembled once and written in a notation: LaTeX or HTML."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from markupsafe import Markup

from reportgen.models.equation.expression import Expression, Product, product
from reportgen.models.equation.latex import Latex
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import Binds, Infix, display
from reportgen.models.links import is_formula, linked
from reportgen.present.formats import SUPERSCRIPTS, TIMES_TEN, significant
from reportgen.present.wording import Wording
from reportgen.render.composer import Composer
from reportgen.render.document import EquationDisplay
from reportgen.render.html_notation import Html
from reportgen.results import Results

SHOWN_TERMS = 40
_LINE_WIDTH, _NARROW_WIDTH, _SHORT_NAME, _SHORT_TARGET = 92, 82, 4, 12  # in characters
_LOWERED = str.maketrans(SUPERSCRIPTS, "-0123456789")
# What every maths renderer in use can set: Latin, Greek and Cyrillic letters, and harmless punctuation.
_SETTABLE = re.compile(r"[A-Za-z0-9À-ÖØ-öø-žΑ-ΡΣ-Ωά-ώЁА-яё ()/.,:+_-]+")


class _Addend(NamedTuple):
    negative: bool
    size: str  # of the weight, as written
    expression: Expression | None


def place_equation(
    results: Results, words: Wording, composer: Composer, legend: Callable[..., str]
) -> Markup:
    """What `equation()` gives in a template: nothing, for a model that has none."""
    if not words.is_equation:
        return Markup()

    def as_latex(width: int) -> tuple[str, str]:
        aligned, symbols = latex_equation(results, words, _as_maths, width, SHOWN_TERMS)
        return aligned, str(legend(symbols))

    outcome = words.target if results.model.class_label is None else words.prediction_axis
    left = Html({}).write(linked(results.model.link, outcome))
    pieces = _written(_addends(results, words, SHOWN_TERMS), Html(_labels(results, words)), str, "\u2009")
    unbroken = tuple(Markup(re.sub("^([+−]) ", "\\1\u00a0", piece)) for piece in pieces)
    return composer.place(
        EquationDisplay(*as_latex(_LINE_WIDTH), Markup(left), unbroken, as_latex(_NARROW_WIDTH))
    )


def latex_equation(
    results: Results, words: Wording, spell: Callable[[str], str | None], width: int, most: int | None = None
) -> tuple[str, list[tuple[str, str]]]:
    """The body of an amsmath alignment, and each symbol in it with the text that it stands for.

    `spell` gives text as maths, or None if it cannot be set. `width` is that of a line, in characters.
    """
    labels, addends, link = _labels(results, words), _addends(results, words, most), results.model.link
    classifies = results.model.class_label is not None
    target = spell(words.target) if len(words.target) <= _SHORT_TARGET and not classifies else None
    outcome = target or ("p" if classifies else "y")
    legend = [] if target else [(outcome, words.prediction_axis if classifies else words.target)]
    room = width - (len(words.target) if target else 1) - (3 if link == "identity" else 9)
    room -= len(link) * is_formula(link)

    def written(longest_name: int) -> tuple[list[str], list[int], dict[str, str]]:
        symbols: dict[str, str] = {}

        def name(raw: str) -> str:
            text = labels.get(raw, raw)
            spelled = spell(text) if len(text) <= longest_name else None
            return spelled or symbols.setdefault(text, f"x_{{{len(symbols) + 1}}}")

        pieces = _written(addends, Latex(name), latex_number, r"\,")
        as_set = {raw: "xx" if label in symbols else label for raw, label in labels.items()}
        return (
            pieces,
            [len(size) + (4 + _width(e, as_set) if e else minus) for minus, size, e in addends],
            symbols,
        )

    pieces, widths, symbols = written(width)
    if max(widths) > room:
        pieces, widths, symbols = written(_SHORT_NAME)
    body, used = "", 0
    for piece, needed in zip(pieces, widths, strict=True):
        if used and used + needed > room:
            body, used = body + " \\\\\n&", 0
        body, used = f"{body} {piece}", used + needed
    left = Latex(str).write(linked(link, outcome))
    return f"{left} ={{}} &{body}", legend + [(symbol, text) for text, symbol in symbols.items()]


def latex_number(text: str) -> str:
    """A number from `formats`, as maths."""
    text = re.sub(
        f"{TIMES_TEN}([{SUPERSCRIPTS}]+)", lambda m: rf"\times 10^{{{m[1].translate(_LOWERED)}}}", text
    )
    return text.replace("−", "-").replace(",", "{,}").replace("%", r"\%").replace("⋯", r"\cdots")


def _addends(results: Results, words: Wording, most: int | None) -> list[_Addend]:
    """The right side. Terms past the strongest `most` become an ellipsis."""
    terms, intercept = results.terms, results.model.intercept
    shown = {term.term for term in sorted(terms, key=lambda term: -abs(term.beta))[:most]}
    weighted: list[tuple[float, Expression | None]] = [(intercept, None)] if intercept or not terms else []
    weighted += [(term.weight or 0.0, words.expression(term.term)) for term in terms if term.term in shown]
    addends = [_Addend(weight < 0, significant(abs(weight), words.digits), e) for weight, e in weighted]
    addends += [_Addend(False, "⋯", None)] * (len(shown) < len(terms))
    return addends + [_Addend(False, "1", offset) for offset in _offsets(results)]


def _offsets(results: Results) -> list[Expression]:
    return [parse_expression(results.model.offset)] if results.model.offset else []


def _written(addends: list[_Addend], notation: Infix, number: Callable[[str], str], space: str) -> list[str]:
    """The signed pieces between which a line may break. `space` stands between a weight and its term."""
    pieces: list[str] = []
    for negative, size, expression in addends:
        body = notation.write(expression, Binds.QUOTIENT) if expression else number(size)
        if expression and size != "1":
            body = number(size) + (notation.times if re.match(r"\{?\d", body) else space) + body
        pieces.append(
            f"{notation.minus if negative else '+'} {body}" if pieces else notation.minus * negative + body
        )
    return pieces


def _labels(results: Results, words: Wording) -> dict[str, str]:
    columns = [feature.feature for feature in results.features]
    columns += [column for offset in _offsets(results) for column in offset.features]
    return {column: words.label(column) for column in columns}


def _width(expression: Expression, labels: Mapping[str, str]) -> int:
    if isinstance(expression, Product) and expression.divisors:
        return 1 + max(_width(product(side), labels) for side in (expression.factors, expression.divisors))
    return len(display(expression, labels))


def _as_maths(text: str) -> str | None:
    if not _SETTABLE.fullmatch(text):
        return None
    if re.fullmatch("[A-Za-z]", text):
        return text
    return r"\_".join(rf"\text{{{part}}}" if part else "" for part in text.split("_"))
