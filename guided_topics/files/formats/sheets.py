"""One face for the libraries that read xlsx and xls."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from guided_topics.core.messages import InputError, quoted
from guided_topics.files.limits import check_size
from guided_topics.files.table import Row, as_cell

ZIP_MAGIC, OLD_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_ZERO_PADDED = re.compile("0{2,}")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_CONTROL_CODE = re.compile("_x00([01][0-9A-Fa-f])_")
_LAST_ROW = 2**20
_XML = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_OTHER_ARCHIVES = {
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "content.xml": "an OpenDocument file",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a Numbers or Pages file",
}


class Merge(NamedTuple):
    top: int
    bottom: int
    """Rows, counted from 1."""
    column: int
    """Its first, counted from 0."""


class _NewBook:
    def __init__(self, book: Any) -> None:
        self._book = book

    def names(self) -> list[str]:
        return [sheet.title for sheet in self._book.worksheets if sheet.sheet_state == "visible"]

    def rows(self, name: str) -> Iterator[Row]:
        sheet = self._book[name]
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
        rows = enumerate(sheet.iter_rows(), 1)
        while True:
            with warnings.catch_warnings(action="ignore"):  # of features that it skips
                batch = list(islice(rows, 100))
            if not batch:
                return
            if batch[-1][0] > _LAST_ROW:
                raise InputError(f"The sheet {quoted(name)} has more rows than Excel allows.")
            for number, cells in batch:
                yield Row(number, [_shown(cell.value, cell.number_format) for cell in cells])

    def layout(self, name: str) -> tuple[list[Merge], list[tuple[int, int]]]:
        """The merged cells, and the formulas without results. openpyxl streams neither."""
        from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

        merges, uncalculated = [], []
        with self._book[name]._get_source() as source:
            for _, element in iterparse(source):
                if element.tag == f"{_XML}row":
                    uncalculated += [cell.get("r", "A1") for cell in element if _lacks_result(cell)]
                    element.clear()
                elif element.tag == f"{_XML}mergeCell":
                    left, top, _, bottom = range_boundaries(element.attrib["ref"])
                    merges.append(Merge(top or 1, bottom or _LAST_ROW, (left or 1) - 1))
        return merges, [(row, column - 1) for row, column in map(coordinate_to_tuple, uncalculated)]


class _OldBook:
    def __init__(self, book: Any) -> None:
        self._book = book

    def names(self) -> list[str]:
        return [sheet.name for sheet in self._book.sheets() if not sheet.visibility]

    def rows(self, name: str) -> Iterator[Row]:
        for number, cells in enumerate(self._book.sheet_by_name(name).get_rows(), 1):
            yield Row(number, list(map(self._shown, cells)))

    def layout(self, name: str) -> tuple[list[Merge], list[tuple[int, int]]]:
        merged = self._book.sheet_by_name(name).merged_cells
        return [Merge(top + 1, bottom, left) for top, bottom, left, _ in merged], []

    def _shown(self, cell: Any) -> str:
        import xlrd

        match cell.ctype:
            case xlrd.XL_CELL_DATE:
                try:
                    moment = xlrd.xldate_as_datetime(cell.value, self._book.datemode)
                except OverflowError:
                    return "#VALUE!"  # as openpyxl has it
                return as_cell(moment.time() if cell.value < 1 else moment)
            case xlrd.XL_CELL_BOOLEAN:
                return as_cell(bool(cell.value))
            case xlrd.XL_CELL_ERROR:
                return str(xlrd.error_text_from_code[cell.value])
            case xlrd.XL_CELL_NUMBER:
                form = self._book.format_map.get(self._book.xf_list[cell.xf_index].format_key)
                return _shown(cell.value, form and form.format_str)
        return str(cell.value)


@contextmanager
def open_book(path: Path) -> Iterator[_NewBook | _OldBook]:
    with path.open("rb") as file:
        is_old = file.peek(4).startswith(OLD_MAGIC)
        try:
            if is_old:
                from xlrd import open_workbook

                options = {"formatting_info": True, "ragged_rows": True, "logfile": io.StringIO()}
                yield _OldBook(open_workbook(file_contents=file.read(), **options))
                return
            from openpyxl import load_workbook

            _check_archive(path)
            with warnings.catch_warnings(action="ignore"):  # of styles and extensions
                book = load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield _NewBook(book)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # both let their parsers' errors through
            fault = "is password-protected, or is not an xls" if is_old else "or is not an xlsx"
            raise InputError(
                f"{path} is damaged, {fault} workbook. Save it again as xlsx or CSV."
            ) from error


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        kinds = [kind for name, kind in _OTHER_ARCHIVES.items() if name in names]
        if "xl/workbook.xml" in names:
            with archive.open("xl/workbook.xml") as member:
                is_strict = b"purl.oclc.org/ooxml/spreadsheetml" in member.read(4096)
            kinds = ["a Strict Open XML workbook"] if is_strict else []
    if kinds:
        raise InputError(f"{path} is {kinds[0]}. Save it as an ordinary xlsx workbook, or as CSV.")


def _lacks_result(cell: Any) -> bool:
    """A result of "" is marked as a string."""
    has_formula = cell.find(f"{_XML}f") is not None
    return has_formula and not cell.findtext(f"{_XML}v") and cell.get("t") != "str"


def _shown(value: Any, form: str | None) -> str:
    if isinstance(value, str):
        return _CONTROL_CODE.sub(lambda code: chr(int(code[1], 16)), value)
    if type(value) in (int, float) and form:
        if "%" in form and "%" in _LITERAL.sub("", form):
            return f"{as_cell(value * 100)}%"
        if _ZERO_PADDED.fullmatch(form) and value % 1 == 0:
            return as_cell(value).zfill(len(form))
    return as_cell(value)
