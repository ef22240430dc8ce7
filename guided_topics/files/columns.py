"""What a column of text cells means: ids, labels, numbers or dates."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, compress
from typing import Any

from guided_topics.core.messages import InputError, counted, listed, quoted, warn

from .dates import from_number, read_dates, to_date, warn_of_zones
from .limits import MAX_NUMBER
from .lists import are_tick_boxes, literal, split_cells, written_list
from .numbers import read_numbers, to_number
from .table import clean, key

Value = float | datetime
# Only among numbers and dates. As a label or an id, "NA" means what it says.
_NO_VALUE = re.compile(r"n/?a|nan|nat|null|none|[-–—.?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_SERIAL_DATES = range(36_526, 51_136)  # the years 2000 to 2039
_MOST_GRADES, _MOST_VERSIONS, _SAMPLE_SIZE = 5, 60, 500
_DATE_NAME = re.compile(
    r"date|datum|fecha|stamp|when|created|opened|closed|updated|submitted|received|posted"
    r"|(?<![a-z])(?:time|day|week|month|sent|at|ts)$"
)
_CODE_NAME = re.compile(r"(?<![a-z])(?:id|no|code|number|phone|account|amount|revenue)(?![a-z])")
_VERSION_NAME = re.compile(r"version|release$|build$|firmware|(?<![a-z])(?:ver|os)$")
_LONG_NUMBER = re.compile(r"\d{8,19}(?:\.\d+)?|\d\.\d+[eE]\+?\d\d")
_VERSION = re.compile(r"\d{1,3}(?:(?:\.\d{1,3})*|,\d\d?)")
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
        if len({*self.cells, ""}) > len(self.cells):
            return
        if empty := [row for row, cell in enumerate(self.cells) if not cell]:
            more = f" Nor have {counted(len(empty) - 1, 'more row')}." if len(empty) > 1 else ""
            raise InputError(
                f"In {self}, {self.place(empty[0])} has no id.{more} Give each row its own."
            )
        rows: dict[str, int] = {}
        if again := [
            row for row, cell in enumerate(self.cells) if rows.setdefault(cell, row) != row
        ]:
            cell, *others = dict.fromkeys(self.cells[row] for row in again)
            more = f" Other ids repeat too: {listed(others, 3)}." if others else ""
            raise InputError(
                f"In {self}, the id {quoted(cell)} is in both {self.place(rows[cell])} and "
                f"{self.place(again[0])}.{more} Give each row its own."
            )

    def labels(self) -> list[str | None]:
        labels = {cell: " ".join(cell.split()) or None for cell in dict.fromkeys(self.cells)}
        self._check_spellings({cell: [label] for cell, label in labels.items() if label})
        return list(map(labels.__getitem__, self.cells))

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
        cells = [cell for cell in dict.fromkeys(self.cells) if cell]
        if not cells or any(cell[0] != "{" or written_list(cell) for cell in cells):
            return None
        objects = {cell: literal(cell) for cell in cells}
        if not all(isinstance(cats, dict) for cats in objects.values()):
            return None
        try:
            chosen = {
                cell: [clean(str(name)) for name, v in cats.items() if float(v or 0) >= 0.5]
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
        filled = {cell for cell in self.cells if cell}
        lists = [cell for cell in filled if written_list(cell) is not None]
        # Label Studio writes a lone choice bare, and several as an object.
        return bool(lists) and (len(lists) == len(filled) or lists[0].startswith("{"))

    def label_lists(self) -> list[list[str] | None]:
        """Read each cell as a list that a program wrote, or as labels between separators."""
        lists = split_cells(dict.fromkeys(self.cells))
        self._check_spellings(lists)
        return [list(lists[cell]) if cell else None for cell in self.cells]

    def groups(self, decimal: str | None, dates: str | None, like: Sequence[Any] = ()) -> list[Any]:
        """Read the column as dates, numbers, tick boxes or labels, whichever nearly all cells are.

        With `like`, the groups of earlier rows, read it as those were.
        """
        match next((group for group in like if group is not None), None):
            case datetime():
                return self.values(decimal, dates, are_dates=True)
            case float() | int():
                return self.values(decimal, dates, are_dates=False)
            case list():
                return [ticked or None for ticked in self.label_lists()]
            case str():
                return self.labels()
        cells = [cell for cell in dict.fromkeys(self.cells) if cell]
        claims = [cell for cell in cells if not _NO_VALUE.fullmatch(cell)]
        sample = claims[:: len(claims) // _SAMPLE_SIZE + 1]
        # Whichever way --dates and --decimal point, so that a wrong one is an error.
        if not self._are_codes(claims) and sum(map(_could_be_value, sample)) > 0.8 * len(sample):
            is_unix = all(_LONG_NUMBER.fullmatch(c) and from_number(float(c)) for c in claims)
            is_code = _CODE_NAME.search(self._plain_name)
            return self.values(decimal, dates, True if is_unix and not is_code else None)
        return self.groups(decimal, dates, [[]] if are_tick_boxes(cells) else [""])

    def _are_codes(self, cells: list[str]) -> bool:
        """Whether digits are names here: "007", or versions, of which "3.10" is not "3.1"."""
        if _VERSION_NAME.search(self._plain_name) and not _DATE_NAME.search(self._plain_name):
            return True
        if any(cell.isdigit() and cell != "0" and cell[0] == "0" for cell in cells):
            return True
        if not all(map(_VERSION.fullmatch, cells)):
            return False
        if any(cell.count(".") > 1 for cell in cells):
            return not all(map(_could_be_value, cells))
        # A program writes numbers with equally many decimals, or else with no last zero.
        decimals = {cell.replace(",", ".").partition(".")[2] for cell in cells} - {""}
        has_zero = any(len(digits) > 1 and digits[-1] == "0" for digits in decimals)
        return has_zero and len(set(map(len, decimals))) > 1 and len(cells) <= _MOST_VERSIONS

    @property
    def _plain_name(self) -> str:
        """The name in lower case, with "createdAt" as two words."""
        return key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name))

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

    def values(
        self, decimal: str | None, dates: str | None, are_dates: bool | None = None
    ) -> list[Value | None]:
        """Read numbers or dates, whichever the column holds, unless `are_dates` says which."""
        parsed = self.parsed(decimal, dates, are_dates)
        if bad := {cell for cell, value in parsed.items() if value is None}:
            kind = {float: "a number", datetime: "a date"}
            like = next((kind[type(v)] for v in parsed.values() if v is not None), None)
            raise InputError(
                f"{self._faults(bad)} not "
                f"{like + ' like the others' if like else 'a number or a date'}. "
                f"{_fix(bad, decimal, dates)}"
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
        is_serial = (type(v) is float and int(v) in _SERIAL_DATES for v in parsed.values())
        if parsed and are_dates is None and all(is_serial):
            warn(
                f"Read {self} as numbers, such as {quoted(next(iter(parsed)))}. If they are "
                "Excel's numbers for dates, put 'date' in the column's name."
            )
        warn_of_zones((c for c, value in parsed.items() if isinstance(value, datetime)), str(self))
        return list(map(parsed.get, self.cells))

    def parsed(
        self, decimal: str | None, dates: str | None, are_dates: bool | None = None
    ) -> dict[str, Value | None]:
        """Map each different cell that claims a value to that value, or to None."""
        cells = [c for c in dict.fromkeys(self.cells) if c and not _NO_VALUE.fullmatch(c)]
        numbers = read_numbers(cells, decimal, str(self))
        if are_dates is False or (
            None not in numbers and not (are_dates or self._counts_time(numbers))
        ):
            return dict(zip(cells, numbers, strict=True))
        spelled = read_dates(cells, dates, str(self))
        if not (are_dates or None not in numbers or any(spelled)):
            return dict(zip(cells, numbers, strict=True))
        # A spreadsheet leaves the dates that it could not read as text, among numbers for the rest.
        as_dates = [date or from_number(n) for date, n in zip(spelled, numbers, strict=True)]
        are_dates = are_dates or as_dates.count(None) <= numbers.count(None)
        return dict(zip(cells, as_dates if are_dates else numbers, strict=True))

    def _counts_time(self, numbers: Sequence[Any]) -> bool:
        """Whether numbers are Unix times or Excel's dates. Only the name tells them from sums."""
        return bool(_DATE_NAME.search(self._plain_name)) and all(map(from_number, numbers))

    def _faults(self, bad: Collection[str]) -> str:
        """The start of a sentence about all cells that hold one of `bad`."""
        rows = [row for row, cell in enumerate(self.cells) if cell in bad]
        first = ", ".join(f"{quoted(self.cells[row])} in {self.place(row)}" for row in rows[:3])
        if len(rows) == 1:
            return f"In {self}, {first} is"
        return f"In {self}, {len(rows):,} cells ({first}{', …' if len(rows) > 3 else ''}) are"

    def _check_spellings(self, lists: dict[str, list[str]]) -> None:
        """Check the labels of each different cell."""
        rows = dict(zip(reversed(self.cells), reversed(range(len(self.cells))), strict=True))
        firsts: dict[str, tuple[str, int]] = {}
        clashes: dict[str, int] = {}
        for cell, labels in lists.items():
            for label in labels:
                if firsts.setdefault(key(label), (label, rows[cell]))[0] != label:
                    clashes.setdefault(label, rows[cell])
        if clashes:
            label, *others = clashes
            first, first_row = firsts[key(label)]
            more = f" So do the spellings {listed(others)}." if others else ""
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


def _could_be_value(cell: str) -> bool:
    is_number = to_number(cell, "point") is not None or to_number(cell, "comma") is not None
    return is_number or bool(to_date(cell, "day-first") or to_date(cell, "month-first"))


def _fix(bad: Collection[str], decimal: str | None, dates: str | None) -> str:
    """Say how to mend cells that were not read, since an option may be what is wrong."""
    cell = min(bad)
    if decimal and (to_number(cell, "point") or to_number(cell, "comma")):
        return f"Check --decimal {decimal}."
    if to_date(cell, "day-first") or to_date(cell, "month-first"):
        check = f"Check --dates {dates}, or write" if dates else "Write"
        return f"{check} all dates with day and month in one order."
    return "Correct each such cell, or leave it empty."
