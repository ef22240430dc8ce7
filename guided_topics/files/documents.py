"""A person's documents: the cells of their table, and what the chosen columns mean."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from guided_topics.core.checks import one_of, require_memory
from guided_topics.core.messages import InputError, counted, distinct_names, listed, warn
from guided_topics.core.terminal import progress_bar

from .choosing import find_text_column, rows_of_data
from .columns import Column, Value, merged_labels, ticked_labels
from .parts import UNITS, are_few_and_long, passages
from .reader import Data, open_table
from .table import Row, Table, key

# Measured on the way from file to report, with room to spare.
_BYTES_PER_CHARACTER, _BYTES_PER_CELL = 8, 80
_LOADED_AT_ONCE = 200  # more would outlive the garbage collector's first pass
_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4_000_000


@dataclass(frozen=True)
class Reading:
    """Which columns to read, and how to settle what a file leaves open."""

    text_column: Any = None
    """A column's name. A list of several becomes `questions`."""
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
    split: str | None = None
    """Cuts each text into "paragraphs" or "sentences". "none" keeps even a few long ones whole."""
    questions: tuple[str, ...] = ()
    """Columns of texts, each of which gives a document for every row."""
    question_column: str | None = None
    passage_column: str | None = None
    """The columns that reading adds, to say which part of its row a document is."""

    def __post_init__(self) -> None:
        if not isinstance(self.text_column, str | None):
            names = tuple(dict.fromkeys(self.text_column))
            object.__setattr__(self, "text_column", names[0] if len(names) == 1 else None)
            object.__setattr__(self, "questions", names if len(names) > 1 else ())
        object.__setattr__(self, "questions", tuple(self.questions))
        one_of("--split", self.split or "none", UNITS)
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

    def with_texts(self, given: "Reading") -> Self:
        """Take the texts from the columns that `given` names, if it names any."""
        if given.questions:
            return replace(self, questions=given.questions)
        if given.text_column:
            return replace(self, text_column=given.text_column, questions=(), question_column=None)
        return self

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
    numbers: list[int] | None = None
    """The number of each document's row. None stands for 1, 2, 3 and so on."""
    erased_up_to: int = 0
    """The highest number that was ever taken away, which no new row may get."""

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'document')} with the columns {listed(self.columns)}>"

    @property
    def texts(self) -> list[str]:
        return self.columns[str(self.reading.text_column)]

    @cached_property
    def ids(self) -> list[str]:
        """The row's id and, after a "#", the numbers of the question and the passage, if any."""
        reading, parts = self.reading, []
        if reading.question_column:
            order = {name: str(number) for number, name in enumerate(reading.questions, 1)}
            parts.append([order.get(name, name) for name in self.columns[reading.question_column]])
        if reading.passage_column:
            parts.append(self.columns[reading.passage_column])
        if not parts:
            return self.row_ids
        return [f"{row}#{'.'.join(own)}" for row, *own in zip(self.row_ids, *parts, strict=True)]

    @cached_property
    def row_ids(self) -> list[str]:
        """The id column, or else row numbers from 1. The documents of one row share its id."""
        if self.reading.id_column:
            return self.columns[self.reading.id_column]
        return list(map(str, self._numbers))

    @property
    def last_number(self) -> int:
        return max(self.erased_up_to, max(self._numbers, default=0))

    @property
    def _numbers(self) -> Sequence[int]:
        return range(1, len(self) + 1) if self.numbers is None else self.numbers

    def rows_named(self, ids: Iterable[str]) -> list[int]:
        """Find the documents with these ids. A row's id stands for all of its documents."""
        rows = defaultdict(set)
        for row, name in chain(enumerate(self.ids), enumerate(self.row_ids)):
            rows[name].add(row)
        names = list(map(str, ids))
        if unknown := [name for name in names if name not in rows]:
            raise InputError(f"No document has the id {listed(unknown)}.")
        return sorted({row for name in names for row in rows[name]})

    def take(self, rows: Iterable[int]) -> Self:
        """Return these documents alone, with the ids that they had."""
        rows = list(rows)

        def taken(items: Sequence[Any] | None) -> Any:
            return None if items is None else [items[row] for row in rows]

        columns = {name: taken(cells) for name, cells in self.columns.items()}
        labels, values, groups = map(taken, (self.labels, self.values, self.groups))
        more = self.more_groups and list(map(taken, self.more_groups))
        numbers = taken(self._numbers)
        erased = self.last_number if self.last_number > max(numbers, default=0) else 0
        return type(self)(columns, self.reading, labels, values, groups, more, numbers, erased)

    def appended(self, other: "Documents") -> Self:
        """Add documents whose columns go by the same names. Their rows get unused numbers."""

        def joined(own: list[Any] | None, more: list[Any] | None, gap: Any = None) -> Any:
            if own is None and more is None:
                return None
            return (own or [gap] * len(self)) + (more or [gap] * len(other))

        names = self.columns | other.columns
        columns = {n: joined(self.columns.get(n), other.columns.get(n), "") for n in names}
        groups = [joined(own, other.groupings.get(name)) for name, own in self.groupings.items()]
        new = enumerate(dict.fromkeys(other._numbers), self.last_number + 1)
        renumbered = {old: number for number, old in new}
        return replace(
            self,
            columns=columns,
            labels=joined(self.labels, other.labels),
            values=joined(self.values, other.values),
            groups=next(iter(groups), None),
            more_groups=groups[1:] or None,
            numbers=[*self._numbers, *map(renumbered.__getitem__, other._numbers)],
        )

    def grouped_by(self, groupings: dict[str, list[Any]]) -> Self:
        """Add these groups after those that the documents have."""
        groupings = self.groupings | groupings
        groups = list(groupings.values())
        reading = replace(self.reading, by=list(groupings))
        return replace(
            self, reading=reading, groups=next(iter(groups), None), more_groups=groups[1:] or None
        )

    def in_parts(self) -> Self:
        """Make a document of each question and passage, as the reading asks, unless it is done."""
        documents = self
        if self.reading.questions and self.reading.question_column not in self.columns:
            documents = documents._by_question()
        if self.reading.split in UNITS[:2] and self.reading.passage_column not in self.columns:
            documents = documents._by_passage()
        return documents

    def _by_question(self) -> Self:
        questions = self.reading.questions
        others = [name for name in self.columns if name not in questions]
        question = self.reading.question_column or _free_name("question", others)
        text = self.reading.text_column if self.reading.question_column else None
        text = text or _free_name("text", others)
        answers = zip(*(self.columns[name] for name in questions), strict=True)
        first = replace(self, reading=replace(self.reading, text_column=questions[0]))
        parts = first.take(row for row in range(len(first)) for _ in questions)
        columns = {name: parts.columns[name] for name in others}
        columns |= {question: list(questions) * len(first), text: list(chain(*answers))}
        reading = replace(self.reading, text_column=text, question_column=question)
        parts = replace(parts, columns=columns, reading=reading)
        return parts.grouped_by({question: columns[question]})

    def _by_passage(self) -> Self:
        cut = [passages(text, str(self.reading.split)) for text in self.texts]
        parts = self.take(row for row, own in enumerate(cut) for _ in own)
        name = self.reading.passage_column or _free_name("passage", self.columns)
        columns = parts.columns | {
            self.reading.text_column: list(chain(*cut)),
            name: [str(number + 1) for own in cut for number in range(len(own))],
        }
        return replace(parts, columns=columns, reading=replace(self.reading, passage_column=name))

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
            "numbers": self.numbers,
            "erased_up_to": self.erased_up_to,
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
        numbers, erased = saved.get("numbers"), saved.get("erased_up_to", 0)
        columns = saved["columns"]
        documents = cls(columns, reading, labels, values, groups, more or None, numbers, erased)
        lists = [*columns.values(), *filter(None, [labels, values, groups, numbers]), *more]
        if any(len(items) != len(documents) for items in lists):
            raise ValueError("its columns differ in length")
        return documents


