"""A figure on which everything is placed by measure, in points from its lower left corner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from reportgen.present.draw.files import StyledFigure
from reportgen.present.draw.pen import Pen
from reportgen.present.draw.rulers import GAP, RAISE, TICK, Ruler, tick_width
from reportgen.present.draw.ticks import Tick
from reportgen.present.sizes import KEY_SYMBOL
from reportgen.present.styles import Style

MARGIN = 2.5
_SYMBOL = 13.0  # the length of a key's line
_SHORTEST = 7.0  # an axis, however long its labels

Side = Literal["left", "bottom", "right"]
RulerFor = Callable[[float], Ruler]  # from the length of the axis


@dataclass(frozen=True)
class Box:
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return max(self.right - self.left, _SHORTEST)

    @property
    def height(self) -> float:
        return max(self.top - self.bottom, _SHORTEST)

    def above(self, height: float) -> "Box":
        return replace(self, bottom=self.bottom + height)

    def below(self, height: float) -> "Box":
        return replace(self, top=self.top - height)


@dataclass(frozen=True)
class Entry:
    """One item of a key."""

    label: str
    look: dict[str, Any]  # keywords of a line or, with a facecolor, of a patch


def fit(room: Box, x_for: RulerFor, y_for: RulerFor) -> tuple[Box, Ruler, Ruler]:
    """The largest axes that leave room for their labels, which in turn depend on the axes' lengths."""
    box = room.above(TICK + GAP)
    while True:  # the box only shrinks, and the rulers stop changing at the shortest length
        x, y = x_for(box.width), y_for(box.height)
        smaller = Box(
            max(box.left, room.left + max(y.depth, x.before)),
            max(box.bottom, room.bottom + x.depth),
            min(box.right, room.right - x.after),
            min(box.top, room.top - y.after),
        )
        if smaller.width > box.width - 0.2 and smaller.height > box.height - 0.2:
            return smaller, x, y
        box = smaller


