"""A table file as a source of tables."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from reportgen import limits
from reportgen.errors import InputError
from reportgen.inputs.tables.cells import Cells, Conventions, check_column, numeric
from reportgen.inputs.tables.frames import FrameSource
from reportgen.inputs.tables.headers import Named
from reportgen.inputs.tables.numbers import usual_mark
from reportgen.inputs.tables.text_files import check_file, read_text
from reportgen.inputs.tables.totals import refuse_totals
from reportgen.study.data import Data
from reportgen.table import Column, Kind, Source, Table

if TYPE_CHECKING:
    from reportgen.inputs.tables.sheets import Sheet

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_LABELLED = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".sas7bdat": "read_sas7bdat"}
_OTHER_FORMATS = (".json", ".feather", ".rds", ".rda", ".rdata", ".pkl", ".zip", ".bz2", ".xz", ".xlsb")


def open_table(
    path: Path, settings: Data, named: Collection[str] = (), fits: Callable[[Source], object] | None = None
) -> Source:
    """The table at `path`. The columns that the study names show its separator, sheet and header row.

    Where they leave a choice of sheets, those for which `fits` raises an InputError are passed over.
    """
    check_file(path, limits.TABLE_BYTES)
    names = [settings.target, *settings.identities, *named]
    conventions = Conventions(
        settings.decimal, ".", settings.similar_labels, settings.date_order, ledger=True
    )
    suffix = path.suffix.lower()
    source: Named
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path.name} cannot be read in that format. Save it as CSV, xlsx or Parquet.")
    if suffix in (".parquet", ".pq"):
        from reportgen.inputs.tables.typed_files import ParquetSource

        source = ParquetSource(path, conventions)
    elif suffix in _LABELLED:
        from reportgen.inputs.tables.typed_files import LabelledSource

        source = LabelledSource(path, _LABELLED[suffix], settings.encoding, conventions)
    elif suffix in _WORKBOOKS:
        source = _open_workbook(path, settings.sheet, names, conventions, fits)
    else:
        content, is_guess = read_text(path, settings.encoding)
        source = text_source(content, path.name, names, conventions, settings.separator)
        source.encoding_is_guess = is_guess
    return _checked(source, settings)


def open_frame(frame: Any, name: str, settings: Data) -> Source:
    """A study's table that is already in memory."""
    if settings.wide and any(
        getattr(getattr(frame, "index", None), "names", ())
    ):  # as pandas' pivot leaves it
        frame = frame.reset_index(allow_duplicates=True)
    return _checked(FrameSource(frame, name), settings)


def _checked(source: Named, settings: Data) -> Source:
    if settings.check_totals:
        refuse_totals(source, settings.target)
        source.forget_warnings()
    return source


def _open_workbook(
    path: Path,
    sheet: str | int | None,
    names: Collection[str],
    conventions: Conventions,
    fits: Callable[[Source], object] | None,
) -> "SheetSource":
    from reportgen.inputs.tables.workbooks import read_sheets, require_one

    sheets = read_sheets(path, sheet, names)
    sources, faults = {}, []
    for title, (cells, name) in sheets.items():
        try:
            source = SheetSource(cells, name, conventions, "row")
            if fits and len(sheets) > 1:
                fits(source)
            sources[title] = source
        except InputError as error:
            faults.append(error)
    if not sources:
        raise faults[0]
    require_one(path, list(sources))
    return sources.popitem()[1]


def text_source(
    content: bytes, name: str, names: Collection[str], conventions: Conventions, separator: str | None = None
) -> "SheetSource":
    from reportgen.inputs.tables.delimited import read_delimited

    sheet, separator = read_delimited(content, name, names, separator)
    if separator == ";":  # the separator of countries where 1.234 is over a thousand
        conventions = replace(conventions, usual_decimal=None)
    return SheetSource(sheet, name, conventions, "line")


class SheetSource(Named):
    def __init__(
        self, sheet: "Sheet", name: str, conventions: Conventions, line_word: Literal["line", "row"]
    ) -> None:
        super().__init__(name, sheet.headers)
        if not len(sheet.lines):
            raise InputError(f"{name} has no rows under its header.")
        self.sheet = sheet
        self._rows = Table({}, sheet.lines, name, line_word)
        usual = usual_mark(chain.from_iterable(sheet.sample)) or conventions.usual_decimal
        self._conventions = replace(conventions, usual_decimal=usual)
        self._converted: dict[tuple[int, Kind], Column] = {}
        self.encoding_is_guess = False

    def position(self, name: str) -> int:
        try:
            return super().position(name)
        except InputError as error:
            doubt = "" if name.isascii() else self._doubt_encoding(self.headers)
            raise InputError(f"{error} {doubt}".strip()) from None

    def read(self, kinds: Mapping[str, Kind]) -> Table:
        return self.read_at({name: (self.position(name), kind) for name, kind in kinds.items()})

    def read_at(self, wanted: Mapping[str, tuple[int, Kind]]) -> Table:
        """Columns by position, since some have no name."""
        for position, _ in wanted.values():
            self._require_computed(position)
        self._convert([key for key in dict.fromkeys(wanted.values()) if key not in self._converted])
        for key in wanted.values() if self.encoding_is_guess else ():
            levels = self._converted[key].levels or ()
            if doubt := self._doubt_encoding([*levels, self.sheet.headers[key[0]]]):
                self._warnings.setdefault(self.sheet.headers[key[0]], doubt)
        return replace(self._rows, columns={name: self._converted[key] for name, key in wanted.items()})

    def _convert(self, wanted: list[tuple[int, Kind]]) -> None:
        decimal = self._conventions.decimal or self._conventions.usual_decimal
        likely = sorted({position for position, kind in wanted if kind != "label"})
        plain = self.sheet.plain_numbers(likely, decimal) if decimal and likely else {}
        others = sorted({position for position, kind in wanted if kind == "label" or position not in plain})
        encoded = dict(zip(others, self.sheet.cells(others), strict=True))
        for position, kind in wanted:
            header = self.sheet.headers[position]
            if kind != "label" and position in plain:
                column = check_column(numeric(plain[position]), header, self._rows)
                self._converted[position, "auto"] = self._converted[position, "number"] = column
            else:
                column = Cells(encoded[position], header, self._rows, self._conventions).convert(kind)
                self._converted[position, kind] = check_column(column, header, self._rows)

    def _require_computed(self, position: int) -> None:
        rows = np.array(self.sheet.uncomputed.get(position, []))
        if len(rows := rows[rows > self.sheet.header_line]):
            where = replace(self._rows, lines=rows).locate(rows > 0)
            raise InputError(
                f"{where}: column {self.sheet.headers[position]!r} "
                "holds formulas that were never computed. Open the file in a spreadsheet program, "
                "recalculate and save it, or write the values themselves."
            )

    def _doubt_encoding(self, texts: Iterable[object]) -> str:
        """A sentence that shows those of the texts that another code page would spell otherwise."""
        # Code pages share many letters, so each example shows a further one.
        examples = {letter: text for text in map(str, texts) if not text.isascii() for letter in text}
        foreign = dict.fromkeys(examples[letter] for letter in sorted(examples) if not letter.isascii())
        if not self.encoding_is_guess or not foreign:
            return ""
        shown = ", ".join(repr(text[:40]) for text in list(foreign)[:5])
        return (
            f"{self.name} is not Unicode, and was read as Windows-1252, which gives {shown}. "
            'If that is right, set encoding = "cp1252" under [data]; if not, name its code page, such as '
            '"cp1250" or "cp1251".'
        )
