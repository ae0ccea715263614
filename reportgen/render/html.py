"""A document as one HTML page, for the screen, for print or to be turned into Word."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal
from xml.etree.ElementTree import TreeBuilder

import markdown
from markupsafe import Markup

from reportgen.render.document import Contents, Document, EquationDisplay, Figure, Front, Heading, data_uri
from reportgen.render.maths import for_word, set_maths
from reportgen.render.table_layout import TableLayout
from reportgen.render.templates import StudyFiles, blaming_the_template, html_environment
from reportgen.render.tree import Node, parse, plain_text, walk

Medium = Literal["screen", "print", "word"]


def to_html(document: Document, front: Front, files: StudyFiles, medium: Medium) -> str:
    """On screen a figure's source is "figure:NAME", to be filled in; in print it is an empty frame."""
    environment = html_environment(files)
    writer = _Writer(document, medium, environment)
    environment.filters |= {"inline": writer.inline, "data_uri": data_uri, "breakable": _breakable}
    with blaming_the_template(environment):
        if medium == "word":
            return writer.write(document.tree)
        has_contents = any(isinstance(node.part, Contents) for node in document.tree)
        return environment.get_template("page.html.j2").render(
            front=front,
            body=writer.write(document.tree),
            medium=medium,
            unplaced_contents=None if has_contents else document.contents,
            stylesheet=lambda name: Markup(files.get_source(environment, name)[0]),
        )


def _breakable(name: str) -> Markup:
    """A long name breaks between its parts before it breaks within one."""
    return Markup("<wbr>").join(re.split(r"(?<=[^\W\d][._])(?=[^\W\d])", name))


class _Writer:
    """Makes the elements that Python-Markdown renders, among raw HTML and that of the macros."""

    def __init__(self, document: Document, medium: Medium, environment: Any) -> None:
        self._document, self._medium, self._environment = document, medium, environment
        self._macros = "word.html.j2" if medium == "word" else "blocks.html.j2"
        self._markdown = markdown.Markdown(output_format="html")

    def inline(self, text: str) -> Markup:
        return text if isinstance(text, Markup) else self.write(parse(text, inline=True))

    def write(self, nodes: Sequence[Node]) -> Markup:
        builder = TreeBuilder()
        self._add(builder, Node("root", list(nodes), tag="div"))
        html = self._markdown.serializer(builder.close()).removeprefix("<div>").removesuffix("</div>")
        return Markup(self._markdown.postprocessors["raw_html"].run(html))

    def _add(self, builder: TreeBuilder, node: Node) -> None:
        node = self._as_element(node)
        if node.tag:
            builder.start(node.tag, {name: str(value) for name, value in node.attributes.items()})
        raw = node.kind.startswith("html")
        builder.data(self._markdown.htmlStash.store(node.text) if raw else node.text.replace("&", "&amp;"))
        for child in _paired(node.children):
            self._add(builder, child)
        if node.tag:
            builder.end(node.tag)
            builder.data("\n" * (node.kind != "root" and self._markdown.is_block_level(node.tag)))

    def _as_element(self, node: Node) -> Node:
        macros = self._environment.get_template(self._macros).module
        note = node.attributes.get("id", 0)
        note = note + 1 if node.kind.startswith("footnote") else 0
        match node.kind:
            case "part" | "figures":
                return Node("html", text=self._part(node, macros))
            case "maths":
                latex, kind = node.text.strip(), "inline" if node.markup == "$" else "display"
                maths = (
                    for_word(latex) if self._medium == "word" else set_maths(latex, inline=kind == "inline")
                )
                picture = macros.maths(maths, kind)
                return Node("html", text=picture, tag=node.tag and "p")
            case "image":
                path, alt = node.attributes["src"], plain_text(node.children)
                source = data_uri(self._document.images[path], path.rpartition(".")[2])
                return Node("image", tag="img", attributes=node.attributes | {"src": source, "alt": alt})
            case "paragraph" if self._medium == "word" and node.attributes.get("class") == "reference":
                style = {"id": node.attributes["id"], "data-custom-style": "Bibliography"}
                return Node("entry", [replace(node, attributes={})], tag="div", attributes=style)
            case "paragraph" if any(
                n.tag == "em" and re.search(r"\S{24}", plain_text([n])) for n in walk([node])
            ):
                return replace(
                    node, attributes={"class": "ragged"} | node.attributes
                )  # justified, it would gape
            case "fence" | "code_block":
                return Node("code", [Node("code", text=node.text, tag="code")], tag="pre")
            case "softbreak":
                return replace(node, tag="")
            case "footnote_ref":
                link = {"href": f"#fn{note}", "role": "doc-noteref"}
                return Node("link", [Node("text", text=str(note), tag="sup")], tag="a", attributes=link)
            case "footnote":
                return replace(node, tag="li", attributes={"id": f"fn{note}"})
            case "footnote_block":
                notes = [replace(node, kind="ordered_list", tag="ol")]
                return Node(
                    "notes", notes, tag="section", attributes={"class": "footnote", "role": "doc-endnotes"}
                )
        return node

    def _part(self, node: Node, macros: Any) -> str:
        if node.kind == "figures":
            figures = [replace(each.part, caption=self.write(each.children)) for each in node.children]
            return macros.Figures(figures, self._medium)
        match node.part:
            case Heading():
                return macros.Heading(replace(node.part, title=self.write(node.children)))
            case Contents():
                return macros.Contents(node.part)
            case EquationDisplay():
                latex, legend = node.part.narrow
                return macros.Equation(replace(node.part, narrow=(for_word(latex), legend)))
        grid = TableLayout(node.part.table)
        return macros.TableBlock(
            replace(node.part, caption=self.write(node.children), table=grid.flat, grid=grid)
        )


def _paired(nodes: Sequence[Node]) -> list[Node]:
    """With each figure in a row, a node of the kind "figures". Two narrow ones share a row."""
    rows: list[Node] = []
    for node in nodes:
        if not isinstance(node.part, Figure):
            rows.append(node)
        elif (
            rows
            and rows[-1].kind == "figures"
            and [n.part.wide for n in (*rows[-1].children, node)] == [False] * 2
        ):
            rows[-1].children.append(node)
        else:
            rows.append(Node("figures", [node]))
    return rows
