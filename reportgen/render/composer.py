"""Places figures and tables by name, numbers them and the headings, and resolves cross-references."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TypeVar
from urllib.parse import unquote

from markupsafe import Markup

from reportgen.charts.sizes import figure_size
from reportgen.charts.types import Chart
from reportgen.errors import InputError, suggest
from reportgen.present.tabular import Tabular
from reportgen.render.citations import Citations
from reportgen.render.document import (
    IMAGE_TYPES,
    Contents,
    Document,
    DocumentPart,
    Figure,
    Heading,
    References,
    TableBlock,
)
from reportgen.render.escape import as_markdown
from reportgen.render.numbering import Numbering
from reportgen.render.tree import Node, parse, plain_text, walk
from reportgen.study.styles import Style

T = TypeVar("T")

# Templates write text, so what they place stands in it as a comment, which no escaped value can forge.
_PART = re.compile(r"<!--part (\d+)-->\n?")


@dataclass(frozen=True)
class Stock:
    """What can be placed. `describe(kind, name)` gives a caption, or alt text for the kind "alt"."""

    charts: Mapping[str, Chart]
    tables: Mapping[str, Tabular]
    describe: Callable[[str, str], str]
    style: Style
    read_file: Callable[[str], bytes]
    bibliography: str | None = None  # the BibTeX file, for `read_file`


class Composer:
    """Its public methods are what templates call. A first pass learns the numbers that the second quotes."""

    def __init__(self, stock: Stock, *, prefix: str = "", excerpts: bool = False) -> None:
        """Excerpts stand among an author's own headings: sections get no number, and a repeat is kept."""
        self._stock, self._prefix, self._excerpts = stock, prefix, excerpts
        self._known: dict[str, str] | None = None  # the label of each "kind:name"
        self._parts: list[DocumentPart] = []
        self.aliases: dict[str, str] = {}  # a section that has no heading, and the one under which it stands

    def compose(self, render: Callable[[], str]) -> Document:
        self._known = self._numbered(render())[1]
        tree, images = self._numbered(render())[0], {}
        citations = Citations(self._stock.bibliography, self._stock.read_file)
        _place_references(tree, citations.resolve(tree))
        tables = {
            name: citations.in_cells(t) if t.quotes_author else t for name, t in self._stock.tables.items()
        }
        contents = Contents(
            tuple(
                replace(node.part, title=_without_links(node))
                for node in tree
                if isinstance(node.part, Heading)
                and node.part.level == 2
                and (node.part.number or node.part.anchor == "references")
            )
        )
        for node in walk(tree):
            if isinstance(node.part, Contents):
                node.part = contents
            elif isinstance(node.part, TableBlock):
                node.part = replace(node.part, table=tables[node.part.name])
            elif node.kind == "maths":  # a bare % starts a comment, and would drop a number's unit
                node.text = re.sub(r"(?<=\d)%", r"\\%", node.text)
            elif node.kind == "image":
                node.attributes["src"], content = self._copy(unquote(node.attributes["src"]))
                images[node.attributes["src"]] = content
        return Document(tree, images, contents, tables)

    def figure(self, name: str, caption: str | None = None) -> Markup:
        size = figure_size(look_up(self._stock.charts, name, "figure"), self._stock.style)
        alt = self._describe("alt", name, None)
        return self.place(Figure(name, "", self._describe("figure", name, caption), alt, size))

    def table(self, name: str, caption: str | None = None) -> Markup:
        table = look_up(self._stock.tables, name, "table")
        return self.place(TableBlock(name, "", self._describe("table", name, caption), table))

    def contents(self) -> Markup:
        return self.place(Contents())

    def references(self) -> Markup:
        """Without it, the list stands before the first appendix, or else at the end."""
        return self.place(References())

    def anchor(self, name: str, numbered: bool = True, appendix: bool = False) -> Markup:
        """Names the heading on whose line it stands. From an appendix on, sections are lettered."""
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise InputError(f"The anchor {name!r} may hold only letters, digits, _ and -.")
        return Markup(
            f"<!--anchor {name} {'appendix' if appendix else 'numbered' if numbered else 'unnumbered'}-->"
        )

    def ref(self, target: str) -> Markup:
        """A link such as "Figure 3", from "figure:NAME", "table:NAME" or "section:NAME"."""
        if self._known is None:
            return Markup("?")
        target = self.aliases.get(target, target)
        if target not in self._known:
            raise InputError(f"Nothing in the chapter is named {target!r}. {suggest(target, self._known)}")
        return Markup(f"[{self._known[target]}](#{target.replace(':', '-')})".replace(" ", "\u00a0"))

    def see(self, target: str) -> Markup:
        """The link in parentheses, or nothing if the chapter leaves its target out."""
        return Markup(f" ({self.ref(target)})") if self.is_placed(target) else Markup()

    def is_placed(self, target: str) -> bool:
        """Never in the first pass, so nothing that is numbered may hang on the answer."""
        return self.aliases.get(target, target) in (self._known or ())

    def place(self, part: DocumentPart) -> Markup:
        self._parts.append(part)
        return Markup(f"\n\n<!--part {len(self._parts) - 1}-->\n\n")

    def _numbered(self, text: str) -> tuple[list[Node], dict[str, str]]:
        """The tree with its parts in place, and their labels."""
        tree, numbering = parse(text), Numbering(self._prefix, self._excerpts)
        for node in tree:
            if node.kind == "html_block" and (placed := _PART.fullmatch(node.text)):
                node.kind, node.text, node.part = "part", "", self._parts[int(placed[1])]
                node.children = parse(getattr(node.part, "caption", ""), inline=True)
        if any(_PART.search(node.text) for node in walk(tree)):
            raise InputError(
                "A figure, table or equation is placed inside code, a comment or a list. Move it out."
            )
        return numbering.apply(tree), numbering.labels

    def _describe(self, kind: str, name: str, own: str | None) -> str:
        if self._known is None:
            return ""
        return " ".join((self._stock.describe(kind, name) if own is None else own).split("\n")).strip()

    def _copy(self, path: str) -> tuple[str, bytes]:
        """A picture, named by content: it gives away no name and is never mistaken for the original."""
        suffix = path.rpartition(".")[2].lower()
        if suffix not in IMAGE_TYPES or ":" in path:
            raise InputError(
                f"The image {path!r:.80} must be a PNG, JPEG or SVG file under the study's folder."
            )
        content = self._stock.read_file(path)
        return f"images/{sha256(content).hexdigest()[:16]}.{suffix}", content


