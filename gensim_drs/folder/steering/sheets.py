"""What a person typed into topics.csv and documents.csv."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from warnings import catch_warnings

from gensim_drs.folder.fitted import FittedFolder
from guided_topics.core.messages import InputError, counted, distinct_names, quoted
from guided_topics.files.reader import open_table
from guided_topics.files.table import Table
from guided_topics.files.writer import Coded
from guided_topics.folder import storage
from guided_topics.folder.editable import TableEdits
from guided_topics.folder.rows.returning import KEY, Edit, ReturnedTable, Revision, one_for_each_row
from guided_topics.folder.rows.spreadsheets import Names, may_be
from guided_topics.folder.rows.tables import (
    advising,
    check_documents,
    check_order,
    has_notes,
    is_copy_of,
    open_documents,
    returned_documents,
    revisions_in,
)
from guided_topics.report.results import shown_words

from .changes import Change, F, with_record
from .record import NO_TOPIC, Record, means_non_answers
from .spreading import placed, who_followed

_NAMED_IN_SUMMARY = 20


@dataclass
class Typed(TableEdits):
    names: dict[int, str] = field(default_factory=dict)
    """By the topics' ids."""
    descriptions: dict[int, str] = field(default_factory=dict)
    moves: dict[int, int] = field(default_factory=dict)
    """From rows to topics' ids."""

    def __bool__(self) -> bool:
        return bool(self.names or self.descriptions or self.moves)


def revisions_of(folder: FittedFolder) -> dict[str, Revision]:
    topics, columns, steps = folder.record.topics, folder.record.columns, len(folder.steps)
    ids, names = [*(str(t.id) for t in topics), ""], [*(t.name for t in topics), ""]
    # The folder's summaries have these words too, but need every text's shares first.
    vocabulary = folder.preparation.vocabulary
    likeliest = map(shown_words, folder.model.get_topics())
    words = [", ".join(vocabulary[at] for at in own) for own in likeliest]
    cells = {"topic": Coded(ids, columns), "topic_name": Coded(names, columns)}
    tags = [f"k{topic.id}" for topic in topics]
    named = {"name": names[:-1], "top_words": words, "description": [t.description for t in topics]}
    return {
        storage.TOPICS: Revision("topics", steps, tags, named),
        storage.DOCUMENTS: Revision("documents", steps, folder.tags, cells),
    }


def read_tables(folder: FittedFolder, erasing: Collection[int]) -> Typed:
    typed = Typed(storage.touched_tables(folder.path))
    present = folder._revisions if typed.seen else {}
    if storage.TOPICS in typed.seen:
        with advising(path := folder.path / storage.TOPICS):
            table = open_table(path, ["id", "name"])
            _read_names(folder, table, present[storage.TOPICS], typed)
    if storage.DOCUMENTS in typed.seen:
        with advising(path := folder.path / storage.DOCUMENTS):
            table = open_documents(folder, path)
            returned = returned_documents(folder, table, present[storage.DOCUMENTS])
            check_documents(folder, returned, erasing)
            _read_moves(folder, returned, typed)
    return typed


def read_copy(folder: FittedFolder, path: Path, encoding: str | None, typed: Typed) -> bool:
    """Add the edits in a copy of either table, such as a workbook, to those that were `typed`.

    Return False if the file is no such copy, or has new rows too.
    """
    with catch_warnings(action="ignore"):  # another file is opened again, and warned of then
        table = open_documents(folder, path, encoding)
    if not revisions_in(table):
        return False
    present = folder._revisions
    # This shares the edits with `typed`. The copy stays where it is, so its notes need no keeping.
    shared = replace(typed, with_notes=[])
    if is_copy_of(folder, table, present[storage.TOPICS]):
        _read_names(folder, table, present[storage.TOPICS], shared)
        return True
    if not is_copy_of(folder, table, present[storage.DOCUMENTS]):
        return False
    returned = returned_documents(folder, table, present[storage.DOCUMENTS])
    check_order(returned, folder.documents)
    _read_moves(folder, returned, shared)
    return not returned.has_new_lines