def read_documents(
    data: Data, reading: Reading, progress: bool | None = None, checks_ids: bool = True
) -> Documents:
    """Read a whole table, refusing at once whatever is ambiguous in the chosen columns.

    Without `checks_ids`, ids may repeat or be empty, as they do once Excel has rounded them.
    """
    chosen = {
        role: name
        for role in ("id_column", "label_column", "value_column")
        if (name := getattr(reading, role))
    }
    table = open_table(data, expected_columns(reading), reading.encoding)
    reading = _with_text_columns(table, reading)
    by = list(dict.fromkeys(map(table.require, reading.by_columns)))
    ends = sorted(map(table.require, reading.label_columns or ()))
    shared = table.require_all(chosen["label_column"]) if reading.multilabel and not ends else []
    positions = {
        role: shared[0] if shared and role == "label_column" else table.require(name)
        for role, name in chosen.items()
    }
    numbers, cells = _load(table, progress)
    names = distinct_names(table.columns)
    texts = [
        names.index(name) for name in (*reading.questions, reading.text_column) if name in names
    ]
    if (count := rows_of_data(cells, texts, positions.get("value_column"))) < len(numbers):
        warn(f"Left out the totals that start in {table.place(numbers[count])}.")
        cells = [column[:count] for column in cells]

    def column(at: int) -> Column:
        return Column(names[at], cells[at], lambda row: table.place(numbers[row]))

    def check_ids(at: int) -> None:
        """In one of our own tables, the documents of a row share its id."""
        if not checks_ids:
            return
        added = [reading.question_column, reading.passage_column]
        ids = cells[at]
        for part in (cells[names.index(name)] for name in added if name in names):
            ids = [id and f"{id}#{own}" for id, own in zip(ids, part, strict=True)]
        replace(column(at), cells=ids).check_ids()

    if "id_column" in positions:
        check_ids(positions["id_column"])
    elif (at := table.find("id")) is not None:
        try:
            check_ids(at)
            positions["id_column"] = at
        except InputError as error:
            warn(f"{error} Until then, documents go by their row numbers.")

    labels: list[Any] | None = None
    values = None
    if reading.label_column:
        labelled = [column(at) for at in shared or [positions["label_column"]]]
        labels, is_multilabel = _labels(labelled, reading.multilabel)
        reading = replace(reading, multilabel=is_multilabel)
    if reading.value_column:
        values = column(positions["value_column"]).values(reading.decimal, reading.dates)
    if ends:
        labels = ticked_labels([column(at) for at in range(ends[0], ends[1] + 1)])
        reading = replace(reading, multilabel=True, label_columns=(names[ends[0]], names[ends[1]]))
    groups = [column(at).groups(reading.decimal, reading.dates) for at in by]
    found: dict[str, Any] = {role: names[at] for role, at in positions.items()}
    columns = dict(zip(names, cells, strict=True))
    reading = replace(reading, by=[names[at] for at in by], **found)
    documents = Documents(columns, reading, labels, values)
    return documents.grouped_by(dict(zip(reading.by_columns, groups, strict=True))).in_parts()