class Sheet:
    def __init__(self, inches: tuple[float, float], style: Style) -> None:
        self.figure = StyledFigure(figsize=inches, dpi=style.png_dpi)
        self.pen = Pen(style)
        self.width, self.height = inches[0] * 72, inches[1] * 72
        self.room = Box(MARGIN, MARGIN, self.width - MARGIN, self.height - MARGIN)

    def write(self, x: float, y: float, text: str, size: float | None = None, **look: Any) -> None:
        if text:
            self.figure.text(x / self.width, y / self.height, text, **self.pen.properties(text, size), **look)

    def plot(self, room: Box, x_for: RulerFor, y_for: RulerFor, key: Sequence[Entry] = ()) -> Axes:
        """Axes that fill the room, under their key."""
        box, x, y = fit(self.under_key(room, key), x_for, y_for)
        self.key(room, key, box)
        return self.axes(box, x, y)

    def axes(self, box: Box, x: Ruler, y: Ruler, y_side: Side = "left") -> Axes:
        shares = (
            box.left / self.width,
            box.bottom / self.height,
            box.width / self.width,
            box.height / self.height,
        )
        axes = self.figure.add_axes(shares)
        self._rule(axes, box, x, "bottom")
        self._rule(axes, box, y, y_side)
        return axes

    def strokes(self, axes: Axes, lines: Sequence[Any], **look: Any) -> None:
        """Many lines, each of (x, y) points, as one artist."""
        if len(lines):
            gap = [(np.nan, np.nan)]
            points = np.concatenate([part for line in lines for part in (line, gap)])
            axes.add_line(Line2D(points[:, 0], points[:, 1], solid_capstyle="butt", **look))

    def shifted(self, axes: Axes, right: float) -> Any:
        """The axes' data coordinates, moved by so many points."""
        return axes.transData + ScaledTranslation(right / 72, 0, self.figure.dpi_scale_trans)

    def under_key(self, room: Box, entries: Sequence[Entry]) -> Box:
        rows = self._key_rows(entries, room.width)
        return room.below(sum(map(self._row_height, rows)) + (2 if rows else 0))

    def key(self, room: Box, entries: Sequence[Entry], over: Box) -> None:
        """Write the key at the top of the room, flush with the axes if it fits there."""
        rows = self._key_rows(entries, room.width)
        widest = max((sum(map(self._entry_width, row)) for row in rows), default=0.0)
        top = room.top
        for row in rows:
            x = max(room.left, min(over.left, room.right - widest + 8))
            for entry in row:
                self._symbol(x, top - self.pen.line / 2, entry.look)
                self.write(x + _SYMBOL + 3, top, entry.label, va="top")
                x += self._entry_width(entry)
            top -= self._row_height(row)

    def _key_rows(self, entries: Sequence[Entry], width: float) -> list[list[Entry]]:
        rows: list[list[Entry]] = []
        for entry in entries:
            entry = replace(
                entry, label=self.pen.wrap(entry.label, width - KEY_SYMBOL, 2 if len(entries) > 6 else 3)
            )
            if not rows or sum(map(self._entry_width, [*rows[-1], entry])) > width + 8:
                rows.append([])
            rows[-1].append(entry)
        return rows

    def _entry_width(self, entry: Entry) -> float:
        return KEY_SYMBOL + self.pen.width(entry.label)

    def _row_height(self, row: Sequence[Entry]) -> float:
        return 1.5 + max(self.pen.height(entry.label or " ") for entry in row)

    def _symbol(self, x: float, y: float, look: dict[str, Any]) -> None:
        left, middle, length = x / self.width, y / self.height, _SYMBOL / self.width
        if "facecolor" in look:
            half = 0.38 * self.pen.style.text_size / self.height
            self.figure.add_artist(Rectangle((left, middle - half), length, 2 * half, **look))
        else:
            xs = [left, left + length / 2, left + length]
            self.figure.add_artist(Line2D(xs, [middle] * 3, markevery=[1], **look))

    def _rule(self, axes: Axes, box: Box, ruler: Ruler, side: Side) -> None:
        level = side == "bottom"
        axis = axes.xaxis if level else axes.yaxis
        if ruler.span.log:
            (axes.set_xscale if level else axes.set_yscale)("log")
            axis.set_minor_locator(NullLocator())
        (axes.set_xlim if level else axes.set_ylim)(ruler.span.low, ruler.span.high)
        if side == "right":
            axes.yaxis.tick_right()
        powers = any(tick.exponent for tick in ruler.ticks)
        texts = ["" if powers else tick.text for tick in ruler.ticks]
        axis.set_tick_params(length=TICK if ruler.marks else 0, pad=GAP if ruler.marks else TICK + GAP)
        look = self.pen.properties("".join(texts)) | ({"rotation": 90, "ma": "right"} if ruler.turned else {})
        axis.set_ticks([tick.at for tick in ruler.ticks], texts, **look)
        for tick in ruler.ticks if powers else ():
            self._power(box, ruler, tick, side)

        title = self.pen.properties(ruler.title, self.pen.style.title_size)
        axis.set_label_text(ruler.title, **title, va="bottom" if side == "left" else "top")
        away = (ruler.reach + GAP) / (box.height if level else box.width)
        axis.set_label_coords(*{"bottom": (0.5, -away), "left": (-away, 0.5), "right": (1 + away, 0.5)}[side])

    def _power(self, box: Box, ruler: Ruler, tick: Tick, side: Side) -> None:
        """A label with an exponent. mathtext is slow, and would set that below the venue's least size."""
        style, width, share = self.pen.style, tick_width(self.pen, tick), ruler.span.share(tick.at)
        if side == "bottom":
            x, y = box.left + share * box.width - width / 2, box.bottom - ruler.reach + 0.3 * style.text_size
        else:
            x = box.left - TICK - GAP - width if side == "left" else box.right + TICK + GAP
            y = box.bottom + share * box.height - 0.33 * style.text_size
        self.write(x, y, tick.text)
        if tick.exponent:
            after = x + self.pen.width(tick.text) + 0.8
            self.write(after, y + RAISE * style.text_size, tick.exponent, style.exponent_size)