def take_up(folder: F, typed: Typed) -> Change[F] | None:
    if not typed:
        return None
    changed, parts = with_record(folder, folder.record.with_names(typed.names)), []
    if typed.names:
        shown = list(typed.names)[:_NAMED_IN_SUMMARY]
        pairs = [f"{folder.record.topic(id)} to “{changed.record.topic(id).name}”" for id in shown]
        parts.append(f"{counted(len(typed.names), 'name')} ({', '.join(pairs)})")
    if typed.descriptions:
        topics = map(changed.record.topic, typed.descriptions)
        described = (replace(topic, description=typed.descriptions[topic.id]) for topic in topics)
        changed = with_record(changed, changed.record.with_topics(described))
        parts.append(counted(len(typed.descriptions), "description"))
    if typed.moves:
        changed = placed(changed, typed.moves)
        followed = who_followed(folder, changed, list(typed.moves))
        parts.append(counted(len(typed.moves), "moved text") + followed)
    return Change(changed, f"Took up from the tables {' and '.join(parts)}.")


def _read_names(folder: FittedFolder, table: Table, present: Revision, typed: Typed) -> None:
    record = folder.record
    ids = list(map(str, record.ids))

    def by_id(returned: ReturnedTable) -> list[int | None]:
        found = map(Names(ids).find, returned.columns[table.columns[table.require("id")]])
        return [None if id is None else ids.index(id) for id in found]

    returned = ReturnedTable(table, present, folder.path, by_id)
    for at, (row, id) in enumerate(zip(returned.rows, returned.cells("id") or (), strict=False)):
        if row is not None and id and not may_be(ids[row], id):
            raise InputError(
                f"The id and the key in {returned.place(at)} belong to different topics, as if "
                "only some columns were sorted. Undo that, and sort whole rows."
            )
    cells = returned.columns[table.columns[table.require("name")]]
    edits = [edit for edit in returned.sure_edits("name", cells, folder.stamps) if edit.cell]
    for row, name in one_for_each_row(edits, (edit.cell for edit in edits), ids).items():
        if name != record.topics[row].name:
            typed.names[record.ids[row]] = name
    record.with_names(typed.names)
    for edit in returned.sure_edits("description", returned.cells("description"), folder.stamps):
        typed.descriptions[record.ids[edit.row]] = " ".join(edit.cell.split())
        edits.append(edit)
    typed.stamps += [edit.stamp for edit in edits if edit.stamp]

    header = [*folder._topic_rows()[0], "description", KEY]
    words = returned.cells("top_words") or ()
    has_other_words = any(
        not may_be(returned.written(at, "top_words") or cell, cell) for at, cell in enumerate(words)
    )
    if has_other_words or not set(table.columns) <= set(header) or returned.has_new_lines:
        typed.with_notes.append(table.path)


def _read_moves(folder: FittedFolder, returned: ReturnedTable, typed: Typed) -> None:
    """A topic may be given by its id or its name, in either column."""
    documents, record = folder.documents, folder.record.with_names(typed.names)
    headers = distinct_names([*documents.columns, "topic", "topic_name"])[-2:]
    returned.table.require(headers[0])
    edits, targets, is_unread = [], [], False
    for column, header in zip(("topic", "topic_name"), headers, strict=True):
        for edit in returned.sure_edits(column, returned.cells(header), folder.stamps):
            target = _target(edit, record, folder.record)
            if target is None and edit.cell and column == "topic":
                raise InputError(
                    f"In {edit.place}, {quoted(edit.cell)} is no topic's id or name. Correct "
                    "it; a new topic must first be made with `edit add`."
                )
            if target is None:
                is_unread = True
            else:
                edits.append(edit)
                targets.append(target)
    # A text and its repeats go together, so their edits must agree.
    firsts = {folder.fingerprints[edit.row]: edit.row for edit in reversed(edits)}
    by_text = [edit._replace(row=firsts[folder.fingerprints[edit.row]]) for edit in edits]
    one_for_each_row(by_text, targets, documents.ids)
    for edit, target in zip(edits, targets, strict=True):
        if target != record.assignments[edit.row]:
            typed.moves[edit.row] = target
    typed.stamps += [edit.stamp for edit in edits if edit.stamp]
    if is_unread or has_notes(folder, returned):
        typed.with_notes.append(returned.table.path)


def _target(edit: Edit, *records: Record) -> int | None:
    """A topic may go by the name that is being typed for it, or by its present one."""
    found = (record.find(edit.cell) for record in records if edit.cell)
    if topic := next(filter(None, found), None):
        return topic.id
    return NO_TOPIC if means_non_answers(edit.cell) else None
