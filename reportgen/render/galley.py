"""The blocks of a printed page, measured on an endless sheet. An earlier build's sizes are used again."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

Render = Callable[[Element, str], Any]  # lays out a tree, under one more style sheet

_GALLEY = """
@page galley { margin-bottom: -1000000px !important; @bottom-center { content: none !important } }
body { page: galley }
nav a::after { content: none !important }
#probe { page: probe }
#probe-area { position: absolute; top: 0; bottom: 0 }
"""


class Extent(NamedTuple):
    top: float  # in CSS pixels, from the top of its block
    bottom: float
    width: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


class BlockSize(NamedTuple):
    height: float
    lead: float  # the space above it
    starts_page: bool  # because the author asked for it
    pieces: tuple[Extent, ...]
    header: float  # the height of a table's
    columns: tuple[float, ...]  # their widths


Sizes = Mapping[str, BlockSize]  # by a hash of all that shapes each block


class Galley(NamedTuple):
    blocks: list[Element]
    sizes: list[BlockSize | None]  # None for a block that is not shown
    page_height: float  # of the text area
    line: float  # the height of a line of text
    reusable: Sizes


def main_of(root: Element) -> Element | None:
    """The element that holds the figures and tables."""
    return next((parent for parent in root.iter() if any(map(is_float, parent))), None)


def has_class(element: Element, name: str) -> bool:
    return name in element.get("class", "").split()


def is_float(block: Element) -> bool:
    return has_class(block, "figures") or has_class(block, "table")


def pieces_of(block: Element) -> list[Element]:
    """What a block may be split between, or else scaled by."""
    if block.tag in ("ul", "ol"):
        return block.findall("li")
    if block.tag == "table" or has_class(block, "table"):
        return block.findall(".//tbody/tr")
    return [each for each in block.iter() if has_class(each, "piece") or has_class(each, "frame")]


def measure(root: Element, render: Render, known: Sizes) -> Galley:
    """Only the blocks that are not `known` are laid out, each under the one before it."""
    main: Any = main_of(root)
    blocks: list[Element] = list(main)
    inside = set(main.iter())
    around = (
        each for each in root.iter() if each.tag == "style" or not (each in inside or each.tag == "title")
    )
    shared, own = _hash(around, str(main.attrib)), [_hash(block.iter()) for block in blocks]
    keys = [_hash([], shared, *own[max(0, at - 1) : at + 1]) for at in range(len(blocks))]
    new = {at for at, key in enumerate(keys) if key not in known}
    sheet = _Sheet(root, render, sorted(new | {at - 1 for at in new if at}))
    sizes = [sheet.sizes[at] if at in new else known[key] for at, key in enumerate(keys)]
    reusable = {key: size for key, size in zip(keys, sizes, strict=True) if size and size.height}
    # Margins meet across an empty block, so that the one before no longer settles the space above a block.
    if not reusable.keys() >= set(keys):
        return measure(root, render, {}) if known else Galley(blocks, sizes, *sheet.probe, {})
    return Galley(blocks, sizes, *sheet.probe, reusable)


def _hash(elements: Iterable[Element], *more: str) -> str:
    content = [(str(each.tag), each.attrib, each.text, each.tail, len(each)) for each in elements]
    return hashlib.sha256(repr((content, more)).encode()).hexdigest()[:32]


class _Sheet:
    def __init__(self, root: Element, render: Render, chosen: list[int]) -> None:
        marked = deepcopy(root)
        main: Any = main_of(marked)
        main[:] = blocks = [main[at] for at in chosen]
        parts = ((block, *pieces_of(block), *block.iter("thead"), *_column_heads(block)) for block in blocks)
        for at, element in enumerate(each for some in parts for each in some):
            element.set("id", element.get("id") or f"measured-{at}")  # WeasyPrint says where each id is
        probe = SubElement(main, "div", id="probe")  # an ordinary page, for its size and that of a line
        area, line = SubElement(probe, "div", id="probe-area"), SubElement(probe, "p", id="probe-line")
        line.text = "x"
        self._anchors = {
            name: (number, *edges)
            for number, page in reversed(list(enumerate(render(marked, _GALLEY).pages)))
            for name, edges in page.anchors.items()
        }
        self.probe = self._extents([area])[0].height, self._extents([line])[0].height
        self.sizes: dict[int, BlockSize | None] = dict.fromkeys(chosen)
        last_page, last_bottom = 0, self._anchors["probe-area"][2]
        for at, block in zip(chosen, blocks, strict=True):
            if anchor := self._anchors.get(block.attrib["id"]):
                page, _, top, _, bottom = anchor
                self.sizes[at] = BlockSize(
                    _rounded(bottom - top),
                    _rounded(max(0, top - last_bottom)),
                    page > last_page,
                    self._extents(pieces_of(block), top),
                    sum(each.height for each in self._extents(block.iter("thead"), top)),
                    tuple(each.width for each in self._extents(_column_heads(block))),
                )
                last_page, last_bottom = page, bottom

    def _extents(self, elements: Iterable[Element], origin: float = 0) -> tuple[Extent, ...]:
        found = filter(None, (self._anchors.get(each.attrib["id"]) for each in elements))
        return tuple(
            Extent(_rounded(top - origin), _rounded(bottom - origin), _rounded(right - left))
            for _, left, top, right, bottom in found
        )


def _column_heads(block: Element) -> list[Element]:
    return block.findall(".//thead/tr/th[@scope='col']") if has_class(block, "table") else []


def _rounded(length: float) -> float:
    """Its last digits depend on where on the sheet it was taken. The shift keeps them clear of a tie."""
    return round(length + 1.3e-7, 3)
