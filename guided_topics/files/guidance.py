"""The small files that guide or judge a fit: triplets, stop words, seed words and word pairs."""

import json
import re
from pathlib import Path

import numpy as np

from guided_topics.core.messages import InputError, counted, listed, quoted, warn
from guided_topics.kernels.arrays import Longs

from .decoding import TextFile
from .documents import Documents
from .formats.delimited import read_delimited
from .formats.plain_text import suffix_of
from .formats.workbook import is_workbook
from .numbers import read_numbers
from .reader import PathLike, open_table, require_file
from .table import Table, clean, key, likewise

_ROLES = ("anchor", "closer", "farther")
# A column headed "code" often holds numbers, so the names' other headings come first.
_NAME_COLUMNS = ("topic", "name", "label", "category", "theme", "queue", "code")
_WORD_COLUMNS = ("words", "keywords", "description", "definition")
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0+)?")
_BETWEEN_ENTRIES = re.compile(r'[\t,;"，、]|  ')


def read_triplets(path: PathLike, documents: Documents) -> Longs:
    """Rows counted from 0, from a table of the documents' ids or their row numbers from 1."""
    require_file(Path(path))
    table = open_table(path, _ROLES, documents.reading.encoding)
    columns = list(map(table.require, _ROLES))
    rows = {name: row for row, name in enumerate(documents.ids)}
    id_column = documents.reading.id_column
    known = (
        f"an id in the column {quoted(id_column)}"
        if id_column
        else f"a row number from 1 to {len(documents):,}. To use ids, pass --id-column"
    )

    unknown: list[tuple[int, str, str]] = []

    def row_of(cell: str, role: str, number: int) -> int:
        # Spreadsheets and pandas write 12 as 12.0; but the id 007 is not the id 7.
        whole = _WHOLE_NUMBER.fullmatch(cell) if len(cell) < 40 and cell not in rows else None
        name = whole[1] if whole and not (id_column and cell.startswith("0")) else cell
        if name not in rows:
            unknown.append((number, role, cell))
        return rows.get(name, -1)

    triplets = {
        number: [row_of(cells[at], role, number) for at, role in zip(columns, _ROLES, strict=True)]
        for number, cells in table
    }
    if unknown:
        number, role, cell = unknown[0]
        others = likewise(sorted({other[0] for other in unknown} - {number}), table.unit)
        raise InputError(
            f"The {role} in {table.place(number)}, {quoted(cell)}, is not {known}.{others}"
        )
    if twice := [number for number, triplet in triplets.items() if len(set(triplet)) < 3]:
        raise InputError(
            f"The triplet in {table.place(twice[0])} names one document twice."
            f"{likewise(twice[1:], table.unit)} Anchor, closer and farther must all differ."
        )
    if not triplets:
        raise InputError(f"{path} has a header and no triplets.")
    return np.array(list(triplets.values()), np.int64)


def read_stop_words(path: PathLike, encoding: str | None = None) -> list[str]:
    """Words and phrases between commas or line ends, or in the cells of a sheet."""
    require_file(path := Path(path))
    if is_workbook(path):
        table = open_table(path)
        lines = [",".join(cells) for cells in [table.columns, *(row.cells for row in table)]]
    else:
        lines = [line for _, line in _lines(path, encoding)]
    rows = [[e for part in _BETWEEN_ENTRIES.split(line) if (e := part.strip())] for line in lines]
    if not (entries := [entry for row in rows for entry in row]):
        warn(f"{path} holds no stop words.")
    if 1 < len(rows) < len(entries) and (is_workbook(path) or suffix_of(path) in (".csv", ".tsv")):
        fullest = max(rows, key=len)
        warn(
            f"Took every cell in {path} as a stop word, as in the row "
            f"{quoted(','.join(fullest))}. Remove any titles and other columns."
        )
    return entries


def read_seed_words(path: PathLike, encoding: str | None = None) -> dict[str, list[str]]:
    """From lines such as "billing: invoice, refund", a table of topic and words, or JSON."""
    seeds: dict[str, list[str]] = {}
    for place, name, words in _named_entries(Path(path), encoding):
        if not (name and words):
            raise InputError(
                f"A topic's name or words are missing in {place}. "
                'Give both, as in "billing: invoice, refund".'
            )
        seeds.setdefault(name, []).extend(words)
    if not seeds:
        raise InputError(f"{path} holds no seed words.")
    return seeds


