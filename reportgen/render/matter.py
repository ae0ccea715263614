"""A galley as what `paginate` arranges: slices of text, and floats."""

from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from xml.etree.ElementTree import Element

from reportgen.render.galley import BlockSize, Galley, has_class, is_float
from reportgen.render.pagination import Cut, Float, Slice

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_SECTION_TOLL, _END_MATTER_TOLL, _PAGE_BREAK_TOLL = 2.5, 8, 20  # for a float that is carried past one


@dataclass
class Matter:
    """What is to be paginated, and where each bit of it comes from."""

    slices: list[Slice] = field(default_factory=list)
    slice_places: list[tuple[int, int]] = field(default_factory=list)  # its block, and its first piece
    floats: list[Float] = field(default_factory=list)
    float_blocks: list[int] = field(default_factory=list)


def matter_of(galley: Galley, whole_rows: int) -> Matter:
    """A table of more than `whole_rows` is part of the text, and may split."""
    shown = [(at, galley.blocks[at], size) for at, size in enumerate(galley.sizes) if size]
    beside_floats = (
        size.lead
        for (_, before, _), (_, block, size) in pairwise(shown)
        if is_float(before) or is_float(block)
    )
    margin = min(filter(None, beside_floats), default=galley.line) + 0.15 * galley.line
    matter = Matter()
    for index, (at, block, size) in enumerate(shown):
        is_table, is_after_break = has_class(block, "table"), bool(index) and size.starts_page
        is_long = is_table and (len(size.pieces) > whole_rows or size.height > 0.9 * galley.page_height)
        if is_float(block) and not (is_long or is_after_break):
            picture = 0 if is_table else max((piece.height for piece in size.pieces), default=0)
            matter.floats.append(Float(len(matter.slices), size.height + margin, picture, is_table))
            matter.float_blocks.append(at)
            continue
        slices, starts = _slices(galley, block, size)
        words, is_heading = "".join(block.itertext()).strip(), block.tag in _HEADINGS
        toll = _END_MATTER_TOLL if words.startswith(("References", "Appendix A")) else _SECTION_TOLL
        slices[0] = Slice(
            slices[0].height + (0 if index else size.lead),  # the first page keeps the space at its top
            size.lead if index else 0,
            "forced" if is_after_break else "chosen",
            toll=toll * is_heading + _PAGE_BREAK_TOLL * is_after_break,
            is_table=is_long,
        )
        introduces = any(_introduces(words, following) for _, following, _ in shown[index + 1 : index + 2])
        slices[-1] = replace(slices[-1], keeps_next=is_heading or introduces)
        matter.slices += slices
        matter.slice_places += [(at, piece) for piece in starts]
    return matter


def _introduces(words: str, following: Element) -> bool:
    is_maths = any(
        has_class(each, "display") or has_class(each, "equation") for each in (following, *following[:1])
    )
    return not is_float(following) and (words.endswith(":") or (is_maths and not words.endswith(".")))


def _slices(galley: Galley, block: Element, size: BlockSize) -> tuple[list[Slice], list[int]]:
    """With them, the piece that each starts at."""
    cut: Cut = "when full" if has_class(block, "equation") or not size.pieces else "chosen"
    alone = 2 if size.header else 1 if cut == "when full" else 0  # no fewer than three rows or two lines
    inner = [] if _stays_whole(block, size, galley.page_height) else _line_tops(size, galley.line)
    tops = [(0.0, 0), *inner[alone : len(inner) - alone], (size.height, 0)]
    inside = Slice(
        0,
        cut=cut,
        starts_block=False,
        # An equation's line starts above its first piece, by an amount that is not measured.
        repeated=size.header or galley.line * has_class(block, "equation"),
        is_inside_whole=bool(size.header) or has_class(block, "equation"),
    )
    slices = [replace(inside, height=bottom - top) for (top, _), (bottom, _) in pairwise(tops)]
    return slices, [piece for _, piece in tops[:-1]]


def _stays_whole(block: Element, size: BlockSize, page_height: float) -> bool:
    if size.height > page_height and size.pieces:
        return False
    if (
        not "".join(block.itertext()).strip()
        or block.tag in (*_HEADINGS, "nav")
        or has_class(block, "figures")
    ):
        return True
    if block.tag == "p":  # a picture or displayed maths makes its lines uneven
        return any(not has_class(picture, "inline") for picture in block.iter("img"))
    return size.height < (0.1 if size.pieces else 0.5) * page_height


def _line_tops(size: BlockSize, line: float) -> list[tuple[float, int]]:
    """Of each line but the first, with the piece that starts it."""
    if not size.pieces:
        lines = max(1, round(size.height / line))
        return [(at * size.height / lines, 0) for at in range(1, lines)]
    reached = list(accumulate((piece.bottom for piece in size.pieces), max))
    return [
        (piece.top, at) for at, piece in enumerate(size.pieces) if at and piece.top >= reached[at - 1] - 1
    ]
