"""The filters with which a template writes a study's numbers, names and lists."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from markupsafe import Markup

from reportgen.errors import listed
from reportgen.present import formats
from reportgen.present.nouns import name_and_unit, plain_noun
from reportgen.present.wording import Wording
from reportgen.render.escape import as_markdown, citing

_SMALL_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def filters_for(words: Wording) -> dict[str, Callable[..., Any]]:
    def labels(column: str, number: int = 2) -> str:
        """Such as "datasets", or "*Run* labels" where the column's name is no plain noun."""
        forms = plain_noun(words.label(column))
        if forms and not (words.has_model and forms[0] == words.noun):
            return forms[number != 1]
        return italic(words.label(column)) + " label" + "s" * (number != 1)

    filters: dict[str, Callable[..., Any]] = {
        "labels": labels,
        "bare": lambda column: italic(name_and_unit(words.label(column))[0]),
        **{
            name: getattr(formats, name)
            for name in (
                "fixed",
                "correlation",
                "percent",
                "percent_decimals",
                "bounds",
                "signed",
                "significant",
                "span",
            )
        },
        "units": words.units,
        "effect_units": words.effect_units,
        "label": lambda column: italic(words.label(column)),
        "group": lambda group: italic(words.group(group)),
        "term": lambda term: italic(words.term(term)),
        "block": lambda block: italic(words.block(block)),
        "italic": italic,
        "citing": citing,
        "count": count,
        "series": series,
        "points": lambda share, decimals=0: formats.gap(
            100 * share, partial(formats.fixed, decimals=decimals)
        ),
        "gap": lambda value, write="fixed": formats.gap(value, filters[write]),
    }
    return filters


def count(number: int, noun: str = "") -> str:
    """Such as "one row", "nine rows" or "1,200 rows"."""
    amount = _SMALL_NUMBERS[number] if number < len(_SMALL_NUMBERS) else f"{number:,}"
    return f"{amount} {noun if number == 1 else noun + 's'}" if noun else amount


def series(items: Iterable[Any], most: int = 8, write: Callable[[Any], Any] = lambda item: item) -> Markup:
    """Such as "a, b and c"; a long list ends in "and 12 others"."""
    texts = [str(as_markdown(write(item))) for item in items]
    if len(texts) > most:
        texts[most - 1 :] = [count(len(texts) - most + 1, "other")]
    return Markup(listed(texts))


def italic(text: str) -> Markup:
    return Markup(f"*{as_markdown(text.strip())}*")
