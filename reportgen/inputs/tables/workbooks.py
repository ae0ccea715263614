"""The sheets of a spreadsheet."""

import zlib
from collections.abc import Collection
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from reportgen import limits
from reportgen.errors import InputError, suggest
from reportgen.inputs.tables.headers import cell_text, filled, find_header_row
from reportgen.inputs.tables.numbers import STORED
from reportgen.inputs.tables.sheets import RawCells, Sheet
from reportgen.inputs.tables.workbook_xml import (
    FEW_CELLS,
    Merge,
    check_extent,
    check_xlsx,
    survey_ods,
    uncomputed_formulas,
)
from reportgen.models.levels import fold

_DAMAGE = (CalamineError, BadZipFile, zlib.error, ParseError, KeyError, EOFError, OSError, RuntimeError)


def read_workbook(path: Path, sheet: str | int | None, names: Collection[str]) -> tuple[Sheet, str]:
    """The sheet asked for, or else the one whose header holds most of `names`; and what to call it."""
    sheets = read_sheets(path, sheet, names)
    require_one(path, list(sheets))
    return sheets.popitem()[1]


def read_sheets(path: Path, sheet: str | int | None, names: Collection[str]) -> dict[str, tuple[Sheet, str]]:
    """By title, the sheet asked for, or else all whose headers hold most of `names`; each with its name."""
    try:
        with ExitStack() as opened:
            workbook = _Workbook(path, opened)
            titles = workbook.best(names) if sheet is None else [workbook.named(sheet)]
            return {title: (workbook.sheet(title, names), workbook.name(title)) for title in titles}
    except (*_DAMAGE, UnicodeError) as error:
        raise InputError(
            f"{path.name} is damaged, encrypted or no workbook ({error}). Save it again."
        ) from None


def require_one(path: Path, titles: list[str]) -> None:
    if len(titles) > 1:
        raise InputError(
            f"{path.name}: the sheets {', '.join(map(repr, titles))} all have the study's columns. "
            f'Choose one under [data], such as sheet = "{titles[0]}".'
        )


class _Workbook:
    def __init__(self, path: Path, opened: ExitStack) -> None:
        self._file_name, file = path.name, opened.enter_context(path.open("rb"))
        self._xlsx, self._is_ods = None, False
        merges: list[list[Merge]] = []
        if file.read(2) == b"PK":  # the content decides, since an .xls is often a renamed .xlsx
            archive = opened.enter_context(ZipFile(path))
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.enforce(unpacked, limits.TABLE_BYTES, path.name, "bytes once unpacked")
            self._is_ods = "content.xml" in archive.namelist()
            if self._is_ods:
                merges = survey_ods(archive, path.name)
            else:
                self._xlsx = archive
        file.seek(0)
        self._book = opened.enter_context(CalamineWorkbook.from_filelike(file))
        self._ods_merges = dict(zip(self._book.sheet_names, merges, strict=False))
        self._titles = [
            each.name for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
        ]
        if not self._titles:
            raise InputError(f"{path.name} has no sheet of cells.")
        self._cells = lru_cache(4)(self._read_cells)  # a sheet is read to be chosen, and again to be used
        opened.callback(self._cells.cache_clear)

    def name(self, title: str) -> str:
        return f"{self._file_name} (sheet {title!r})" if len(self._titles) > 1 else self._file_name

    def named(self, sheet: str | int) -> str:
        for title in self._titles:
            if fold(title) == fold(str(sheet)):
                return title
        if isinstance(sheet, int) and 1 <= sheet <= len(self._titles):
            return self._titles[sheet - 1]
        advice = suggest(str(sheet), self._titles)
        raise InputError(f"{self._file_name} has no sheet {sheet!r} (they count from 1). {advice}")

    def best(self, names: Collection[str]) -> list[str]:
        if len(self._titles) == 1:
            return self._titles
        heads = {title: _rows(self._cells(title), limits.TITLE_ROWS + 1) for title in self._titles}
        scores = {title: find_header_row(rows, names)[0] for title, rows in heads.items()}
        best = max(scores, key=scores.__getitem__)
        rivals = [
            title for title, (found, width) in scores.items() if found == scores[best][0] > 0 and width > 1
        ]
        return rivals or [best]

    def sheet(self, title: str, names: Collection[str]) -> Sheet:
        cells = self._cells(title)
        rows = _rows(cells)
        if not any(map(filled, rows)):
            raise InputError(f"{self.name(title)} is empty.")
        _, header = find_header_row(rows[: limits.TITLE_ROWS + 1], names)
        headers = [cell_text(cell) for cell in rows[header]]
        merges = self._ods_merges.get(title, []) if self._is_ods else cells.merged_cell_ranges
        for (top, left), (bottom, _) in merges:
            if header < top < len(rows) and left < len(headers):  # a merged cell speaks for all its rows
                for below in range(top + 1, min(bottom + 1, len(rows))):
                    if rows[below][left] != "":  # pandas writes spans that are too long into .ods
                        break
                    rows[below][left] = rows[top][left]
        texts = [[STORED * isinstance(cell, float) + str(cell) for cell in row] for row in rows]
        frame = pl.DataFrame(texts, dict.fromkeys(map(str, range(len(headers))), pl.String), orient="row")
        grid = RawCells(frame.lazy(), np.arange(1, len(rows) + 1), np.full(len(rows), len(headers)))
        sheet = Sheet(grid, header, headers, self.name(title))
        if self._xlsx:
            sheet.uncomputed = uncomputed_formulas(self._xlsx, title)
        return sheet

    def _read_cells(self, title: str) -> CalamineSheet:
        if self._xlsx:
            check_xlsx(self._xlsx, title, self.name(title))
        cells = self._book.get_sheet_by_name(title, load_merged_cells=not self._is_ods)
        height, width = (last + 1 for last in cells.end or (0, 0))
        if not self._xlsx and height * width > FEW_CELLS:
            n_cells = sum(len(row) - row.count("") for row in cells.iter_rows())
            check_extent(self.name(title), height, width, n_cells)
        return cells


def _rows(cells: CalamineSheet, n_rows: int | None = None) -> list[list[str | float]]:
    return [[_plain(cell) for cell in row] for row in cells.to_python(skip_empty_area=False, nrows=n_rows)]


def _plain(cell: Any) -> str | float:
    if isinstance(cell, bool):
        return str(cell).upper()
    return float(cell) if isinstance(cell, int | float) else str(cell)
