"""A person's documents: the cells of their table, and what the chosen columns mean."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from guided_topics.core.checks import one_of, require_memory
from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.core.terminal import progress_bar

from .columns import Column, Value
from .reader import PathLike, open_table
from .table import Table, distinct_names, key

# Measured on the way from file to report, with room to spare.
_BYTES_PER_CHARACTER, _BYTES_PER_CELL = 8, 80
_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Reading:
    """Which columns to read, and how to settle what a file leaves open."""

    text_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    value_column: str | None = None
    by: str | None = None
    multilabel: bool = False
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.label_column and self.value_column:
            raise ValueError("Pass --label-column or --value-column, not both.")
        if self.multilabel and not self.label_column:
            raise ValueError("--multilabel needs --label-column.")
        one_of("--decimal", self.decimal or "point", ("point", "comma"))
        one_of("--dates", self.dates or "day-first", ("day-first", "month-first"))

    @property
    def target_column(self) -> str | None:
        return self.label_column or self.value_column


@dataclass(frozen=True, repr=False)
class Documents:
    """Every list has one item for each document. None stands for an empty cell."""

    columns: dict[str, list[str]]
    """The input's cells, as text."""
    reading: Reading
    """With the columns named as in `columns`."""
    labels: list[Any] | None = None
    """A label each, or a list of labels each if ``reading.multilabel``."""
    values: list[Value | None] | None = None
    groups: list[Any] | None = None
    """The labels, numbers or dates of the column ``reading.by``."""

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'document')} with the columns {listed(self.columns)}>"

    @property
    def texts(self) -> list[str]:
        return self.columns[str(self.reading.text_column)]

    @cached_property
    def ids(self) -> list[str]:
        """The id column, or else row numbers from 1."""
        if self.reading.id_column:
            return self.columns[self.reading.id_column]
        return [str(row + 1) for row in range(len(self))]

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.columns.values(), strict=True)

    def to_json(self) -> dict[str, Any]:
        def plain(items: list[Any] | None) -> list[Any] | None:
            return items and [{"date": str(i)} if isinstance(i, datetime) else i for i in items]

        return {
            "reading": vars(self.reading),
            "columns": self.columns,
            **{name: plain(getattr(self, name)) for name in ("labels", "values", "groups")},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        labels, values, groups = (
            saved[name]
            and [datetime.fromisoformat(i["date"]) if type(i) is dict else i for i in saved[name]]
            for name in ("labels", "values", "groups")
        )
        documents = cls(saved["columns"], Reading(**saved["reading"]), labels, values, groups)
        lists = [*documents.columns.values(), *filter(None, [labels, values, groups])]
        if any(len(items) != len(documents.ids) for items in lists):
            raise ValueError("its columns differ in length")
        return documents


def read_documents(path: PathLike, reading: Reading, progress: bool | None = None) -> Documents:
    """Read a whole file, refusing at once whatever is ambiguous in the chosen columns."""
    chosen = {
        role: name
        for role in ("id_column", "label_column", "value_column", "by")
        if (name := getattr(reading, role))
    }
    table = open_table(path, [reading.text_column or "text", *chosen.values()], reading.encoding)
    places = {role: table.require(name) for role, name in chosen.items()}
    places["text_column"] = find_text_column(table, reading.text_column)
    numbers, cells = _load(table, progress)
    names = distinct_names(table.columns)

    def column(at: int) -> Column:
        return Column(names[at], cells[at], lambda row: table.place(numbers[row]))

    if "id_column" in places:
        column(places["id_column"]).check_ids()
    elif (at := table.find("id")) is not None:
        try:
            column(at).check_ids()
            places["id_column"] = at
        except InputError as error:
            warn(f"{error} Until then, documents go by their row numbers.")

    labels: list[Any] | None = None
    values = groups = None
    if reading.label_column:
        labelled = column(places["label_column"])
        reading = replace(reading, multilabel=reading.multilabel or labelled.has_lists())
        labels = labelled.label_lists() if reading.multilabel else labelled.labels()
    if reading.value_column:
        values = column(places["value_column"]).values(reading.decimal, reading.dates)
    if reading.by:
        groups = _groups(column(places["by"]), reading)
    if any(key(items[-1]).rstrip(":") in _TOTALS for items in cells[:2]):
        warn(f"Read {table.place(numbers[-1])} as a document. If it holds totals, remove it.")
    found: dict[str, Any] = {role: names[at] for role, at in places.items()}
    columns = dict(zip(names, cells, strict=True))
    return Documents(columns, replace(reading, **found), labels, values, groups)


def with_subfolder_labels(documents: Documents, path: PathLike) -> Documents:
    """Label a folder's documents by their subfolders, if those sort them into groups."""
    cells = documents.columns.get("label", []) if Path(path).is_dir() else []
    sizes = Counter(filter(None, cells))
    if len(sizes) < 2 or max(sizes.values()) < 2:
        return documents
    reading = replace(documents.reading, label_column="label")
    return replace(documents, reading=reading, labels=[cell or None for cell in cells])


def find_text_column(table: Table, name: str | None, fitted: str | None = None) -> int:
    """The named column; else the one that was fitted, or "text"; else one that stands out."""
    if name:
        return table.require(name)
    for usual in filter(None, [fitted, "text"]):
        if (at := table.find(usual)) is not None:
            return at
    if not (head := table.head()):
        raise InputError(f"{table.path} has a header, {listed(table.columns)}, and no rows.")
    columns = zip(*(row.cells for row in head), strict=True)
    letters = [sum(sum(map(str.isalpha, cell[:1000])) for cell in cells) for cells in columns]
    best, *others = sorted(range(len(letters)), key=letters.__getitem__, reverse=True)
    has_spaces = sum(len(row.cells[best][:1000].split()) for row in head) >= 3 * len(head)
    if others and (fitted or not has_spaces or letters[best] <= 2 * letters[others[0]]):
        raise InputError(
            f"{table.path} has no column {quoted(fitted or 'text')}. Pass --text-column with one "
            f"of {listed(table.columns)}."
        )
    warn(
        f"Took the texts from the column headed {quoted(table.columns[best])}. "
        "To choose, pass --text-column."
    )
    return best


def _load(table: Table, progress: bool | None) -> tuple[list[int], list[list[str]]]:
    numbers: list[int] = []
    columns: list[list[str]] = [[] for _ in table.columns]
    size = 0
    with progress_bar(0, "row", progress) as bar:
        bar.set_description_str("Reading", refresh=False)
        for number, cells in table:
            numbers.append(number)
            for column, cell in zip(columns, cells, strict=True):
                column.append(cell)
            size += _BYTES_PER_CHARACTER * sum(map(len, cells)) + _BYTES_PER_CELL * len(cells)
            require_memory(size, "Fitting this file", "Fit a sample, then apply it to the whole.")
            bar.update()
    if not numbers:
        raise InputError(f"{table.path} has a header, {listed(table.columns)}, and no rows.")
    return numbers, columns


def _groups(column: Column, reading: Reading) -> list[Any]:
    """Dates or numbers where nearly all cells are such, and otherwise labels. "007" is a label."""
    parsed = column.parsed(reading.decimal, reading.dates)
    is_code = any(cell.isdigit() and cell != "0" and cell[0] == "0" for cell in parsed)
    if is_code or sum(value is not None for value in parsed.values()) <= 0.8 * len(parsed):
        return column.labels()
    return column.values(reading.decimal, reading.dates)
