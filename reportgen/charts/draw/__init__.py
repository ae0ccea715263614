"""Charts as matplotlib figures and as files. matplotlib is imported at the first call."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from reportgen.charts import types
from reportgen.charts.settings import own_settings
from reportgen.charts.sizes import figure_size
from reportgen.study.styles import Style

if TYPE_CHECKING:
    from reportgen.charts.draw.figure import StyledFigure


@dataclass(frozen=True)
class Exported:
    files: dict[types.FigureFormat, bytes]
    missing_glyphs: str  # the characters that no font on the machine has


def draw(chart: types.Chart, style: Style) -> "StyledFigure":
    """A figure that pyplot does not know of. It shows in a notebook, and its `savefig` embeds its fonts."""
    with own_settings():
        from reportgen.charts.draw.figure import StyledFigure
        from reportgen.charts.draw.kinds import draw_chart

        figure = StyledFigure(figure_size(chart, style), style)
        draw_chart(figure, chart)
        figure.choose_fonts()
        return figure


def export(chart: types.Chart, style: Style, formats: Collection[types.FigureFormat]) -> Exported:
    """The chart's files, whose bytes depend only on the arguments, the libraries and the fonts."""
    figure = draw(chart, style)
    from reportgen.charts.draw.saving import files_of

    return Exported(files_of(figure, formats), figure.missing_glyphs)


@cache
def warm_up(style: Style) -> None:
    """Do the imports and font loading that forked workers can share."""
    export(types.Bars((), "x"), style, ("svg", "pdf", "png"))
