"""The typesetter's job: a document as the HTML page and as the PDF's layout. It can run in a worker."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reportgen.render.galley import Sizes
from reportgen.render.maths import load_ziamath
from reportgen.render.pdf import Layout, lay_out, load_weasyprint

if TYPE_CHECKING:
    from reportgen.render.document import Document, Front
    from reportgen.render.templates import StudyFiles


@dataclass(frozen=True)
class Typeset:
    screen: str | None  # its figures are still to be filled in
    layout: Layout | None
    linked_files: dict[str, str]


def prepare(formats: Collection[str]) -> None:
    """Loads what `typeset` will need."""
    if "pdf" in formats:
        load_weasyprint()
    if {"html", "pdf"} & set(formats):
        import reportgen.render.html  # noqa: F401

        load_ziamath()


def typeset(
    document: "Document",
    front: "Front",
    files: "StudyFiles",
    formats: Collection[str],
    known: Sizes | None = None,
) -> Typeset:
    """`known` are the sizes of an earlier layout."""
    if not {"html", "pdf"} & set(formats):
        return Typeset(None, None, {})
    from reportgen.render.html import to_html

    screen = to_html(document, front, files, "screen") if "html" in formats else None
    layout = None
    if "pdf" in formats:
        alts = {figure.name: figure.plain_alt for figure in document.figures}
        layout = lay_out(to_html(document, front, files, "print"), alts, archival=front.archival, known=known)
    return Typeset(screen, layout, files.linked_files)
