"""Where pages end and where figures and tables go, chosen for the whole document at once.

Text keeps its order. A float may wait for a later page, a figure may shrink a little, and the room around
floats may grow. A beam search finds the pages that leave least empty and keep floats nearest their text.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Literal, NamedTuple

TOLERATED_GAP = 0.15  # of a page's text area; the aim is a fifth, and heights are only estimates
_UNNOTICED_GAP = 0.06
_SMALLEST_SCALE, _MOST_PADDING = 0.8, 0.025  # the latter of the text area, above and below a float
_PAGE_COST = 2  # other costs are on its scale: a float that waits one page costs 0.4
_BEAM, _ENDINGS = 20, 6

# How a page can end before a slice: wherever it is told to; only by being full; always.
Cut = Literal["chosen", "when full", "forced"]


@dataclass(frozen=True)
class Slice:
    """A strip of the text that stays on one page: a heading, a line, a list's item or a long table's row."""

    height: float
    lead: float = 0  # the space above it, which the top of a page drops
    cut: Cut = "chosen"
    starts_block: bool = True  # so that a float can stand before it
    keeps_next: bool = False
    repeated: float = 0  # the height of a table's header, if a page starts here
    is_inside_whole: bool = False  # of a table or an equation, which is better not split
    toll: float = 0  # the cost of each float that is carried past it
    is_table: bool = False


@dataclass(frozen=True)
class Float:
    position: int  # how many slices come before it
    height: float  # with the space around it
    shrinkable: float = 0  # the part of the height that is a picture
    is_table: bool = False


class Page(NamedTuple):
    start: int  # the slices that it holds
    end: int
    floats: tuple[int, ...]
    scale: float  # of its figures
    padding: float  # above and below each float
    gap: float  # the part that stays empty; negative if something is taller than a page


class _Progress(NamedTuple):
    slices: int
    figures: int
    tables: int


def paginate(slices: Sequence[Slice], floats: Sequence[Float], height: float) -> list[Page]:
    """Pages of `height` that hold everything, figures in their order and tables in theirs."""
    return _Search(slices, floats, height).best()


class _Search:
    def __init__(self, slices: Sequence[Slice], floats: Sequence[Float], height: float) -> None:
        self._slices, self._floats, self._height = [*slices, Slice(0)], floats, height
        self._bottoms = [0, *accumulate(each.lead + each.height for each in slices)]
        self._tolls = [0, *accumulate(each.toll for each in slices)]
        self._long_tables = [0, *accumulate(each.is_table for each in slices)]
        self._figures = [at for at, each in enumerate(floats) if not each.is_table]
        self._tables = [at for at, each in enumerate(floats) if each.is_table]

    def best(self) -> list[Page]:
        goal = _Progress(len(self._slices) - 1, len(self._figures), len(self._tables))
        beam: dict[_Progress, tuple[float, list[Page]]] = {_Progress(0, 0, 0): (0, [])}
        finished = []
        while beam:
            reached: dict[_Progress, tuple[float, list[Page]]] = {}
            for done, (cost, pages) in beam.items():
                for after, page in self._pages_from(done):
                    total = cost + self._cost(page, after, is_last=after == goal)
                    if after not in reached or total < reached[after][0]:
                        reached[after] = total, [*pages, page]
            if goal in reached:
                finished.append(reached.pop(goal))
            ranked = sorted(
                reached, key=lambda done: reached[done][0] - 1.25 * _PAGE_COST * self._amount(done)
            )
            beam = {done: reached[done] for done in ranked[:_BEAM]}
        return min(finished)[1] if finished else []

    def _amount(self, done: _Progress) -> float:
        placed = self._figures[: done.figures] + self._tables[: done.tables]
        return (self._bottoms[done.slices] + sum(self._floats[at].height for at in placed)) / self._height

    def _waiting(self, done: _Progress) -> list[Float]:
        rest = (self._floats[at] for at in self._figures[done.figures :] + self._tables[done.tables :])
        return [each for each in rest if each.position <= done.slices]

    def _cost(self, page: Page, after: _Progress, *, is_last: bool) -> float:
        gap = 0 if is_last or self._slices[page.end].cut == "forced" else max(0, page.gap)
        carried = sum(0.4 + self._tolls[page.end] - self._tolls[f.position] for f in self._waiting(after))
        awkward = 4 * self._slices[page.end].is_inside_whole + 2 * (is_last and page.gap > 0.88)
        stretched = 10 * (1 - page.scale) + 20 * page.padding * len(page.floats) / self._height
        return (
            _PAGE_COST
            + 60 * gap**2
            + (20 + 200 * gap) * (gap > TOLERATED_GAP)
            + carried
            + awkward
            + stretched
        )

    def _pages_from(self, done: _Progress) -> Iterator[tuple[_Progress, Page]]:
        reach = bisect_right(self._bottoms, self._bottoms[done.slices] + self._height)
        counts = (
            range(1 + self._most(queue, reach))
            for queue in (self._figures[done.figures :], self._tables[done.tables :])
        )
        for figures, tables in product(*counts):
            chosen = self._figures[done.figures :][:figures] + self._tables[done.tables :][:tables]
            skipped = [self._floats[at].position for at in self._tables[done.tables + tables :][:1]]
            for page in self._endings(done.slices, tuple(sorted(chosen))):
                # A table that waits must not be overtaken by a long one, which is part of the text.
                if all(self._long_tables[page.end] <= self._long_tables[at] for at in skipped):
                    yield _Progress(page.end, done.figures + figures, done.tables + tables), page

    def _most(self, queue: list[int], reach: int) -> int:
        near = [self._floats[at] for at in queue if self._floats[at].position <= reach]
        totals = list(accumulate(_SMALLEST_SCALE * each.height for each in near))
        return max(bisect_right(totals, self._height), bool(near))

    def _endings(self, start: int, chosen: tuple[int, ...]) -> Iterator[Page]:
        """The fullest few pages that start at a slice and hold the chosen floats."""
        slices, floats = self._slices, [self._floats[at] for at in chosen]
        shrinkable = sum(each.shrinkable for each in floats)
        has_float_on_top = slices[start].starts_block and any(each.position <= start for each in floats)
        top = self._bottoms[start] + slices[start].lead * (not has_float_on_top) - slices[start].repeated
        limit = top + self._height - sum(each.height for each in floats)
        for end in self._ends(start, floats, limit, limit + (1 - _SMALLEST_SCALE) * shrinkable):
            room = limit - self._bottoms[end]
            scale = max(0.3, 1 + room / shrinkable) if room < 0 and shrinkable else 1
            room += (1 - scale) * shrinkable
            padding = 0.0
            if (
                floats
                and slices[end].cut == "chosen"
                and (end < len(slices) - 1 or self._floats[chosen[-1] + 1 :])
            ):
                spare = max(0, room / self._height - _UNNOTICED_GAP) / (2 * len(floats))
                padding = min(spare, _MOST_PADDING) * self._height
            gap = (room - 2 * padding * len(floats)) / self._height
            yield Page(start, end, chosen, scale, padding, round(gap, 6))

    def _ends(self, start: int, floats: list[Float], limit: float, squeezed_limit: float) -> list[int]:
        """Where the text can stop: by `limit`, or a little later if the figures shrink."""
        slices, positions, first = self._slices, [each.position for each in floats], start + 1
        if floats:
            first = max(next(at for at in range(start, len(slices)) if slices[at].starts_block), *positions)
        last = bisect_right(self._bottoms, squeezed_limit) - 1
        last = next((at for at in range(start + 1, last) if slices[at].cut == "forced"), last)
        if slices[start].cut == "forced" and any(position <= start for position in positions):
            last = start  # floats that have waited stand before the author's break
        free = {start, len(slices) - 1, *positions}  # of a heading that would be left alone
        ends = [end for end in range(first, last + 1) if end in free or not slices[end - 1].keeps_next]
        if not ends:  # something that is taller than a page takes one alone
            return [first] if first < len(slices) and first - start + len(floats) == 1 else []
        fitting = [end for end in ends if self._bottoms[end] <= limit]
        told = [end for end in fitting[:-1] if slices[end].cut != "when full"]
        squeezed = [end for end in ends[len(fitting) :] if slices[end].cut != "when full"]
        return told[-_ENDINGS:] + fitting[-1:] + (squeezed or ends[len(fitting) :][:1])[:_ENDINGS]
