"""Which font draws which character. The fonts that come with matplotlib are read without importing it."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from reportgen.charts.settings import own_settings
from reportgen.errors import InputError, suggest

_BUNDLED = {"DejaVu Sans": "DejaVuSans.ttf", "STIXGeneral": "STIXGeneral.ttf"}
# Latin-1, Greek, and the signs that labels are made with.
COMMON = frozenset(map(chr, (*range(0x20, 0x7F), *range(0xA0, 0x100), *range(0x391, 0x3CA)))) | set(
    "−–—…‘’“”≤≥"
)


@cache
def main_family(wanted: tuple[str, ...]) -> str:
    """The first of the families that the machine has."""
    for name in wanted:
        for family in [name] if name in _BUNDLED else _installed():
            if family.casefold() == name.casefold():
                return family
    raise InputError(
        f"output.font: this machine has no font {wanted[0]!r}. {suggest(wanted[0], _installed())}"
    )


@cache
def advances(family: str) -> dict[int, float]:
    """The width of each character that the family has, in ems, by code point."""
    font = _open(family)
    widths, em = font["hmtx"].metrics, font["head"].unitsPerEm
    return {code: widths[name][0] / em for code, name in (font.getBestCmap() or {}).items()}


@cache
def font_of(family: str) -> Any:
    """The family's regular face, as a fontTools TTFont. It loads lazily: use it under `own_settings`."""
    return _open(family)


class FontFiles(NamedTuple):
    whole: bytes
    outlines: bytes  # the same glyphs, without the tables that choose and space them


@cache
def abridged(family: str) -> FontFiles:
    """The family's regular face with only the `COMMON` characters."""
    from fontTools import subset

    options = subset.Options(legacy_kern=True, notdef_outline=True, glyph_names=True)  # EPS draws by name
    font, cutter = _open(family), subset.Subsetter(options)
    font.recalcTimestamp = font.recalcBBoxes = False
    cutter.populate(text="".join(COMMON))
    cutter.subset(font)
    font.save(whole := BytesIO())
    for table in {"GSUB", "GPOS", "GDEF", "kern", "MATH"}.intersection(font.keys()):
        del font[table]
    font.save(outlines := BytesIO())
    return FontFiles(whole.getvalue(), outlines.getvalue())


def _open(family: str) -> Any:
    from fontTools.ttLib import TTFont

    if family in _BUNDLED:
        package = Path(str(getattr(find_spec("matplotlib"), "origin", ""))).parent
        return TTFont(package / "mpl-data" / "fonts" / "ttf" / _BUNDLED[family])
    path = _path(family)
    return TTFont(path.path, fontNumber=path.face_index)


@cache
def family_with(character: str, main: str) -> str | None:
    """The main family if it has the character, else the best that has."""
    near = next((family for family in (main, *_BUNDLED) if ord(character) in _code_points(family)), None)
    return near or next((family for family in _installed() if ord(character) in _code_points(family)), None)


@cache
def _code_points(family: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    return frozenset(get_font(_path(family)).get_charmap())


def _path(family: str) -> Any:
    with own_settings():
        from matplotlib.font_manager import FontProperties, findfont

        return findfont(FontProperties(family=[family]), fallback_to_default=False)


@cache
def _installed() -> tuple[str, ...]:
    """The machine's families, best stand-in first."""
    with own_settings():
        from matplotlib import get_data_path
        from matplotlib.font_manager import findSystemFonts, fontManager

        # matplotlib never looks for fonts that were installed after it made its list.
        for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
            with suppress(OSError, RuntimeError, ValueError):  # not a font of outlines
                fontManager.addfont(path)
        # Of two files for one font the first is used, and the list is made in no fixed order.
        fontManager.ttflist = sorted(
            fontManager.ttflist, key=lambda font: (not font.fname.startswith(get_data_path()), font.fname)
        )
    names = {font.name for font in fontManager.ttflist if Path(font.fname).is_file()}
    # Last Resort draws a box for everything, and TeX's fonts keep their symbols at other characters' codes.
    false_friends = ("lastresort", ".lastresort", "cm", "stixnonuni")
    usable = (name for name in names if not name.replace(" ", "").lower().startswith(false_friends))
    # Of Noto's regional CJK families, JP is the one that fontconfig gives to the report's own text.
    return tuple(sorted(usable, key=lambda n: ("Mono" in n, "Sans" not in n, "CJK JP" not in n, n)))
