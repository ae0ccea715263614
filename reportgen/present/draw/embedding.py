"""The subsets of fonts that PDF and EPS files embed.

matplotlib parses the whole font again for every file, and labels PostScript outlines (most Chinese and
Japanese fonts) as TrueType, which makes an invalid file. It has no public hook for this, so its subsetter
is replaced while a figure is saved.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from matplotlib.backends import _backend_pdf_ps
from matplotlib.font_manager import FontPath


@contextmanager
def truetype_subsets() -> Iterator[None]:
    original = _backend_pdf_ps.get_glyphs_subset
    _backend_pdf_ps.get_glyphs_subset = _subset
    try:
        yield
    finally:
        _backend_pdf_ps.get_glyphs_subset = original


@cache
def outlines(path: FontPath) -> tuple[TTFont, Any]:
    font = TTFont(path.path, fontNumber=path.face_index)
    return font, font.getGlyphSet()


@cache
def _glyph(path: FontPath, name: str) -> Any:
    font, glyphs = outlines(path)
    glyphs[name].draw(recording := DecomposingRecordingPen(glyphs))
    recording.replay(Cu2QuPen(pen := TTGlyphPen(None), max_err=1, reverse_direction="glyf" not in font))
    return pen.glyph()


@contextmanager
def _subset(path: FontPath, indices: Iterable[int]) -> Iterator[SimpleNamespace]:
    font, glyphs = outlines(path)
    names = {index: font.getGlyphName(index) for index in sorted({0, *indices})}
    builder = FontBuilder(font["head"].unitsPerEm)
    builder.updateHead(created=font["head"].created, modified=font["head"].modified)
    builder.setupGlyphOrder(list(names.values()))
    builder.setupGlyf({name: _glyph(path, name) for name in names.values()})
    builder.setupHorizontalMetrics(
        {name: (glyphs[name].width, _glyph(path, name).xMin) for name in names.values()}
    )
    builder.setupHorizontalHeader(ascent=font["hhea"].ascent, descent=font["hhea"].descent)
    builder.setupPost(keepGlyphNames=False)
    yield SimpleNamespace(font=builder.font, glyph_index_map={old: new for new, old in enumerate(names)})
