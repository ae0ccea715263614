"""Stand-in fonts for matplotlib to embed.

It embeds every font as TrueType, which makes an invalid PDF or EPS file of a font of PostScript outlines,
as most Chinese and Japanese fonts are. And it parses the whole of a font again for each file.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from matplotlib.text import Text

from reportgen.charts.fonts import COMMON, abridged, family_with, font_of

_EM = 1000


@contextmanager
def truetype_outlines(texts: Sequence[Text], main: str) -> Iterator[None]:
    """Within the block, text that needs PostScript outlines is set in a copy of its glyphs."""
    postscript = {c for c in _characters(texts) if "glyf" not in font_of(family_with(c, main) or main)}
    if not (texts := [text for text in texts if postscript.intersection(text.get_text())]):
        yield
        return
    with _standing_in(texts) as path:
        _write_font(path, _characters(texts) | set("lp"), main)  # a legend measures "lp" in each label's font
        yield


@contextmanager
def abridged_font(texts: Sequence[Text], main: str, drawing: Figure) -> Iterator[None]:
    """Within the block, a drawing of common characters is set in a smaller copy of its font."""
    is_served = (
        os.name == "posix"  # elsewhere the file cannot be removed while matplotlib holds it open
        and "glyf" in font_of(main)
        # Two fonts would be written in the order of their paths, and a temporary one's varies.
        and all(text.get_fontweight() == "normal" for text in texts)
        and all(c in COMMON and family_with(c, main) == main for c in _characters(texts))
    )
    if not (texts and is_served):
        yield
        return

    def drop_kerning(_: object) -> None:  # the text is set by now, and it is slow to embed
        path.unlink()
        path.write_bytes(abridged(main).outlines)

    with _standing_in(texts) as path:
        path.write_bytes(abridged(main).whole)
        hook = drawing.canvas.mpl_connect("draw_event", drop_kerning)
        try:
            yield
        finally:
            drawing.canvas.mpl_disconnect(hook)


def _characters(texts: Sequence[Text]) -> set[str]:
    return set("".join(text.get_text() for text in texts)) - {"\n"}


@contextmanager
def _standing_in(texts: Sequence[Text]) -> Iterator[Path]:
    """Within the block the texts are set in this font file, which the caller writes."""
    with ExitStack() as undo:
        path = Path(undo.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)), "glyphs.ttf")
        for text in texts:
            undo.callback(text.get_fontproperties().set_file, None)
            text.get_fontproperties().set_file(path)
        yield path


def _write_font(path: Path, characters: set[str], main: str) -> None:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens import cu2quPen, recordingPen, transformPen, ttGlyphPen

    names = {0: ".notdef"} | {ord(c): f"u{ord(c):04X}" for c in sorted(characters)}
    glyphs, metrics = {}, {}
    for code, name in names.items():
        font = font_of(family_with(chr(code), main) or main if code else main)
        source, scale = font.getGlyphSet(), _EM / font["head"].unitsPerEm
        glyph = source[font.getBestCmap().get(code, ".notdef")]
        glyph.draw(outline := recordingPen.DecomposingRecordingPen(source))
        quadratic = cu2quPen.Cu2QuPen(pen := ttGlyphPen.TTGlyphPen(None), 1, "glyf" not in font)
        outline.replay(transformPen.TransformPen(quadratic, (scale, 0, 0, scale, 0, 0)))
        glyphs[name] = pen.glyph()
        glyphs[name].recalcBounds(None)
        metrics[name] = round(glyph.width * scale), glyphs[name].xMin
    builder, head = FontBuilder(_EM), font_of(main)["head"]
    builder.updateHead(created=head.created, modified=head.modified)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({code: name for code, name in names.items() if code})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=750, descent=-250)
    builder.setupNameTable({"familyName": "FigureText", "styleName": "Regular", "psName": "FigureText"})
    builder.setupPost()
    builder.save(path)