def read_batches(table: Table, reading: Reading) -> Iterator[Documents]:
    """Stream a table's documents a few thousand at a time, without labels, values or groups."""
    reading = _with_text_columns(table, reading, is_fitted=True)
    reading = replace(reading, id_column=None, by=None)
    names, done = distinct_names(table.columns), 0
    for batch in _batches(table, _BATCH_ROWS):
        cells = map(list, zip(*(row.cells for row in batch), strict=True))
        columns = dict(zip(names, cells, strict=True))
        numbers = list(range(done + 1, (done := done + len(batch)) + 1))
        yield Documents(columns, reading, numbers=numbers).in_parts()


def expected_columns(reading: Reading) -> list[str]:
    """List the names by which `open_table` can find the header."""
    texts = reading.questions or [reading.text_column or "text"]
    roles = [reading.id_column, reading.label_column, reading.value_column]
    return [*texts, *filter(None, roles), *reading.by_columns, *(reading.label_columns or ())]


def _with_text_columns(table: Table, reading: Reading, is_fitted: bool = False) -> Reading:
    """Name the columns of texts as the table does."""
    names = distinct_names(table.columns)
    if reading.questions and reading.question_column not in names:
        questions = tuple(
            dict.fromkeys(names[find_text_column(table, q)] for q in reading.questions)
        )
        by = [name for name in reading.by_columns if name != reading.question_column]
        return replace(reading, questions=questions, by=by)
    given = (None, reading.text_column) if is_fitted else (reading.text_column, None)
    return replace(reading, text_column=names[find_text_column(table, *given)])


def _free_name(name: str, taken: Iterable[str]) -> str:
    return distinct_names([*(name if key(other) == name else other for other in taken), name])[-1]


def _batches(table: Table, most: int) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in table:
        batch.append(row)
        size += sum(map(len, row.cells))
        if len(batch) == most or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def with_long_texts_split(documents: Documents) -> Documents:
    """Cut a few long texts into paragraphs, unless the reading says how to split."""
    if documents.reading.split or not are_few_and_long(documents.texts):
        return documents
    parts = replace(documents, reading=replace(documents.reading, split="paragraphs")).in_parts()
    if len(parts) < 2 * len(documents):
        return documents
    warn(
        f"Split {counted(len(documents), 'long text')} into {len(parts):,} paragraphs, since so "
        "few texts cannot tell topics apart. To choose, pass --split sentences or --split none."
    )
    return parts


def with_subfolder_labels(documents: Documents, path: Data) -> Documents:
    """Label a folder's documents by their subfolders, if those sort them into groups."""
    is_folder = isinstance(path, str | os.PathLike) and Path(path).is_dir()
    cells = documents.columns.get("label", []) if is_folder else []
    sizes = Counter(filter(None, cells))
    if len(sizes) < 2 or max(sizes.values()) < 2:
        return documents
    reading = replace(documents.reading, label_column="label")
    return replace(documents, reading=reading, labels=[cell or None for cell in cells])


def _load(table: Table, progress: bool | None) -> tuple[list[int], list[list[str]]]:
    numbers: list[int] = []
    columns: list[list[str]] = [[] for _ in table.columns]
    size = 0
    with progress_bar(0, "row", progress) as bar:
        bar.set_description_str("Reading", refresh=False)
        for batch in _batches(table, _LOADED_AT_ONCE):
            numbers += [row.number for row in batch]
            by_column = zip(*(row.cells for row in batch), strict=True)
            for column, cells in zip(columns, by_column, strict=True):
                column += cells
                size += _BYTES_PER_CHARACTER * sum(map(len, cells)) + _BYTES_PER_CELL * len(cells)
            require_memory(size, "Fitting this file", "Fit a sample, then apply it to the whole.")
            bar.update(len(batch))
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
