"""A figure's files. It is laid out once, and its images are pictures of its PDF."""

import re
from collections.abc import Collection
from io import BytesIO

import pypdfium2
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.text import Text

from reportgen.charts.draw.figure import StyledFigure
from reportgen.charts.draw.recording import recorded
from reportgen.charts.draw.truetype import abridged_font, truetype_outlines
from reportgen.charts.settings import own_settings
from reportgen.charts.types import FigureFormat


def files_of(figure: StyledFigure, formats: Collection[FigureFormat]) -> dict[FigureFormat, bytes]:
    texts, family = figure.findobj(Text), figure.small.family
    for text in texts:
        text.set_in_layout(False)  # or each tick label is laid out twice
    images: dict[FigureFormat, int] = {"png": figure.style.png_dpi, "tiff": figure.style.tiff_dpi}
    files: dict[FigureFormat, bytes] = {}
    # PDFium serves one thread at a time, as our settings do.
    with own_settings(), truetype_outlines(texts, family):
        drawing = recorded(figure)
        if "svg" in formats:
            FigureCanvasSVG(drawing).print_svg(file := BytesIO(), metadata={"Date": None})
            files["svg"] = file.getvalue()
        if "eps" in formats:
            with abridged_font(texts, family, drawing):
                drawing.savefig(file := BytesIO(), format="eps")
            files["eps"] = re.sub(rb"%%CreationDate: .*\n", b"", file.getvalue(), count=1)
        if {"pdf", *images} & set(formats):
            with abridged_font(texts, family, drawing):
                FigureCanvasPdf(drawing).print_pdf(file := BytesIO(), metadata={"CreationDate": None})
            files["pdf"] = file.getvalue()
        files |= {kind: _image(files["pdf"], kind, dpi) for kind, dpi in images.items() if kind in formats}
    return {kind: files[kind] for kind in formats}


def _image(pdf: bytes, kind: FigureFormat, dpi: int) -> bytes:
    """Without an alpha channel, which journals refuse."""
    with pypdfium2.PdfDocument(pdf) as document:
        page = document[0]
        scale = dpi / 72 * (1 - 1e-6)  # a size is rounded up, and its last digit must not add a pixel
        bitmap = page.render(scale, rev_byteorder=True)
        bitmap.to_pil().save(
            file := BytesIO(), kind, dpi=(dpi, dpi), compress_level=2, compression="tiff_lzw"
        )
        bitmap.close()
    return file.getvalue()