def _place_references(tree: list[Node], entries: list[Node]) -> None:
    """The list gets a heading, unless it follows one."""
    asked = [at for at, node in enumerate(tree) if isinstance(node.part, References)]
    later = [
        at
        for at, n in enumerate(tree)
        if getattr(n.part, "opens_appendix", False) or n.kind == "footnote_block"
    ]
    at = [*asked, *later, len(tree)][0]
    above = tree[at - 1] if at else Node("start")
    is_headed = above.tag in ("h1", "h2", "h3") and (
        asked or re.search("(?i)refer|biblio|literat|cited", plain_text([above]))
    )
    if entries and not is_headed:
        title = [Node("text", text="References")]
        entries = [Node("part", title, part=Heading(2, "references", "", "References")), *entries]
    tree[at:at] = entries
    tree[:] = [node for node in tree if not isinstance(node.part, References)]


def _without_links(heading: Node) -> str:
    """Its title, for a line of the contents, which is itself a link."""
    has_links = any(node.kind in ("link", "footnote_ref") for node in walk([heading]))
    return str(as_markdown(plain_text([heading]))) if has_links else heading.part.title


def look_up(named: Mapping[str, T], name: str, kind: str, where: str = "") -> T:
    if name not in named:
        raise InputError(f"{where}This study has no {kind} {name!r}. {suggest(str(name), named)}")
    return named[name]
