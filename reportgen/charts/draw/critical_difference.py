"""Mean ranks on one axis, with a bar through the labels that cannot be told apart."""

from math import ceil, floor

import numpy as np

from reportgen.charts.draw import palette
from reportgen.charts.draw.axis import GAP, AxisPlan, number_axis, set_axis
from reportgen.charts.draw.figure import StyledFigure
from reportgen.charts.draw.layout import new_axes, under_legend
from reportgen.charts.draw.marks import segments
from reportgen.charts.draw.ticks import Limits
from reportgen.charts.sizes import CLIQUE_PITCH, ROW_LABEL_SHARE, clique_lanes, rank_labels
from reportgen.charts.types import CriticalDifference

_ARM = 7.0  # points by which a label's line passes the end of the axis


def draw_critical_difference(figure: StyledFigure, chart: CriticalDifference) -> None:
    text, room, lanes = figure.small, under_legend(figure, []), clique_lanes(chart)
    labels = (text.wrap(label, ROW_LABEL_SHARE * figure.width, 3) for label in rank_labels(chart))
    ranked = sorted(zip(chart.ranks, labels, strict=True), key=lambda pair: pair[0])
    half = ceil(len(ranked) / 2)
    left, right = ranked[:half], ranked[half:][::-1]  # outermost on top, so that no lines cross
    margins = [
        _ARM + GAP + max((text.width(label) for _, label in side), default=0) for side in (left, right)
    ]
    box = room.inset(left=margins[0], right=margins[1])
    best = floor(min(chart.ranks, default=1))
    limits = Limits(best, max(best + 1, ceil(max(chart.ranks, default=1))), whole=True)
    x = number_axis(figure, limits, chart.axis, box.width, most=16)
    box = box.inset(top=x.depth)
    axes = new_axes(figure, box, ["top"])
    set_axis(figure, axes.xaxis, x, "top", box.height)
    set_axis(figure, axes.yaxis, AxisPlan(Limits(box.height, 0)), "left", box.width)

    point = (limits.high - limits.low) / box.width  # in ranks
    first = CLIQUE_PITCH * (max(lanes.values(), default=-1) + 2)
    ys = first + (np.arange(half) + 0.5) * (box.height - first) / max(1, half)
    elbows = []
    for side, edge, x_edge, away in ((left, limits.low, box.left, -1), (right, limits.high, box.right, 1)):
        for (rank, label), y in zip(side, ys, strict=False):
            elbows.append([(rank, 0), (rank, y), (edge + away * _ARM * point, y)])
            align = "left" if away > 0 else "right"
            figure.write(x_edge + away * (_ARM + GAP), box.top - y, label, ha=align, va="center")
    segments(axes, elbows, color=palette.NOTE, linewidth=0.5, clip_on=False)
    # Dots show where a bar ends among close labels, and a bar of tied ones.
    bars = [[(rank, CLIQUE_PITCH * (lane + 1)) for rank in ranks] for ranks, lane in lanes.items()]
    segments(axes, bars, color=palette.BLUE, linewidth=1.6, marker="o", markersize=3, mew=0, clip_on=False)
