"""Users' text, kept as text in Markdown. Only what needs it is escaped, since people read report.md too."""

import re
from typing import Any

from markupsafe import Markup

# Code is passed over wherever a document's text is searched for headings, maths or images.
CODE = (
    r"(?P<code>^(?P<fence>`{3,}|~{3,})(?!math\n)[^`\n]*\n(?s:.*?)^(?P=fence)"
    r"|\\[^\n]|(?<!`)(?P<ticks>`{1,2})[^`\n]+(?P=ticks))"
)
MATHS = re.compile(
    CODE + r"|^```math\n(?P<fenced>(?s:.+?))\n```|\$\$(?P<display>(?s:.+?))\$\$"
    r"|\$(?P<inline>(?!\s)(?:\\.|[^$\n\\])+?)(?<!\s)\$(?!\d)",
    re.MULTILINE,
)
SLOT = re.compile("\ue000([0-9]+)\ue001")

_ANYWHERE = r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#"
_AT_THE_START = r"^>|^[-+](?=[\s-]|$)|^=(?==*$)"
_PUNCTUATION = re.compile(f"{_ANYWHERE}|{_AT_THE_START}")


def slot(position: int) -> str:
    """Stands for something that each output format writes its own way. No user's text can forge one."""
    return f"\ue000{position}\ue001"


def with_percent_signs(text: str) -> str:
    """In maths a bare % starts a comment, and would drop a number's unit and the rest of its line."""
    return MATHS.sub(lambda found: found[0] if found["code"] else re.sub(r"(?<=\d)%", r"\\%", found[0]), text)


def one_line(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f\x85\u2028\u2029\ue000\ue001]+", " ", text)


def as_markdown(value: Any) -> Markup:
    """Markup passes through; anything else is text."""
    if isinstance(value, Markup):
        return value
    text = _PUNCTUATION.sub(r"\\\g<0>", one_line(str(value)))
    text = re.sub(r"^(\d+)([.)])(?=\s)", r"\1\\\2", text)
    return Markup(re.sub(r"&(?=#?\w+;)", "&amp;", text).replace("<", "&lt;"))
