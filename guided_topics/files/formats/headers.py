"""Which of a grid's first rows name its columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate, islice, zip_longest
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from guided_topics.core.messages import InputError, counted, quoted, warn
from guided_topics.files.table import HEAD_ROWS, Row, Table, clean, key

_MOST_TITLES = 8
# The second row of a survey's export, where the first has the key.
_QUALTRICS = {"responseid": "response id", "startdate": "start date", "v1": "responseid"}
_SURVEY_MONKEY = ("open-ended response", "response")
_USUAL_NAMES = ("answer", "body", "comment", "description", "feedback", "response", "review")
_AMOUNT = re.compile(r"\W{0,2}\d")
_IN_BRACKETS = re.compile(r"[(\[][^,]{1,20}[)\]]")
# What a row of units has over a column that has no unit.
_NO_UNIT = re.compile(r"|\W|n/?a|none|(?:free |open )?text|string|category|id|units?:?", re.I)
_LONGEST_UNIT, _LEAST_AMOUNTS = 20, 3


class _Header(NamedTuple):
    first: int
    last: int
    """Its rows, counted among those that hold anything."""
    names: list[str]
    aliases: Sequence[str] = ()


def table_under_header(
    path: Path, read: Callable[[], Iterable[Row]], expected: Collection[str], unit: str = "line"
) -> Table:
    """Find the header among a grid's first rows, and return what lies below it."""
    if not (head := head_of(read())):
        raise InputError(f"{path} is empty.")
    if not (header := _survey_header(head)):
        at = named_header(head, expected)
        at = _likely_header(head) if at is None else at
        header = _Header(at, at, list(map(clean, head[at].cells)))
    if header.first:
        warn(
            f"The header is {unit} {head[header.first].number} of {path}. Skipped "
            f"{counted(header.first, 'row')} above it, starting with "
            f"{quoted(clean(' '.join(head[0].cells)))}."
        )
    if _are_units(below := head[header.last + 1 :]):
        warn(f"Skipped {unit} {below[0].number} of {path}, which gives the columns' units.")
        header = header._replace(last=header.last + 1)
    used = [n for row in head[header.first :] for n, cell in enumerate(row.cells, 1) if clean(cell)]
    # A sheet's rows end where their cells do, so there a column may lie beyond the last name.
    width = max(used) if unit == "row" else min(max(used), len(header.names))
    names = (header.names + [""] * width)[:width]
    columns = [name or f"column {number}" for number, name in enumerate(names, 1)]
    last = head[header.last].number
    return Table(
        path, columns, lambda: (row for row in read() if row.number > last), unit, header.aliases
    )


def head_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if any(map(clean, row.cells))), HEAD_ROWS))


def named_header(head: Sequence[Row], expected: Collection[str]) -> int | None:
    """The first row that holds expected names, unless it looks like data that mentions one."""
    names, fullest = set(map(key, expected)), 0
    rows = [[key(cell[:1000]) for cell in row.cells if clean(cell)] for row in head]
    for at, cells in enumerate(rows):
        matches = len(names.intersection(cells))
        # Over one column, a title is as full as the header.
        is_alone = matches and at <= _MOST_TITLES and all(len(row) == 1 for row in rows[at:])
        if matches > 1 or (matches and len(cells) > fullest) or is_alone:
            return at
        fullest = max(fullest, len(cells))
    return None


def _likely_header(head: Sequence[Row]) -> int:
    """The first row that is as full as most. Titles are emptier, and an index has no name."""
    filled = [sum(map(bool, map(clean, row.cells[1:]))) for row in head]
    if not any(filled):
        return _after_title(head)
    usual = median_low(filled[len(filled) // 2 :])
    return next(at for at, count in enumerate(filled) if count >= usual)


def _after_title(head: Sequence[Row]) -> int:
    """In one column, a title shows by a usual name below it, or an empty row and a shorter one."""
    words = [len(row.cells[0].split()) for row in head]
    for at in range(1, min(len(head) - 1, 4)):
        has_gap = head[at].number - head[at - 1].number > 1 + head[at - 1].cells[0].count("\n")
        is_usual = key(head[at].cells[0]).removesuffix("s") in _USUAL_NAMES
        if (has_gap or is_usual) and words[at] < min(words[0], 3):
            return at
    return 0


def _are_units(rows: Sequence[Row]) -> bool:
    """Whether the first row has a unit over a column of amounts, and nothing that could be data."""
    found = False
    for top, *rest in zip_longest(*(map(clean, row.cells) for row in rows), fillvalue=""):
        if _NO_UNIT.fullmatch(top):
            continue
        below = list(filter(None, rest))
        amounts = sum(map(bool, map(_AMOUNT.match, below)))
        has_amounts = amounts >= max(_LEAST_AMOUNTS, 0.8 * len(below))
        is_word = has_amounts and len(top) <= _LONGEST_UNIT and not _AMOUNT.match(top)
        if top in below or not (is_word or _IN_BRACKETS.fullmatch(top)):
            return False
        found |= has_amounts and not top.strip("()").replace(".", "").isdigit()
    # A lone column is the texts, however they begin.
    return found and max(len(row.cells) for row in rows) > 1


def _survey_header(head: Sequence[Row]) -> _Header | None:
    """Qualtrics puts codes, questions and ids above the answers; SurveyMonkey, questions and
    options."""
    rows = [list(map(clean, row.cells)) for row in head[:_MOST_TITLES]]
    for at, cells in enumerate(rows):
        if at and any(cell.startswith('{"ImportId"') for cell in cells):
            return _Header(first := max(at - 2, 0), at, rows[first], rows[at - 1])
    for at in range(1, len(rows)):
        pairs = list(zip_longest(map(key, rows[at - 1]), map(key, rows[at]), fillvalue=""))
        if any(_QUALTRICS.get(upper) == lower for upper, lower in pairs):
            return _Header(at - 1, at, rows[at - 1], rows[at])
        is_open = any(lower == _SURVEY_MONKEY[0] for _, lower in pairs)
        if is_open or pairs[0] in (("respondent id", ""), ("respondentid", "")):
            return _Header(at - 1, at, *_questions_and_options(rows[at - 1], rows[at]))
    return None


def _questions_and_options(upper: list[str], lower: list[str]) -> tuple[list[str], list[str]]:
    """A column is named by its option, which its cells repeat, or else by its question."""
    upper += [""] * (len(lower) - len(upper))
    options = ["" if key(cell) in _SURVEY_MONKEY else cell for cell in lower]
    uses, names = Counter(options), []
    questions: Iterable[str] = accumulate(upper, lambda last, cell: cell or last)
    for question, option in zip_longest(questions, options, fillvalue=""):
        is_shared = option and uses[option] > 1
        names.append(f"{question} - {option}" if is_shared else option or question)
    return names, upper
