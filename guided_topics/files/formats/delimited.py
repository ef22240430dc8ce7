"""CSV and TSV, with whichever separator they use."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from guided_topics.core.messages import InputError, warn
from guided_topics.files.decoding import TextFile
from guided_topics.files.limits import MAX_LINE, too_long
from guided_topics.files.table import Row, Table, likewise

from .headers import head_of, named_header, table_under_header
from .plain_text import suffix_of

_SEPARATORS = "\t,;|"
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;\s]*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")


class _QuoteError(InputError):
    pass


def read_delimited(file: TextFile, expected: Collection[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    first = "".join(islice(file.lines(), 1))
    if _FENCE.fullmatch(first):
        raise InputError(f"{file.path} starts with a Markdown code fence. Remove the ``` lines.")
    hint = _EXCEL_HINT.fullmatch(first)
    separator = hint[1] if hint else max(_SEPARATORS, key=partial(_fitness, file, expected))
    if not hint and _fitness(file, expected, _ONE_COLUMN) >= _fitness(file, expected, separator):
        separator = _ONE_COLUMN
    read = partial(_rows, file, separator, skip=bool(hint))
    # Many programs write quotes as ordinary characters. Even rows show that this one did.
    literally = partial(read, quotes=False)
    is_lone_tsv = separator == _ONE_COLUMN and suffix_of(file.path) == ".tsv"
    try:
        spread = _rows(file, separator, skip=bool(hint), spread_only=True)
        merged = list(_merged_lines(spread, "\t" if is_lone_tsv else separator))
    except _QuoteError:
        if not _is_even(literally):
            raise
        warn(f"The quotes in {file.path} do not pair up, so they were read as part of the text.")
        return table_under_header(file.path, literally, expected)
    if merged and separator == "\t" and _is_even(literally):
        warn(
            f"A quote in line {merged[0]:,} of {file.path} spans whole rows, so quotes were "
            "read as part of the text."
        )
        read = literally
    elif merged:
        warn(
            f"A quoted cell in line {merged[0]:,} of {file.path} takes in later lines that look "
            f"like rows.{likewise(merged[1:], 'line')} If they are, put that text in quotes and "
            "double its own."
        )
    return table_under_header(file.path, read, expected)


def _is_even(read: Callable[[], Iterable[Row]]) -> bool:
    return len({len(row.cells) for row in read() if row.cells}) <= 1


def _merged_lines(rows: Iterable[Row], separator: str) -> Iterator[int]:
    """Where a row spans lines that each have as many cells as the row before."""
    width = 0
    for number, cells in rows:
        whole = separator.join(cells)
        could_be = whole.count(separator) == (whole.count("\n") + 1) * (width - 1)
        lines = whole.split("\n") if could_be else []
        # Prose has commas, so two lines can have the right number by chance.
        is_spread = len(lines) > (1 if separator == "\t" else 2) and separator != _ONE_COLUMN
        if is_spread and all(line.count(separator) + 1 == width for line in lines):
            yield number
        width = len(cells) or width


def _fitness(file: TextFile, expected: Collection[str], separator: str) -> tuple[int, float]:
    """Whether a separator brings out the expected names, then how even it makes the rows."""
    head = head_of(_until_fault(_rows(file, separator, strict=False)))
    if not head:
        return 0, 0
    at = named_header(head, expected)
    width, count = Counter(len(row.cells) for row in reversed(head[at:])).most_common(1)[0]
    if separator == _ONE_COLUMN:
        return at is not None, 0.5
    if at is not None:
        width = len(head[at].cells)
    # A separator that cuts only some rows, and not the first, is punctuation in one column.
    is_ragged = at is None and len(head[0].cells) == 1 and count < 0.7 * (len(head) - 3)
    if width == 1 or is_ragged:
        return 0, 0
    return at is not None, 0.5 + count / len(head[at:])


def _until_fault(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows before a fault still tell the separator, and the full reading will report it."""
    with suppress(InputError):
        yield from rows


def _rows(
    file: TextFile,
    separator: str,
    skip: int = 0,
    quotes: bool = True,
    strict: bool = True,
    spread_only: bool = False,
) -> Iterator[Row]:
    """With `spread_only`, yield just the rows that span lines, each after a blank one as wide
    as the row before it.
    """
    reader = csv.reader(
        islice(file.lines(), skip, None),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    start, before = skip + 1, list[str]()
    try:
        for cells in reader:
            last = skip + reader.line_num
            # The module's own limit is shared by the process, and others may have raised it.
            if last > start and max(map(len, cells), default=0) > MAX_LINE:
                raise csv.Error("field limit")
            if not spread_only:
                yield Row(start, cells)
            elif last > start:
                yield from (Row(start, [""] * len(before)), Row(start, cells))
            start, before = last + 1, cells or before
    except csv.Error as error:
        place = f"line {start:,} of {file.path}"
        if "field limit" in str(error):
            raise too_long(f"A cell in {place}") from None
        raise _QuoteError(
            f"A quote in {place} does not close at the end of its cell. Close it, and double "
            'any quote inside a quoted text ("").'
        ) from None
