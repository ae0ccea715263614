"""The printed page, laid out and tagged by WeasyPrint, with an empty frame for each figure."""

import ctypes.util
import io
import logging
import platform
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from reportgen.errors import InputError, ReportgenError
from reportgen.render.floats import render_with_floats
from reportgen.render.galley import Sizes
from reportgen.render.lock import one_thread
from reportgen.workers import is_alone

_FRAME = "frame-"
_PROSE = ("p", "li", "figcaption", "td", "h1", "h2", "h3", "em", "strong")
_WITHOUT_ALT = 'Image "%s" has no required alt description'
_INSTALL_PANGO = {
    "Darwin": "brew install pango",
    "Windows": "pacman -S mingw-w64-ucrt-x86_64-pango (in MSYS2)",
    "fedora": "sudo dnf install pango",
    "rhel": "sudo dnf install pango",
    "arch": "sudo pacman -S pango",
    "alpine": "apk add pango harfbuzz-subset",
    "suse": "sudo zypper install libpango-1_0-0",
    "debian": "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
}


@dataclass(frozen=True)
class Layout:
    pdf: bytes
    frames: Mapping[str, int]  # the page of each figure, from 0
    missing_glyphs: str
    sizes: Sizes  # of its blocks, for a later layout


def load_weasyprint() -> Any:
    try:
        with ExitStack() as changed:
            if is_alone():  # these are the whole process's
                changed.enter_context(_without_windows_names())
                changed.enter_context(redirect_stdout(io.StringIO()))  # for its banner on failure
                changed.enter_context(redirect_stderr(io.StringIO()))
            import weasyprint
    except OSError:
        raise ReportgenError(
            f"The PDF needs Pango, which is not installed. Run: {_install_command()}"
        ) from None
    return weasyprint


@contextmanager
def _without_windows_names() -> Iterator[None]:
    """WeasyPrint tries each library's Windows names first. On Linux, each miss would run a compiler."""
    find = ctypes.util.find_library

    def find_unless_hopeless(name: str) -> str | None:
        return None if sys.platform == "linux" and re.search(r"-\d$|\.dll$|\.dylib$", name) else find(name)

    ctypes.util.find_library = find_unless_hopeless
    try:
        yield
    finally:
        ctypes.util.find_library = find


def lay_out(
    html: str, alts: Mapping[str, str] | None = None, *, archival: bool = False, known: Sizes | None = None
) -> Layout:
    """`alts` are the figures' alternative texts, by name. An `archival` file is PDF/A-2u."""
    weasyprint = load_weasyprint()
    from cssselect2 import ElementWrapper
    from weasyprint.text.fonts import FontConfiguration

    refused: list[str] = []

    class Offline(weasyprint.URLFetcher):  # type: ignore[name-defined]
        def fetch(self, url: str, headers: Any = None) -> Any:
            if font := _fonts().get(url):
                return weasyprint.urls.URLFetcherResponse(url, font.read_bytes())
            if not url.startswith("data:"):
                refused.append(url)
            return super().fetch(url, headers)

    with one_thread(), _records() as records, ExitStack() as cleanup:
        source = weasyprint.HTML(string=html, url_fetcher=Offline(allowed_protocols={"data"}))
        root, fonts, images = source.etree_element, FontConfiguration(), {}  # type: ignore[var-annotated]
        cleanup.callback(fonts.__del__)  # removes its copies of the fonts; a worker would exit first
        root.attrib.setdefault("lang", "en")
        names = _fill_frames(root, alts or {})
        _detach_spaces(root)
        options = {"pdf_tags": True, "pdf_variant": "pdf/a-2u" if archival else None}

        def render(tree: Element, css: str) -> Any:
            source.etree_element, source.wrapper_element = tree, ElementWrapper.from_html_root(tree)
            sheets = [weasyprint.CSS(string=css)] if css else None
            return source.render(font_config=fonts, cache=images, stylesheets=sheets, **options)

        document, sizes = render_with_floats(root, render, known or {})
        pdf = document.write_pdf(uncompressed_pdf=True, **options)
    errors = [record for record in records if record.levelno >= logging.ERROR and record.msg != _WITHOUT_ALT]
    problems = refused or [record.getMessage() for record in errors]
    if problems:
        raise InputError(
            f"The PDF cannot use {problems[0]:.200}. Rendering reaches no network; "
            "link an image under the study's folder as ![text](file.png)."
        )
    pages = {name: number for number, page in enumerate(document.pages) for name in page.anchors}
    frames = {name: pages.get(_FRAME + name, 0) for name in names}
    missing = {str(record.args[0]) for record in records if str(record.msg).startswith(".notdef")}
    return Layout(pdf, frames, "".join(sorted(missing)), sizes)


def placeholder_size(frame: int) -> tuple[int, int]:
    """In pixels. A PDF gives its pictures no names, so an unlikely size says which frame one fills."""
    return 1009 + frame, 1


def _fill_frames(root: Element, alts: Mapping[str, str]) -> list[str]:
    from PIL import Image

    from reportgen.render.document import data_uri  # which loads NumPy

    frames = {
        each.attrib["id"].removeprefix(_FRAME): each
        for each in root.iter("div")
        if each.get("id", "").startswith(_FRAME)
    }
    for at, (name, frame) in enumerate(frames.items()):
        Image.new("L", placeholder_size(at), 255).save(file := io.BytesIO(), "png")
        style = "display:block;width:100%;height:100%;margin:0"
        SubElement(frame, "img", src=data_uri(file.getvalue(), "png"), alt=alts.get(name, name), style=style)
    return list(frames)


def _detach_spaces(root: Element) -> None:
    """WeasyPrint ends a line after the first word of a run of text that fits but for its last space."""
    for parent in [each for each in root.iter() if each.tag in _PROSE and len(each)]:
        children: list[Element] = []
        for child in parent:
            holder, side = (children[-1], "tail") if children else (parent, "text")
            text = getattr(holder, side) or ""
            if " " in text.strip(" \n") and text[-1] in " \n":
                setattr(holder, side, text.rstrip(" \n"))
                children.append(Element("span"))
                children[-1].text = " "
            children.append(child)
        parent[:] = children


def font_folder() -> Path:
    """matplotlib's fonts, found without importing it."""
    package = find_spec("matplotlib")
    return Path(str(package and package.origin)).parent / "mpl-data" / "fonts" / "ttf"


@cache
def _fonts() -> dict[str, Path]:
    """Under the addresses that the style sheet uses."""
    return {f"font:{path.name}": path for path in font_folder().glob("*.ttf")}


@contextmanager
def _records() -> Iterator[list[Any]]:
    records: list[logging.LogRecord] = []
    logger, thread = logging.getLogger("weasyprint"), threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if is_ours := threading.get_ident() == thread:
            records.append(record)
        return not is_ours  # and off the terminal

    logger.addFilter(keep)
    try:
        yield records
    finally:
        logger.removeFilter(keep)


def _install_command() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    systems = [platform.system(), release.get("ID"), *release.get("ID_LIKE", "").split(), "debian"]
    return next(_INSTALL_PANGO[system] for system in systems if system in _INSTALL_PANGO)
