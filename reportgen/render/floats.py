"""Fill a PDF's pages, in two layouts. WeasyPrint has no page floats, so the blocks are put in order for it.

The galley gives every height, `paginate` plans the pages, and the second layout sets them.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from reportgen.render.galley import Extent, Galley, Render, Sizes, has_class, main_of, measure, pieces_of
from reportgen.render.matter import Matter, matter_of
from reportgen.render.pagination import TOLERATED_GAP, Page, paginate

_WHOLE_ROWS = (30, 20, 12)  # a longer table may split; a later limit holds only if pages would stay empty
_SLACKS = (2, 24)  # in CSS pixels; the second is for a plan that proved too tight
_CELL_SLACK = 0.01  # so that rounding cannot wrap a cell that is just wide enough


def render_with_floats(root: Element, render: Render, known: Sizes) -> tuple[Any, Sizes]:
    """WeasyPrint's document for `root`, which is left as it is, and the sizes that a later call may know."""
    if main_of(root) is None:
        return render(root, ""), {}
    galley = measure(root, render, known)
    for slack in _SLACKS:
        matter, pages = _plan(galley, slack)
        document = render(_arranged(root, galley, matter, pages), "")
        if len(document.pages) <= len(pages) or any(page.gap < 0 for page in pages):
            return document, galley.reusable
    return render(root, ""), galley.reusable


def _plan(galley: Galley, slack: float) -> tuple[Matter, list[Page]]:
    plans = []
    for whole_rows in _WHOLE_ROWS:
        matter = matter_of(galley, whole_rows)
        pages = paginate(matter.slices, matter.floats, galley.page_height - slack)
        asked = {at for at, each in enumerate(matter.slices) if each.cut == "forced"}
        worst = max((page.gap for page in pages[:-1] if page.end not in asked), default=0)
        plans.append((worst, matter, pages))
        if worst <= TOLERATED_GAP:
            break
    return min(plans, key=lambda plan: plan[0])[1:]


def _arranged(root: Element, galley: Galley, matter: Matter, pages: list[Page]) -> Element:
    """A copy of the tree in the order of its pages, with their breaks written in."""
    root, slices = deepcopy(root), matter.slices
    main: Any = main_of(root)
    blocks = list(main)
    sizes = {at: size for at, size in enumerate(galley.sizes) if size}
    for at, size in sizes.items():
        _fix_columns(blocks[at], size.columns)
    order: dict[int, Element] = {}
    for page in pages:
        starts = [at for at in range(page.start, page.end) if slices[at].starts_block]
        is_continued = page.start < page.end and not slices[page.start].starts_block
        top = min(starts, default=page.end)  # where floats that have waited stand
        placed = [(at, 1, matter.slice_places[at][0]) for at in starts]
        for at in page.floats:
            block = matter.float_blocks[at]
            placed.append((max(matter.floats[at].position, top), 0, block))
            _fit(blocks[block], sizes[block].pieces, page)
        order |= {block: blocks[block] for _, _, block in sorted(placed)}
        if not is_continued and page is not pages[0]:
            _add_style(blocks[min(placed)[2]], "break-before:page;margin-top:0")
        elif is_continued and slices[page.start].cut == "chosen":
            block, piece = matter.slice_places[page.start]
            _add_style(pieces_of(blocks[block])[piece], "break-before:page")
            _add_style(blocks[block], "break-inside:auto")
    main[:] = [*order.values(), *(block for at, block in enumerate(blocks) if at not in order)]
    return root


def _fix_columns(block: Element, widths: Sequence[float]) -> None:
    """Spares setting each cell twice more, at its narrowest and its widest."""
    if widths and (table := block.find(".//table")) is not None:
        widths = [width + _CELL_SLACK for width in widths]
        table.insert(0, columns := Element("colgroup"))
        for width in widths:
            SubElement(columns, "col", style=f"width:{width:.3f}px")
        _add_style(table, f"table-layout:fixed;width:{sum(widths):.3f}px")


def _fit(block: Element, pieces: Sequence[Extent], page: Page) -> None:
    _add_style(block, "break-inside:avoid")
    if page.padding:
        _add_style(block, f"padding:{page.padding:.1f}px 0")
    if page.scale < 1 and has_class(block, "figures"):
        for frame, box in zip(pieces_of(block), pieces, strict=False):
            _add_style(frame, f"width:{page.scale * box.width:.1f}px;height:{page.scale * box.height:.1f}px")


def _add_style(element: Element, style: str) -> None:
    element.set("style", f"{element.get('style', '')};{style}".lstrip(";"))
