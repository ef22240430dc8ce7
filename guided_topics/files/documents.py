"""A person's documents: the cells of their table, and what the chosen columns mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np

from guided_topics.core.checks import one_of
from guided_topics.core.messages import InputError, counted, distinct_names, listed
from guided_topics.kernels.arrays import Longs

from .columns import Value
from .parts import UNITS, passages
from .table import fingerprint, key

T = TypeVar("T")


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

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def once(self, make: Callable[..., T], *arguments: Any) -> T:
        """Return ``make(self, *arguments)``, which is kept until the arguments are others.

        A folder's states share their documents, so this outlasts every step that keeps the rows.
        """
        made = vars(self).setdefault("_made", {})
        if (known := made.get(make)) is None or known[0] != arguments:
            known = made[make] = arguments, make(self, *arguments)
        return known[1]

    @cached_property
    def fingerprints(self) -> list[str]:
        """A key for each text, which its repeats share."""
        return list(map(fingerprint, self.texts))

    @cached_property
    def originals(self) -> Longs:
        """For each text, the first row that has it."""
        firsts = map(dict[str, int]().setdefault, self.fingerprints, range(len(self)))
        return np.fromiter(firsts, np.int64, len(self))

    @cached_property
    def lengths(self) -> Longs:
        """Each text's number of characters."""
        return np.fromiter(map(len, self.texts), np.int64, len(self))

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
        names = dict.fromkeys(map(str, ids))
        lists = [self.ids] if self.ids is self.row_ids else [self.ids, self.row_ids]
        found = [(row, name) for own in lists for row, name in enumerate(own) if name in names]
        known = {name for _, name in found}
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"No document has the id {listed(unknown)}.")
        return sorted({row for row, _ in found})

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
        part = type(self)(columns, self.reading, labels, values, groups, more, numbers, erased)
        if "fingerprints" in vars(self):
            vars(part)["fingerprints"] = taken(self.fingerprints)
        return part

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
        whole = replace(
            self,
            columns=columns,
            labels=joined(self.labels, other.labels),
            values=joined(self.values, other.values),
            groups=next(iter(groups), None),
            more_groups=groups[1:] or None,
            numbers=[*self._numbers, *map(renumbered.__getitem__, other._numbers)],
        )
        if "fingerprints" in vars(self):
            more = map(fingerprint, whole.texts[len(self) :])
            vars(whole)["fingerprints"] = [*self.fingerprints, *more]
        return whole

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


def _free_name(name: str, taken: Iterable[str]) -> str:
    return distinct_names([*(name if key(other) == name else other for other in taken), name])[-1]
