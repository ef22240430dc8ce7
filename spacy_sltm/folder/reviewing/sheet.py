"""The review sheet: written for a spreadsheet, and read back however that sorted and saved it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from guided_topics.core.messages import counted, warn
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.table import Table
from guided_topics.files.writer import write_table
from guided_topics.folder.base import Folder
from guided_topics.folder.rows.returning import KEY, Edit, ReturnedTable, Revision, one_for_each_row
from guided_topics.folder.rows.spreadsheets import may_be
from guided_topics.folder.rows.tables import check_order, returned_documents
from guided_topics.folder.upgrade import is_typed_over

from .entries import Reader, entries_of, spell
from .suggestions import Suggestion

COLUMNS = ["id", "reason", "text", "label", "suggestion", "new_label", "confidence", "words", KEY]
_JUDGE, _JUDGED = "labelled_by", "model's label"
# Excel breaks up a row that has a cell of more than 32,767 characters.
_LONGEST_TEXT = 5000


class Answers(NamedTuple):
    entries: dict[int, Any]
    """By the documents' rows."""
    stamps: list[str]
    judges: dict[int, str]
    """For each row whose answer is still as a language model gave it, that model's name."""


def write_sheet(path: Path, suggestions: Sequence[Suggestion], folder: Folder) -> None:
    tags = dict(zip(folder.documents.ids, folder.tags, strict=True))
    labels = [spell(each.label) for each in suggestions]
    guesses = [spell(each.suggestion) for each in suggestions]
    revision = _revision(folder, [tags[each.id] for each in suggestions], labels, guesses)
    answers = [spell(each.new_label) for each in suggestions]
    if any(judges := [each.labelled_by for each in suggestions]):
        revision = replace(revision, cells=revision.cells | {_JUDGED: answers, _JUDGE: judges})
    with suppress(OSError):  # a folder that is only ours to read can still be reviewed
        revision.keep(folder.path)

    def cells(each: Suggestion, label: str, guess: str, key: str) -> list[str]:
        confidence = "" if each.confidence is None else f"{each.confidence:.2f}"
        text, words = _shown(each.text), ", ".join(each.words)
        own = [each.id, each.reason, text, label, guess, spell(each.new_label), confidence, words]
        return [*own, key, each.labelled_by][: len(columns)]

    columns = [*COLUMNS, _JUDGE] if any(judges) else COLUMNS
    write_table(path, columns, map(cells, suggestions, labels, guesses, revision.keys()))


def is_sheet(table: Table, documents: Documents, text_column: str | None = None) -> bool:
    """Ours, with whatever columns a person left of it, or just ids and labels."""

    def has(*names: str | None) -> bool:
        return any(name and table.find(name) is not None for name in names)

    if has("new_label") or (has("reason") and has("suggestion")):
        return True
    is_bare = len(table.columns) == 2 and has("id", documents.reading.id_column)
    return is_bare and not has(text_column, documents.reading.text_column, "text")


def read_sheet(
    table: Table,
    folder: Folder,
    reader: Reader,
    taken: Collection[str],
    earlier: Mapping[int, Collection[str]],
) -> Answers:
    """Read the answers, but for those `taken` before. `earlier` has the labels that rows had."""
    documents, present = folder.documents, list(map(spell, entries_of(folder.documents)))
    id = "id" if table.find("id") is not None else documents.reading.id_column or "id"
    columns = {id: documents.ids, "text": list(map(_shown, documents.texts))}
    shown = Documents(columns, Reading("text", id))
    everything = _revision(folder, folder.tags, present, [""] * len(documents))
    returned = returned_documents(folder, table, everything, shown)
    if not any(returned.keys):
        table.require(id)
    check_order(returned, shown)

    edits = list(returned.edits("new_label", _answer_cells(returned, id), taken))
    judged = _unchanged_from_model(returned, edits)
    edits = [edit for edit in edits if edit not in judged]
    if len(table.columns) > 2:
        for edit in returned.edits("label", returned.cells("label"), taken):
            if edit.is_dated or edit.cell not in earlier.get(edit.row, ()):
                edits.append(edit)
        edits += _typed_over_suggestions(returned, taken)
    answered = {edit.row for edit in edits if edit.cell}
    # A person's answer, in this sheet or since it was written, outranks the model's.
    judged = {
        e: name
        for e, name in judged.items()
        if e.row not in answered and not (present[e.row] or earlier.get(e.row))
    }
    edits += judged
    answered |= {edit.row for edit in judged}
    edits = [edit for edit in edits if edit.cell or edit.row not in answered]
    entries = [reader.typed(edit.cell, edit.place) for edit in edits]
    one_for_each_row(edits, map(spell, entries), documents.ids)

    found = {edit.row: entry for edit, entry in zip(edits, entries, strict=True)}
    seen = {row: returned.written(at, "label") for at, row in enumerate(returned.rows)}
    outdated = {
        edit.row
        for edit in edits
        if edit.stamp and seen[edit.row] != present[edit.row] != spell(found[edit.row])
        if spell(found[edit.row]) in earlier.get(edit.row, ())
    }
    if outdated:
        warn_of_outdated(len(outdated), str(table.path))
    kept = {row: entry for row, entry in found.items() if row not in outdated}
    judges = {edit.row: name for edit, name in judged.items()}
    # A model's answer gets no stamp, so that a person can still adopt it in the same sheet.
    stamps = [edit.stamp for edit in edits if edit.stamp and edit not in judged]
    return Answers(kept, stamps, judges)


def _unchanged_from_model(returned: ReturnedTable, edits: list[Edit]) -> dict[Edit, str]:
    """The answers that a model gave, with its name. A person adopts one by clearing that name."""
    lines, shown = {row: at for at, row in enumerate(returned.rows)}, returned.cells(_JUDGE)
    found = {}
    for edit in edits:
        at = lines[edit.row]
        name = shown[at].strip() if shown else returned.written(at, _JUDGE)
        given = returned.written(at, _JUDGED)
        if name and (given is None or may_be(given, edit.cell)):
            found[edit] = returned.written(at, _JUDGE) or name
    return found


def warn_of_outdated(count: int, source: str) -> None:
    warn(
        f"Kept the earlier corrections of {counted(count, 'row')} for which {source} has the old "
        "label. To go back on one, pass a table of just its id and label."
    )


def _answer_cells(returned: ReturnedTable, id: str) -> list[str] | None:
    """In a table of two columns, the one that does not find the document holds its answer."""
    table = returned.table
    if len(table.columns) == 2:
        finding = table.require(KEY if any(returned.keys) else id)
        return list(returned.columns.values())[1 - finding]
    if table.find("label") is None:
        table.require("new_label")
    return returned.cells("new_label")


def _typed_over_suggestions(returned: ReturnedTable, taken: Collection[str]) -> list[Edit]:
    """A suggestion is never taken for an answer, unless we know that it was changed."""
    keys = dict(zip(returned.rows, returned.keys, strict=True))
    return [
        edit
        for edit in returned.edits("suggestion", returned.cells("suggestion"), taken)
        if edit.cell and (edit.is_dated or is_typed_over(edit.cell, keys[edit.row]))
    ]


def _revision(folder: Folder, tags: list[str], labels: list[str], guesses: list[str]) -> Revision:
    cells = {"label": labels, "suggestion": guesses, "new_label": [""] * len(tags)}
    return Revision("review", len(folder.steps), tags, cells)


def _shown(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"
