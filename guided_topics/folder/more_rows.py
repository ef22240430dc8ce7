"""A table of documents, of which some may be the folder's own and the others are new."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from guided_topics.core.messages import InputError, listed, quoted, warn
from guided_topics.files.columns import Column
from guided_topics.files.documents import Documents, Reading, find_text_column, read_documents
from guided_topics.files.table import Table, key

from .spreadsheets import Names, plain


def read_as_fitted(table: Table, fitted: Reading, given: Reading) -> Documents:
    """By the fitted columns' names, unless `given` names others."""

    def present(*names: str | None) -> bool:
        return all(name and table.find(name) is not None for name in names)

    if fitted.target_column and not given.target_column:
        if present(*(fitted.label_columns or [fitted.target_column])):
            columns = ("label_column", "label_columns", "value_column")
            given = replace(given, **{name: getattr(fitted, name) for name in columns})
        else:
            warn(
                f"{table.path} has no column {quoted(str(fitted.target_column))}, so its rows are "
                "taken as unlabelled. Its columns are " + listed(table.columns) + "."
            )
    reading = replace(
        given,
        text_column=table.columns[find_text_column(table, given.text_column, fitted.text_column)],
        id_column=fitted.id_column if present(fitted.id_column) else None,
        multilabel=fitted.multilabel and bool(given.label_column),
        decimal=given.decimal or fitted.decimal,
        dates=given.dates or fitted.dates,
    )
    return read_documents(table.path, reading)


def known_rows(own: Documents, other: Documents, source: str) -> list[int | None]:
    """For each row of `other`, the folder's row that it is, or None if it is new."""
    has_ids = own.reading.id_column and other.reading.id_column
    return _by_id(own, other, source) if has_ids else _by_cells(own, other)


def _by_id(own: Documents, other: Documents, source: str) -> list[int | None]:
    names, by_id = Names(own.ids), {name: row for row, name in enumerate(own.ids)}
    given = set(other.ids)
    # Excel rounds long ids and makes dates of others, so a text may be all that is left of a row.
    unclaimed = defaultdict(list)
    if _has_all_texts(own, other):
        for row in reversed(range(len(own))):
            if own.ids[row] not in given:
                unclaimed[plain(own.texts[row])].append(row)
    rows = []
    for name, text in zip(other.ids, other.texts, strict=True):
        found = by_id.get(names.find(name) or "")
        if found is not None and plain(text) != plain(own.texts[found]):
            if name in by_id:
                raise InputError(
                    f"In {source}, the id {quoted(name)} has another text than in the folder. "
                    "Give new texts ids of their own, or remove the column of ids."
                )
            found = None
        if found is None and (twins := unclaimed[plain(text)]):
            found = twins.pop()
        rows.append(found)
    return rows


def _by_cells(own: Documents, other: Documents) -> list[int | None]:
    """Without ids, a row is known by its text and its other cells. Each is claimed only once.

    A table with every one of the folder's texts is the same table, saved again or grown.
    """
    shared = [name for name in own.columns if name in other.columns]
    ignored = {*_label_columns(own), own.reading.text_column}
    shared = [] if _has_all_texts(own, other) else [name for name in shared if name not in ignored]

    def signatures(documents: Documents) -> Iterator[tuple[str, ...]]:
        columns = [documents.texts, *(documents.columns[name] for name in shared)]
        return (tuple(map(plain, cells)) for cells in zip(*columns, strict=True))

    rows: list[int | None] = [None] * len(other)
    own_signatures, other_signatures = list(signatures(own)), list(signatures(other))
    # Among repeats, those whose labels agree are paired first.
    for label in (repr, lambda _: ""):
        claimed, free = set(rows), defaultdict(list)
        for row, entry in reversed(list(enumerate(_entries(own)))):
            if row not in claimed:
                free[own_signatures[row], label(entry)].append(row)
        for at, entry in enumerate(_entries(other)):
            if rows[at] is None and (twins := free[other_signatures[at], label(entry)]):
                rows[at] = twins.pop()
    return rows


def with_rows(
    own: Documents, other: Documents, added: list[int], results: Collection[str], source: str
) -> Documents:
    """The rows that are `added` have no labels yet. `results` are the columns that a fit writes."""
    reading, blank = own.reading, [""] * len(added)
    names = {key(name): name for name in own.columns}
    names[key(str(other.reading.text_column))] = str(reading.text_column)
    ignored = {*_label_columns(other), *(set(results) - set(own.columns))}
    more = {
        names.get(key(name), name): [cells[at] for at in added]
        for name, cells in other.columns.items()
        if name not in ignored
    }
    more[str(reading.text_column)] = [other.texts[at] for at in added]
    if reading.id_column and not other.reading.id_column:
        taken = set(own.ids)
        unused = (name for number in count(1) if (name := f"added-{number}") not in taken)
        more[reading.id_column] = [next(unused) for _ in added]
    if reading.label_columns and (extra := [name for name in more if name not in own.columns]):
        warn(f"Did not read {listed(extra)} in {source} as labels. To do so, pass --label-columns.")
    columns = {
        name: own.columns.get(name, [""] * len(own)) + more.get(name, blank)
        for name in own.columns | more
    }

    def grown(name: str, groups: list[Any]) -> list[Any]:
        column = Column(name, more.get(name, blank), lambda at: f"row {added[at] + 1} of {source}")
        if all(group is None or isinstance(group, str) for group in groups):
            return groups + column.labels()
        return groups + column.values(other.reading.decimal, other.reading.dates)

    groups = [grown(name, items) for name, items in own.groupings.items()]
    labels, values = (items and items + [None] * len(added) for items in (own.labels, own.values))
    return Documents(columns, reading, labels, values, next(iter(groups), None), groups[1:] or None)


def _label_columns(documents: Documents) -> list[Any]:
    names, reading = list(documents.columns), documents.reading
    if not reading.label_columns:
        return [reading.target_column]
    return names[names.index(reading.label_columns[0]) : names.index(reading.label_columns[1]) + 1]


def _has_all_texts(own: Documents, other: Documents) -> bool:
    return Counter(map(plain, other.texts)) >= Counter(map(plain, own.texts))


def _entries(documents: Documents) -> list[Any]:
    entries = documents.labels or documents.values or [None] * len(documents)
    return [sorted(entry) if isinstance(entry, list) else entry for entry in entries]
