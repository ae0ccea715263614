"""Let a figure float past the text after it, where it would otherwise leave much of a page empty.

WeasyPrint has no page floats, so the page is laid out, measured, reordered and laid out again.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

_MARK = "block-"
_BOTTOM_MARGIN = 0.95 * 96  # in CSS pixels, as page.html.j2 sets it
_TOLERATED_GAP = 0.27  # of the page's height
_MOST_MOVES = 4


def render_with_floats(main: Element | None, render: Callable[[], Any]) -> Any:
    """`render` lays out the tree that holds `main`, as it then stands."""
    if main is None:
        return render()
    for position, block in enumerate(main):
        block.attrib.setdefault("id", f"{_MARK}{position}")
    document = render()
    moved: set[str] = set()
    while len(moved) < _MOST_MOVES and (figure := _float_one(main, document.pages, moved)):
        moved.add(figure)
        document = render()
    for page in document.pages:
        page.anchors = {name: box for name, box in page.anchors.items() if not name.startswith(_MARK)}
    return document


def _float_one(main: Element, pages: list[Any], moved: set[str]) -> str | None:
    blocks = list(main)
    names = [block.attrib["id"] for block in blocks]
    heights = {name: box[3] - box[1] for page in reversed(pages) for name, box in page.anchors.items()}
    for page, following in pairwise(pages):
        bottom = max((page.anchors[name][3] for name in names if name in page.anchors), default=page.height)
        gap = page.height - _BOTTOM_MARGIN - bottom
        first = next((at for at, name in enumerate(names) if name in following.anchors), None)
        if first is None or gap < _TOLERATED_GAP * page.height or names[first] in moved:
            continue
        if _is_figure(blocks[first]) and (place := _place_after(blocks, first, gap, heights)) > first:
            main.remove(blocks[first])
            main.insert(place, blocks[first])
            return names[first]
    return None


def _place_after(blocks: list[Element], start: int, gap: float, heights: dict[str, float]) -> int:
    """The last block needed to fill the gap. Figures keep their order, and a heading keeps its text."""
    place = start
    for position, block in enumerate(blocks[start + 1 :], start + 1):
        if _is_figure(block):
            break
        gap -= heights.get(block.attrib["id"], 0) + 12
        if block.tag not in ("h2", "h3"):
            place = position
            if gap <= 0:
                break
    return place


def _is_figure(block: Element) -> bool:
    return "figures" in block.get("class", "").split()
