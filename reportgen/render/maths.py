"""LaTeX maths as SVG, because WeasyPrint sets neither MathML nor scripts."""

import logging
import re
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from xml.etree.ElementTree import tostring

from reportgen.errors import InputError

_SIZE = 20  # the SVG's units to an em


@dataclass(frozen=True)
class Maths:
    latex: str
    svg: bytes
    width: float  # in ems, as are the others
    height: float
    depth: float  # below the baseline


@lru_cache(maxsize=1)
def load_ziamath() -> ModuleType:
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    import ziamath

    root.handlers[:] = handlers  # ziamath installs one, which would print every library's records
    root.setLevel(level)
    return ziamath


@lru_cache(maxsize=1024)
def set_maths(latex: str, *, inline: bool) -> Maths:
    try:
        # Inside text it would print the backslash of an underscore, and between texts space one out.
        source = re.sub(
            r"\\text\{[^{}]*\}", lambda text: text[0].replace("\\_", "_"), latex.replace(r"}\_\text{", "_")
        )
        maths = load_ziamath().Latex(source, size=_SIZE, inline=inline, margin=0.5)
        drawing = maths.svgxml()
    except Exception as error:  # its parser has no common base class
        raise InputError(f"The maths ${latex:.120}$ cannot be typeset ({type(error).__name__}).") from None
    text = "".join(maths.mathml.itertext())
    # ziamath would print an unknown command as it is spelled, and a missing glyph as a box.
    if unknown := re.search(r"\\[A-Za-z]+", text):
        raise InputError(f"The maths ${latex:.120}$ uses {unknown[0]}, which is not a known command.")
    if lacking := [char for char in text if char.isprintable() and not maths.font.glyphindex(char)]:
        raise InputError(
            f"The maths font has no {lacking[0]!r}, used in ${latex:.120}$. Write it outside the $."
        )
    _, top, width, height = (float(number) / _SIZE for number in drawing.attrib["viewBox"].split())
    return Maths(latex, tostring(drawing), round(width, 3), round(height, 3), round(top + height, 3))