def read_codes(path: PathLike, encoding: str | None = None) -> dict[str, list[str]]:
    """As seeds are read, but a name may stand alone. Its first spelling is the one kept."""
    codes: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for place, name, words in _named_entries(Path(path), encoding):
        if not name:
            raise InputError(f'A name is missing in {place}. Begin with it: "billing: invoice".')
        codes.setdefault(spellings.setdefault(key(name), " ".join(name.split())), []).extend(words)
    if len(codes) < 2:
        raise InputError(
            f"{path} holds {counted(len(codes), 'code')}. Give two or more, one a line."
        )
    return codes


def _named_entries(path: Path, encoding: str | None) -> list[tuple[str, str, list[str]]]:
    """Where each name stands, the name, and its keywords or the parts of its description."""
    require_file(path)
    if suffix_of(path) == ".json":
        entries = _json_seeds(path, encoding)
    elif suffix_of(path) in (".csv", ".tsv", ".jsonl") or is_workbook(path):
        entries = _table_seeds(open_table(path, (*_NAME_COLUMNS, *_WORD_COLUMNS), encoding))
    else:
        entries = [
            (f"line {number} of {path}", *line.partition(":")[::2])
            for number, line in _lines(path, encoding)
        ]
    return [
        (place, clean(name), [*filter(None, map(clean, re.split(r'[,;\n"\[\]]', text)))])
        for place, name, text in entries
    ]


def _table_seeds(table: Table) -> list[tuple[str, str, str]]:
    named = [
        at for name in _NAME_COLUMNS for s in ("", "s") if (at := table.find(name + s)) is not None
    ]
    words = [at for name in _WORD_COLUMNS if (at := table.find(name)) is not None]
    rows = [(table.place(number), cells) for number, cells in table]
    if len(table.columns) == 1:
        if not named:
            warn(f"Took the first row of {table.path}, {quoted(table.columns[0])}, for a name too.")
            rows.insert(0, (str(table.path), table.columns))
        return [(place, *cells[0].partition(":")[::2]) for place, cells in rows]
    name = named[0] if named else table.require("topic")
    if not words and len(named) < len(table.columns):
        unread = [column for at, column in enumerate(table.columns) if at not in named]
        warn(f"Left out {listed(unread)} in {table.path}. Head keywords or descriptions 'words'.")
    return [(place, cells[name], ",".join(cells[at] for at in words)) for place, cells in rows]


def read_word_pairs(path: PathLike, encoding: str | None = None) -> list[tuple[str, str, float]]:
    """Two words and people's score of their similarity a row, as in MEN. A header is optional."""
    require_file(path := Path(path))
    table = (
        open_table(path) if is_workbook(path) else read_delimited(TextFile.of(path, encoding), ())
    )
    rows = [(0, table.columns), *table]
    # With nothing but spaces between them, the three are one cell.
    rows = [(number, cells if len(cells) > 1 else cells[0].split()) for number, cells in rows]
    scores = read_numbers(["".join(cells[2:3]) for _, cells in rows], None, "the scores")

    pairs = []
    for (number, cells), score in zip(rows, scores, strict=True):
        if score is not None and all(cells[:2]):
            pairs.append((cells[0], cells[1], score))
        elif number:
            raise InputError(
                f"There is {quoted(' '.join(cells))} in {table.place(number)}, "
                "where two words and a score belong."
            )
        else:
            warn(f"Took the row {quoted(' '.join(cells))} of {path} as its header.")
    if not pairs:
        raise InputError(f"{path} holds no pairs of words.")
    return pairs


def _lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    lines = enumerate(map(clean, TextFile.of(path, encoding).lines()), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def _json_seeds(path: Path, encoding: str | None) -> list[tuple[str, str, str]]:
    text = TextFile.of(path, encoding).whole()
    try:
        given = json.loads(text)
        if isinstance(given, list):
            given = dict(line.partition(": ")[::2] for line in given)
        return [
            (str(path), name, words if isinstance(words, str) else ",".join(words or ()))
            for name, words in given.items()
        ]
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno:,} of {path} is not valid JSON ({error.msg}: character "
            f"{error.colno:,}). JSON allows no comments, and no comma after a last item."
        ) from None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f'{path} must be one JSON object, such as {{"billing": ["invoice", "refund"]}}.'
        ) from None
