"""Turn one sheet of an Excel workbook into rows of text, which ``tables.py`` reads like a CSV.

This uses openpyxl (xlsx) and xlrd (xls), as ``pd.read_excel`` does. It asks them directly, because
pandas would lose merged cells, the zeros of ``00812``, and formulas that were never computed.
"""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
import xlrd
from openpyxl.utils import range_boundaries

from solutions.errors import DataError
from solutions.files import check_size
from solutions.table_layout import OWN_SEPARATOR, Cells, Rows, extent, join_cells

Merged = tuple[int, int, int]  # A column, and the first and last rows, all counted from 1.


def read_sheet(
    data: bytes,
    *,
    name: str,
    sheet: str | int | None,
    usual_sheet: str | None,
    skip_rows: int,
    decimal: str,
) -> Rows:
    """The rows of ``sheet``; or else of ``usual_sheet``, or of the only sheet with data."""
    try:
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it would lose on saving.
            warnings.simplefilter("ignore", UserWarning)
            workbook = _Xlsx(data, name) if data.startswith(b"PK") else _Xls(data)
            if sheet is None and usual_sheet in workbook.sheets:
                sheet = usual_sheet
            title = _choose(workbook, sheet, name)
            rows = {
                number: cells[: extent(cells)]
                for number, row in workbook.rows(title, skip_rows)
                if any(cells := [_as_text(value, form, decimal) for value, form in row])
            }
            _fill_merged(rows, workbook.merged(title))
    except (DataError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook can fail in zipfile, XML, openpyxl or xlrd.
        raise DataError(
            f"{name}: this workbook is damaged, or locked with a password ({error}).\n"
            "Save the table again as xlsx or CSV, without a password."
        ) from error
    width = max(map(len, rows.values()), default=0)
    texts = [join_cells((cells + [""] * width)[:width], OWN_SEPARATOR) for cells in rows.values()]
    empty = [number for number in range(skip_rows + 1, max(rows, default=0)) if number not in rows]
    return Rows(texts, list(rows), OWN_SEPARATOR, name, sheet=title, dropped_lines=empty)


def _choose(workbook: "_Xlsx | _Xls", sheet: str | int | None, name: str) -> str:
    titles = list(workbook.sheets)
    if sheet is None:
        filled = list(filter(workbook.has_data, titles))
        titles = list(filter(workbook.is_visible, filled)) or filled or titles[:1]
        if len(titles) == 1:
            return titles[0]
        cause = f"{len(titles)} sheets hold data"
    else:
        for position, title in enumerate(titles):
            if sheet in (position, title):
                return title
        cause = f"there is no sheet {sheet!r}"
    choices = ", ".join(f'"{title}"' for title in titles)
    raise DataError(f"{name}: {cause}.\nPass sheet= with one of {choices}.")


def _as_text(value: Any, number_format: str | None, decimal: str) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    if type(value) is int and re.fullmatch("00+", number_format or ""):
        return str(value).zfill(len(number_format or ""))  # A postcode or an id.
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value).strip()


def _fill_merged(rows: dict[int, Cells], areas: list[Merged]) -> None:
    """A cell merged downwards holds for each of its rows, but is stored only in the first."""
    for column, top, bottom in areas:
        value = rows.get(top, [])[column - 1 : column]
        for number in range(top + 1, bottom + 1):
            if value and number in rows:
                rows[number] += [""] * (column - len(rows[number]))
                rows[number][column - 1] = value[0]


# The two formats. `rows` gives each row's number, and each cell's value and number format.


class _Xlsx:
    def __init__(self, data: bytes, name: str) -> None:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), name=name)
        self.data, self.name = data, name
        self.sheets = self._open(computed=True)

    def _open(self, *, computed: bool) -> dict[str, Any]:
        workbook = openpyxl.load_workbook(io.BytesIO(self.data), read_only=True, data_only=computed)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Some programs state a size smaller than the sheet.
        return {sheet.title: sheet for sheet in workbook.worksheets}

    def has_data(self, title: str) -> bool:
        return any(value is not None for row in self.sheets[title].values for value in row)

    def is_visible(self, title: str) -> bool:
        return self.sheets[title].sheet_state == "visible"

    def rows(self, title: str, skip_rows: int) -> Iterator[tuple[int, list[Any]]]:
        valueless = set()
        first = skip_rows + 1
        for number, row in enumerate(self.sheets[title].iter_rows(min_row=first), first):
            yield number, [(cell.value, cell.number_format) for cell in row]
            valueless |= {
                cell.coordinate
                for cell in row
                if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
            }
        if not valueless:
            return
        for row in self._open(computed=False)[title].iter_rows():
            for cell in row:
                if cell.data_type == "f" and cell.coordinate in valueless:
                    raise DataError(
                        f'{self.name}, sheet "{title}", cell {cell.coordinate}: the formula has '
                        "never been computed.\n"
                        "Open the workbook in Excel or LibreOffice and save it."
                    )

    def merged(self, title: str) -> list[Merged]:
        # In its fast read-only mode, openpyxl has no public way to the merged ranges.
        with self.sheets[title]._get_source() as source:
            found = re.findall(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"', source.read())
        areas = (range_boundaries(area.decode()) for area in found)
        return [(column, top, bottom) for column, top, _, bottom in areas]


class _Xls:
    def __init__(self, data: bytes) -> None:
        self.book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, logfile=io.StringIO()
        )
        self.sheets = {sheet.name: sheet for sheet in self.book.sheets()}

    def has_data(self, title: str) -> bool:
        return any(cell.value != "" for row in self.sheets[title] for cell in row)

    def is_visible(self, title: str) -> bool:
        return not self.sheets[title].visibility

    def rows(self, title: str, skip_rows: int) -> Iterator[tuple[int, list[Any]]]:
        sheet = self.sheets[title]
        for index in range(skip_rows, sheet.nrows):
            yield index + 1, [(self._value(cell), self._format(cell)) for cell in sheet.row(index)]

    def _value(self, cell: Any) -> Any:
        """xls stores whole numbers, dates, errors, True and False all as numbers."""
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, self.book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        is_whole = cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer()
        return int(cell.value) if is_whole and abs(cell.value) < 2**53 else cell.value

    def _format(self, cell: Any) -> str:
        return self.book.format_map[self.book.xf_list[cell.xf_index].format_key].format_str

    def merged(self, title: str) -> list[Merged]:
        areas = self.sheets[title].merged_cells
        return [(column + 1, top + 1, bottom) for top, bottom, column, _ in areas]
