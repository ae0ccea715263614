"""Values over two axes, as colour."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import Colormap
from matplotlib.path import Path

from reportgen.charts.draw import palette
from reportgen.charts.draw.axis import AxisPlan, cell_axis, column_axis, number_axis
from reportgen.charts.draw.figure import StyledFigure
from reportgen.charts.draw.layout import Box, add_axes, fit, under_legend
from reportgen.charts.draw.ticks import Limits, limits_of
from reportgen.charts.sizes import ROW_LABEL_SHARE, levels
from reportgen.charts.text import printable
from reportgen.charts.types import Heatmap

COLOUR_BAR = 13.0  # points, with the gap before it
_SHADES = 64
_SEAM = 0.7  # points; a pixel of the HTML page
_EMPTY: dict[str, Any] = {"marker": "x", "linestyle": "none", "color": palette.GREY, "markeredgewidth": 0.5}


def draw_heatmap(figure: StyledFigure, chart: Heatmap) -> None:
    values, text = np.array(chart.values, dtype=float), figure.small
    scale, empty = limits_of(values, [0.0] * bool(chart.texts), whole=bool(chart.texts)), ~np.isfinite(values)
    colours = colormaps["Blues" if chart.texts else "viridis"]
    entries = [("Empty cell", _EMPTY | {"markersize": 3})] if empty.any() else []
    room = under_legend(figure, entries, top=0 if entries else text.size)  # for the scale's top label
    (xs, x_edges, x_limits), (ys, y_edges, y_limits) = map(_cells, (chart.x, chart.y), chart.log, chart.dates)
    x_for = partial(number_axis, figure, x_limits, chart.x_axis)
    y_for = partial(number_axis, figure, y_limits, chart.y_axis, vertical=True)
    if rows := levels(chart.y):
        y_for = partial(cell_axis, figure, rows, chart.y_axis, ROW_LABEL_SHARE * figure.width)
    if columns := levels(chart.x):
        spare = room.height - max(80.0, len(rows) * text.size) - 20
        x_for = partial(column_axis, figure, columns, chart.x_axis, min(140, max(40, spare)))
    widest = max((text.width(printed) for row in chart.texts for printed in row), default=np.inf)

    def holds_texts(box: Box) -> bool:
        return widest + 1 <= box.width / len(xs) and text.size <= box.height / len(ys)

    box, x, y = fit(room, x_for, y_for)
    bar = None
    if chart.colour_axis or not holds_texts(box):
        bar = number_axis(figure, scale, chart.colour_axis, box.height - 12, vertical=True)
        box, x, y = fit(room.inset(right=COLOUR_BAR + bar.depth), x_for, y_for)
    axes = add_axes(figure, box, x, y, boxed=True)
    shares = (values - scale.low) / (scale.high - scale.low)
    cell = min(box.width / len(xs), box.height / len(ys))
    _paint(axes, x_edges, y_edges, shares, colours, min(_SEAM, cell / 4))
    row, column = np.nonzero(empty)
    axes.plot(xs[column], ys[row], markersize=min(3, cell / 2), **_EMPTY)
    for i, j in np.argwhere(~empty) if holds_texts(box) else ():
        ink = "white" if shares[i, j] > 0.62 else palette.INK
        axes.text(
            xs[j], ys[i], printable(chart.texts[i][j]), size=text.size, color=ink, ha="center", va="center"
        )
    if bar:
        add_colour_bar(figure, box, bar, colours)


def add_colour_bar(figure: StyledFigure, beside: Box, axis: AxisPlan, colours: Colormap) -> None:
    box = beside._replace(left=beside.right + COLOUR_BAR - 7, right=beside.right + COLOUR_BAR)
    axes = add_axes(figure, box, AxisPlan(Limits(0, 1)), axis, "right", boxed=True)
    edges, middles = np.linspace(*axis.limits[:2], _SHADES + 1), (np.arange(_SHADES) + 0.5) / _SHADES
    _paint(axes, np.array([0, 1]), edges, middles[:, None], colours, _SEAM)


def _cells(grid: Any, log: bool, dates: bool) -> tuple[np.ndarray, np.ndarray, Limits]:
    """The middles and edges of the cells along one axis, and its range."""
    if levels(grid):
        return np.arange(len(grid)), np.arange(len(grid) + 1) - 0.5, Limits(-0.5, len(grid) - 0.5)
    limits = limits_of(grid, log=log, whole=True)._replace(dates=dates)
    if len(grid) == 1:
        return np.array(grid), np.array(limits[:2]), limits
    at = np.log(grid) if limits.log else np.array(grid)
    edges = np.r_[1.5 * at[0] - at[1] / 2, (at[:-1] + at[1:]) / 2, 1.5 * at[-1] - at[-2] / 2]
    edges = np.exp(edges) if limits.log else edges
    return np.array(grid), edges, limits._replace(low=float(edges[0]), high=float(edges[-1]))


def _paint(
    axes: Axes, x: np.ndarray, y: np.ndarray, shares: np.ndarray, colours: Colormap, seam: float
) -> None:
    """One path for each shade: sharp, unlike an image, and far smaller than a path for each cell."""
    shades = np.minimum(np.floor(shares * _SHADES), _SHADES - 1)
    used, paths = np.unique(shades[np.isfinite(shares)]), []
    for shade in used:
        row, column = np.nonzero(shades == shade)
        corners = [(x[column + right], y[row + up]) for right, up in ((0, 0), (1, 0), (1, 1), (0, 1))]
        paths.append(Path.make_compound_path_from_polys(np.transpose(corners, (2, 0, 1))))
    # An edge in the cell's own colour closes the seams that viewers leave.
    fills = colours((used + 0.5) / _SHADES)
    axes.add_collection(PathCollection(paths, fc=fills, ec=fills, lw=seam), autolim=False)
