"""What a column of text cells means: ids, labels, numbers or dates."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, compress
from typing import Any

from guided_topics.core.messages import InputError, counted, listed, quoted, warn

from .dates import read_dates, warn_of_zones
from .limits import MAX_NUMBER
from .numbers import read_numbers, to_number
from .table import clean, key

Value = float | datetime
# Only among numbers and dates. As a label or an id, "NA" means what it says.
_NO_VALUE = re.compile(r"n/?a|nan|nat|null|none|[-–—.?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_SERIAL_DATES = range(36_526, 51_136)  # the years 2000 to 2039
_MOST_GRADES = 5
_YES = ("1", "1.0", "1,0", "x", "yes", "y", "true", "checked", "✓", "✔")
_NO = ("0", "0.0", "0,0", "no", "n", "false", "unchecked")


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[str]
    place: Callable[[int], str]
    """Where a row, counted from 0, is in the file."""

    def __str__(self) -> str:
        return f"the column {quoted(self.name)}"

    def check_ids(self) -> None:
        if empty := [row for row, cell in enumerate(self.cells) if not cell]:
            more = f" Nor have {counted(len(empty) - 1, 'more row')}." * (len(empty) > 1)
            raise InputError(
                f"In {self}, {self.place(empty[0])} has no id.{more} Give each row its own."
            )
        rows: dict[str, int] = {}
        if again := [
            row for row, cell in enumerate(self.cells) if rows.setdefault(cell, row) != row
        ]:
            cell, *others = dict.fromkeys(self.cells[row] for row in again)
            more = f" Other ids repeat too: {listed(others, 3)}." * bool(others)
            raise InputError(
                f"In {self}, the id {quoted(cell)} is in both {self.place(rows[cell])} and "
                f"{self.place(again[0])}.{more} Give each row its own."
            )

    def labels(self) -> list[str | None]:
        labels = [" ".join(cell.split()) or None for cell in self.cells]
        self._check_spellings([[label] if label else [] for label in labels])
        return labels

    def warn_if_amounts(self) -> None:
        """Classes that go by numbers are few, or are counted off from 0 or 1."""
        cells = {cell for cell in self.cells if cell and not _NO_VALUE.fullmatch(cell)}
        if len(cells) <= _MOST_GRADES or any(re.match(r"0\d", cell) for cell in cells):
            return
        are_numbers = all(to_number(c, "point") is not None or to_number(c, "comma") for c in cells)
        if are_numbers and not cells <= set(map(str, range(len(cells) + 2))):
            warn(
                f"Took each of the {len(cells):,} different numbers in {self} as a label of its "
                "own. If they are amounts, pass --value-column instead."
            )

    def cats(self) -> list[list[str] | None] | None:
        """If the cells are spaCy's {"label": score}, each row's labels that score half or more."""
        objects = {cell: _json(cell, "{") for cell in dict.fromkeys(self.cells) if cell}
        if not objects or None in objects.values():
            return None
        try:
            chosen = {
                cell: [clean(name) for name, v in cats.items() if float(v or 0) >= 0.5]
                for cell, cats in objects.items()
                if cats
            }
        except (TypeError, ValueError):
            inner = next(name for cats in objects.values() for name in cats)
            raise InputError(
                f"The cells of {self} are objects, but not labels with scores. Name a field in "
                f"them, such as {quoted(f'{self.name}.{inner}')}."
            ) from None
        return list(map(chosen.get, self.cells))

    def has_lists(self) -> bool:
        filled = [cell for cell in self.cells if cell]
        return bool(filled) and all(_json_list(cell) is not None for cell in filled)

    def label_lists(self) -> list[list[str] | None]:
        """JSON lists, or labels between the first of ";", "|" and "," that the column uses."""
        separator = next((s for s in ";|" if any(s in cell for cell in self.cells)), ",")

        def split(cell: str) -> list[str]:
            parts = cell.split(separator) if (items := _json_list(cell)) is None else items
            return list(dict.fromkeys(filter(None, (" ".join(clean(p).split()) for p in parts))))

        lists = list(map(split, self.cells))
        self._check_spellings(lists)
        return [labels if cell else None for cell, labels in zip(self.cells, lists, strict=True)]

    def ticks(self) -> list[bool | None]:
        """Whether each row has the label that heads the column, or None where it does not say."""
        # Survey tools tick an answer by repeating it.
        known = dict.fromkeys([key(self.name), *_YES], True) | dict.fromkeys(_NO, False)
        ticks = {cell: known.get(key(cell)) for cell in dict.fromkeys(self.cells)}
        unknown = {c for c, tick in ticks.items() if tick is None and c}
        if bad := {cell for cell in unknown if not _NO_VALUE.fullmatch(cell)}:
            raise InputError(
                f"{self._faults(bad)} not 1 or 0, x or blank, yes or no, or TRUE or FALSE. "
                "Correct that, or check the first and last names after --label-columns."
            )
        return [ticks[cell] for cell in self.cells]

    def values(self, decimal: str | None, dates: str | None) -> list[Value | None]:
        """Numbers or dates, whichever the column holds."""
        parsed = self.parsed(decimal, dates)
        if bad := {cell for cell, value in parsed.items() if value is None}:
            kind = {float: "a number", datetime: "a date"}
            like = next((kind[type(v)] for v in parsed.values() if v is not None), None)
            raise InputError(
                f"{self._faults(bad)} not "
                f"{like + ' like the others' if like else 'a number or a date'}. "
                "Correct each such cell, or leave it empty."
            )
        if bad := {c for c, v in parsed.items() if isinstance(v, float) and abs(v) > MAX_NUMBER}:
            raise InputError(
                f"{self._faults(bad)} beyond ±{MAX_NUMBER:g}. "
                "If that stands for a missing value, leave the cell empty."
            )
        if marked := [row for row, cell in enumerate(self.cells) if cell and cell not in parsed]:
            warn(
                f"In {self}, took {counted(len(marked), 'cell')} as empty, such as "
                f"{quoted(self.cells[marked[0]])} in {self.place(marked[0])}."
            )
        if parsed and all(type(v) is float and int(v) in _SERIAL_DATES for v in parsed.values()):
            warn(
                f"Read {self} as numbers, such as {quoted(next(iter(parsed)))}. If they are "
                "Excel's numbers for dates, format the column as dates and save it again."
            )
        warn_of_zones((c for c, value in parsed.items() if isinstance(value, datetime)), str(self))
        return list(map(parsed.get, self.cells))

    def parsed(self, decimal: str | None, dates: str | None) -> dict[str, Value | None]:
        """Each different cell that claims a value, with that value or None."""
        cells = [c for c in dict.fromkeys(self.cells) if c and not _NO_VALUE.fullmatch(c)]
        values: Sequence[Value | None] = read_numbers(cells, decimal, str(self))
        if None in values:
            as_dates = read_dates(cells, dates, str(self))
            values = as_dates if as_dates.count(None) < values.count(None) else values
        return dict(zip(cells, values, strict=True))

    def _faults(self, bad: Collection[str]) -> str:
        """The start of a sentence about all cells that hold one of `bad`."""
        rows = [row for row, cell in enumerate(self.cells) if cell in bad]
        first = ", ".join(f"{quoted(self.cells[row])} in {self.place(row)}" for row in rows[:3])
        if len(rows) == 1:
            return f"In {self}, {first} is"
        return f"In {self}, {len(rows):,} cells ({first}{', …' * (len(rows) > 3)}) are"

    def _check_spellings(self, lists: list[list[str]]) -> None:
        firsts: dict[str, tuple[str, int]] = {}
        clashes: dict[str, int] = {}
        for row, labels in enumerate(lists):
            for label in labels:
                if firsts.setdefault(key(label), (label, row))[0] != label:
                    clashes.setdefault(label, row)
        if clashes:
            label, *others = clashes
            first, first_row = firsts[key(label)]
            more = f" So do the spellings {listed(others)}." * bool(others)
            raise InputError(
                f"In {self}, {quoted(first)} ({self.place(first_row)}) and {quoted(label)} "
                f"({self.place(clashes[label])}) differ only in case.{more} Spell them alike, or "
                "rename one."
            )
        plain: dict[str, str] = {}
        for name, (label, row) in firsts.items():
            other = plain.setdefault(unicodedata.normalize("NFKC", name).rstrip(".,;"), label)
            if other != label:
                warn(
                    f"In {self}, {quoted(other)} and {quoted(label)} ({self.place(row)}) are "
                    "read as two labels. If they are one, spell them alike."
                )
                break


def ticked_labels(columns: Sequence[Column]) -> list[list[str] | None]:
    """The columns that each row ticks. A row that is blank throughout has not been coded."""
    names = [" ".join(column.name.split()) for column in columns]
    labels = [
        None if set(ticks) == {None} else list(compress(names, ticks))
        for ticks in zip(*(column.ticks() for column in columns), strict=True)
    ]
    if blank := labels.count(None):
        warn(
            f"Took {counted(blank, 'row')} with every label column blank as not yet labelled, "
            f"such as {columns[0].place(labels.index(None))}. If no label applies to a row, put 0 "
            "in one of its label columns."
        )
    if bare := labels.count([]):
        warn(
            f"Took {counted(bare, 'row')} with only 0, no or FALSE in the label columns to have "
            f"none of the labels, such as {columns[0].place(labels.index([]))}. If nobody has "
            "labelled a row, leave all its label columns blank."
        )
    used = set().union(*filter(None, labels))
    if used and (unused := [name for name in names if name not in used]):
        warn(f"Left out {counted(len(unused), 'label')} that no row has: {listed(unused, 5)}.")
    return labels


def merged_labels(columns: Sequence[Column]) -> list[list[str] | None]:
    """The labels of all the columns. Jira repeats a column for each label that a row has."""
    return [
        None if row.count(None) == len(row) else list(dict.fromkeys(chain(*filter(None, row))))
        for row in zip(*(column.cats() or column.label_lists() for column in columns), strict=True)
    ]


def _json_list(cell: str) -> list[str] | None:
    items = _json(cell, "[")
    return items if items is not None and all(isinstance(item, str) for item in items) else None


def _json(cell: str, opening: str) -> Any:
    # pandas writes lists and dicts as Python does, with single quotes.
    for text in (cell, cell.replace("'", '"')) if cell.startswith(opening) else ():
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_int=str, parse_float=str)
    return None
