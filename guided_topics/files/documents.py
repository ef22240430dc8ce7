"""A person's documents: the cells of their table, and what the chosen columns mean."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from guided_topics.core.checks import one_of, require_memory
from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.core.terminal import progress_bar

from .columns import Column, Value, merged_labels, ticked_labels
from .reader import PathLike, open_table
from .table import Table, distinct_names, in_full, key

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
    by: str | Sequence[str] | None = None
    """A column, or several."""
    multilabel: bool = False
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    label_columns: tuple[str, str] | None = None
    """The first and the last of a run of columns, each of which ticks one label."""

    def __post_init__(self) -> None:
        by = self.by_columns
        object.__setattr__(self, "by", by if len(by) > 1 else next(iter(by), None))
        object.__setattr__(self, "label_columns", tuple(self.label_columns or ()) or None)
        if self.label_columns and len(self.label_columns) != 2:
            raise ValueError("--label-columns takes two names: the first column and the last.")
        if self.label_columns and (self.label_column or self.value_column):
            other = "--label-column" if self.label_column else "--value-column"
            raise ValueError(f"Pass --label-columns or {other}, not both.")
        if self.label_column and self.value_column:
            raise ValueError("Pass --label-column or --value-column, not both.")
        if self.multilabel and not (self.label_column or self.label_columns):
            raise ValueError("--multilabel needs --label-column.")
        one_of("--decimal", self.decimal or "point", ("point", "comma"))
        one_of("--dates", self.dates or "day-first", ("day-first", "month-first"))

    @property
    def target_column(self) -> str | None:
        """What is to be learned, as a message would name it."""
        return (
            self.label_column or self.value_column or " … ".join(self.label_columns or ()) or None
        )

    @property
    def by_columns(self) -> tuple[str, ...]:
        names = [self.by] if isinstance(self.by, str) else self.by or ()
        return tuple(dict.fromkeys(filter(None, names)))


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
    """The labels, numbers or dates of the first column of ``reading.by``."""
    more_groups: list[list[Any]] | None = None
    """Those of its other columns."""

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

    @property
    def groupings(self) -> dict[str, list[Any]]:
        """Each column of ``reading.by``, with its labels, numbers or dates."""
        lists = [self.groups, *(self.more_groups or ())] if self.groups else []
        return dict(zip(self.reading.by_columns, lists, strict=False))

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.columns.values(), strict=True)

    def to_json(self) -> dict[str, Any]:
        def plain(items: list[Any] | None) -> list[Any] | None:
            return items and [{"date": str(i)} if isinstance(i, datetime) else i for i in items]

        return {
            "reading": vars(self.reading),
            "columns": self.columns,
            **{name: plain(getattr(self, name)) for name in ("labels", "values", "groups")},
            "more_groups": [plain(items) for items in self.more_groups or ()],
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        def dated(items: Any) -> Any:
            return items and [
                datetime.fromisoformat(i["date"]) if type(i) is dict else i for i in items
            ]

        labels, values, groups = (dated(saved[name]) for name in ("labels", "values", "groups"))
        more = list(map(dated, saved.get("more_groups") or ()))
        reading = Reading(**saved["reading"])
        documents = cls(saved["columns"], reading, labels, values, groups, more or None)
        lists = [*documents.columns.values(), *filter(None, [labels, values, groups]), *more]
        if any(len(items) != len(documents.ids) for items in lists):
            raise ValueError("its columns differ in length")
        return documents


def read_documents(path: PathLike, reading: Reading, progress: bool | None = None) -> Documents:
    """Read a whole file, refusing at once whatever is ambiguous in the chosen columns."""
    chosen = {
        role: name
        for role in ("id_column", "label_column", "value_column")
        if (name := getattr(reading, role))
    }
    expected = [*chosen.values(), *reading.by_columns, *(reading.label_columns or ())]
    table = open_table(path, [reading.text_column or "text", *expected], reading.encoding)
    by = list(dict.fromkeys(map(table.require, reading.by_columns)))
    ends = sorted(map(table.require, reading.label_columns or ()))
    shared = table.require_all(chosen["label_column"]) if reading.multilabel and not ends else []
    places = {
        role: shared[0] if shared and role == "label_column" else table.require(name)
        for role, name in chosen.items()
    }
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
    values = None
    if reading.label_column:
        labelled = [column(at) for at in shared or [places["label_column"]]]
        labels, is_multilabel = _labels(labelled, reading.multilabel)
        reading = replace(reading, multilabel=is_multilabel)
    if reading.value_column:
        values = column(places["value_column"]).values(reading.decimal, reading.dates)
    if ends:
        labels = ticked_labels([column(at) for at in range(ends[0], ends[1] + 1)])
        reading = replace(reading, multilabel=True, label_columns=(names[ends[0]], names[ends[1]]))
    groups = [_groups(column(at), reading) for at in by]
    if any(key(items[-1]).rstrip(":") in _TOTALS for items in cells[:2]):
        warn(f"Read {table.place(numbers[-1])} as a document. If it holds totals, remove it.")
    found: dict[str, Any] = {role: names[at] for role, at in places.items()}
    columns = dict(zip(names, cells, strict=True))
    reading = replace(reading, by=[names[at] for at in by], **found)
    return Documents(columns, reading, labels, values, next(iter(groups), None), groups[1:] or None)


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
    at = _text_column(table, name, fitted)
    if inner := [field for field in table.nested if field.startswith(f"{table.columns[at]}.")]:
        raise InputError(
            f"The column {quoted(table.columns[at])} of {table.path} holds objects. Pass "
            f"--text-column with one of {in_full(inner)}."
        )
    return at


def _text_column(table: Table, name: str | None, fitted: str | None) -> int:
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
            f"of {in_full(table.choices)}."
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


def _labels(columns: list[Column], multilabel: bool) -> tuple[list[Any], bool]:
    """The labels, and whether they are lists."""
    first = columns[0]
    if not multilabel and (cats := first.cats()):
        if all(labels is None or len(labels) == 1 for labels in cats):
            return [labels and labels[0] for labels in cats], False
        return cats, True
    if multilabel or first.has_lists():
        return merged_labels(columns), True
    first.warn_if_amounts()
    return first.labels(), False


def _groups(column: Column, reading: Reading) -> list[Any]:
    """Dates or numbers where nearly all cells are such, and otherwise labels. "007" is a label."""
    parsed = column.parsed(reading.decimal, reading.dates)
    is_code = any(cell.isdigit() and cell != "0" and cell[0] == "0" for cell in parsed)
    if is_code or sum(value is not None for value in parsed.values()) <= 0.8 * len(parsed):
        return column.labels()
    return column.values(reading.decimal, reading.dates)
