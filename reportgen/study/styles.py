"""What a venue asks of a figure. The venues themselves are in styles.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

_VENUES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_PER_INCH = {"in": 1.0, "mm": 25.4}
_PNG_DPI = 300

STYLE_NAMES = tuple(_VENUES)


@dataclass(frozen=True)
class Style:
    name: str
    column: float  # inches
    page: float
    title_size: float  # points
    text_size: float
    exponent_size: float
    fonts: tuple[str, ...]  # the first that the machine has is used
    png_dpi: int
    tiff_dpi: int


def load_style(
    name: str, *, width: float | None = None, font: str | None = None, dpi: int | None = None
) -> Style:
    """A venue's style, with the column `width` in inches, the `font` or the `dpi` replaced."""
    venue = _VENUES[name]
    per_inch = _PER_INCH[venue.get("unit", "in")]
    column = float(width or venue["column"] / per_inch)
    title_size, text_size, exponent_size = map(float, venue["sizes"])
    return Style(
        name=name,
        column=column,
        page=max(column, venue["page"] / per_inch),
        title_size=title_size,
        text_size=text_size,
        exponent_size=exponent_size,
        fonts=(font,) if font else tuple(venue["fonts"]),
        png_dpi=dpi or _PNG_DPI,
        tiff_dpi=dpi or venue["tiff_dpi"],
    )
