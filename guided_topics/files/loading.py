"""Reads a table's rows as documents, whole or in batches."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from guided_topics.core.checks import require_memory
from guided_topics.core.messages import InputError, counted, distinct_names, listed, warn
from guided_topics.core.terminal import progress_bar

from .choosing import find_text_column, rows_of_data
from .columns import Column, merged_labels, ticked_labels
from .documents import Documents, Reading
from .parts import are_few_and_long
from .reader import Data, open_table
from .table import Row, Table

# Measured on the way from file to report, with room to spare.
_BYTES_PER_CHARACTER, _BYTES_PER_CELL = 8, 80
_LOADED_AT_ONCE = 200  # more would outlive the garbage collector's first pass
_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4_000_000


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
                size += _BYTES_PER_CHARACTER * len("".join(cells)) + _BYTES_PER_CELL * len(cells)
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
