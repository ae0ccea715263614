"""A figure in a venue's style."""

import unicodedata
from contextlib import ExitStack
from io import BytesIO
from typing import Any

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from reportgen.charts.draw.truetype import truetype_outlines
from reportgen.charts.fonts import family_with, font_of
from reportgen.charts.settings import own_settings
from reportgen.charts.text import LEADING, TextMetrics
from reportgen.study.styles import Style

_NOTEBOOK_DPI = 220
_LAST_RESORT = "Last Resort High-Efficiency"  # draws a box; unless it is named, matplotlib warns


class StyledFigure(Figure):
    """A figure that keeps its settings when the user saves or shows it."""

    def __init__(self, inches: tuple[float, float], style: Style) -> None:
        super().__init__(figsize=inches, dpi=style.png_dpi)
        self.style, self.missing_glyphs = style, ""
        self.small, self.large = TextMetrics(style), TextMetrics(style, style.title_size)
        self.width, self.height = inches[0] * 72, inches[1] * 72
        self.points = Affine2D().scale(1 / self.width, 1 / self.height) + self.transFigure

    def write(self, x: float, y: float, text: str, **properties: Any) -> None:
        """Text at a place given in points from the lower left corner."""
        if text:
            self.text(x, y, text, {"size": self.small.size, "va": "top"}, transform=self.points, **properties)

    def choose_fonts(self) -> None:
        """Give each text the families that it needs, and note the characters that none has."""
        main, missing = self.small.family, set()
        font = font_of(main)
        typo, plain = font.get("OS/2"), font["hhea"]  # matplotlib's line height is from the first there is
        natural = typo.sTypoAscender - typo.sTypoDescender if typo else plain.ascent - plain.descent
        spacing = LEADING * font["head"].unitsPerEm / natural
        for text in self.findobj(Text):
            families = {c: family_with(c, main) for c in text.get_text() if c != "\n"}
            others = {family or _LAST_RESORT for family in families.values()} - {main}
            text.set_fontfamily([main, *sorted(others, key=lambda name: (name == _LAST_RESORT, name))])
            text.set_linespacing(spacing if "\n" in text.get_text() else "normal")
            missing |= {
                c for c in families if not families[c] and unicodedata.category(c) not in ("Cf", "Zs")
            }
        self.missing_glyphs = "".join(sorted(missing))

    def savefig(self, fname: Any, **kwargs: Any) -> None:
        with ExitStack() as stack:
            if not isinstance(fname, PdfPages):  # it embeds fonts on closing, by the settings in force then
                stack.enter_context(own_settings())
                stack.enter_context(truetype_outlines(self.findobj(Text), self.small.family))
            super().savefig(fname, **kwargs)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # Without pyplot, nothing has told the notebook how to show a figure.
        self.savefig(file := BytesIO(), format="png", dpi=_NOTEBOOK_DPI)
        return file.getvalue(), {"width": round(self.get_figwidth() * _NOTEBOOK_DPI * 2 / 3)}
