"""The review sheet: written for a spreadsheet, and read back however that sorted and saved it."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from guided_topics.core.messages import InputError, quoted
from guided_topics.files.documents import Documents
from guided_topics.files.table import Table
from guided_topics.files.writer import as_text, write_table
from guided_topics.folder.spreadsheets import Names, as_saved
from guided_topics.text.repeats import fingerprint

from .entries import Reader, entries_of, spell
from .suggestions import Suggestion

COLUMNS = ["id", "reason", "text", "label", "suggestion", "new_label", "confidence", "words", "key"]
# Excel breaks up a row that has a cell of more than 32,767 characters.
_LONGEST_TEXT = 5000


class Answers(NamedTuple):
    entries: dict[int, Any]
    """By the documents' rows."""
    doubtful: list[str]
    """The changed cells that a spreadsheet may have garbled, and where they are."""


def write_sheet(path: Path, suggestions: Iterable[Suggestion], reader: Reader) -> None:
    def cells(each: Suggestion) -> list[str]:
        text = each.text[:_LONGEST_TEXT] + " …" * (len(each.text) > _LONGEST_TEXT)
        label, suggestion = spell(each.label), spell(each.suggestion)
        confidence = "" if each.confidence is None else f"{each.confidence:.2f}"
        key = f"{_key(each.id, each.text)}-{_digest(reader.gist(suggestion), 2)}"
        words = ", ".join(each.words)
        return [each.id, each.reason, text, label, suggestion, "", confidence, words, key]

    write_table(path, COLUMNS, map(cells, suggestions))


def is_sheet(table: Table, documents: Documents, text_column: str | None = None) -> bool:
    """Ours, with whatever columns a person left of it, or just ids and labels."""

    def has(*names: str | None) -> bool:
        return any(name and table.find(name) is not None for name in names)

    if has("new_label") or (has("reason") and has("suggestion")):
        return True
    is_bare = len(table.columns) == 2 and has("id", documents.reading.id_column)
    return is_bare and not has(text_column, documents.reading.text_column, "text")


def read_sheet(
    table: Table, documents: Documents, reader: Reader, earlier: Mapping[int, Collection[str]]
) -> Answers:
    """`earlier` has the labels that rows once had, which an old sheet may still show."""
    columns = _columns(table, documents)
    finder, present = _Finder(documents), entries_of(documents)
    answers = Answers({}, [])
    places: dict[int, str] = {}
    for number, row_cells in table:
        cells = {name: row_cells[at] for name, at in columns.items()}
        place = table.place(number)
        row = finder.row(cells, place)
        shown = map(reader.gist, [spell(present[row]), *earlier.get(row, ())])
        typed_over = [cells["label"]] if _differs(reader, cells.get("label"), shown) else []
        suggested, stamp = cells.get("suggestion"), cells.get("key", "").partition("-")[2]
        if suggested and stamp and _digest(reader.gist(suggested), 2) != stamp:
            typed_over.append(suggested)

        typed = [cells["new_label"]] if cells.get("new_label") else []
        for cell in typed_over:
            if not reader.may_be_garbled(cell):
                typed.append(cell)
            elif not cells.get("new_label"):
                answers.doubtful.append(f"{quoted(cell)} in {place}")
        for cell in list(filter(None, typed)) or typed:
            entry = reader.typed(cell, place)
            if spell(answers.entries.setdefault(row, entry)) != spell(entry):
                raise InputError(
                    f"The document {quoted(documents.ids[row])} has two answers: "
                    f"{quoted(spell(answers.entries[row]))} in {places[row]}, and {quoted(cell)} "
                    f"in {place}. Keep one."
                )
            places[row] = place
    return answers


def _differs(reader: Reader, cell: str | None, shown: Iterable[str]) -> bool:
    return cell is not None and reader.gist(cell) not in shown


def _columns(table: Table, documents: Documents) -> dict[str, int]:
    found = {name: at for name in COLUMNS if (at := table.find(name)) is not None}
    if not {"id", "key"} & set(found):
        found["id"] = table.require(documents.reading.id_column or "id")
    if len(table.columns) == 2:
        finding = "key" if "key" in found else "id"
        return {finding: found[finding], "new_label": 1 - found[finding]}
    if not {"label", "new_label"} & set(found):
        table.require("new_label")
    return found


class _Finder:
    """Finds a sheet's row among the documents: by its key, which no spreadsheet rewrites."""

    def __init__(self, documents: Documents) -> None:
        self._documents, self._ids = documents, Names(documents.ids)
        self._by_id = {name: row for row, name in enumerate(documents.ids)}
        self._by_key = {_key(name, documents.texts[row]): row for name, row in self._by_id.items()}
        self._texts = {fingerprint(as_text(text)) for text in documents.texts}

    def row(self, cells: dict[str, str], place: str) -> int:
        key, name = cells.get("key", "").partition("-")[0], cells.get("id", "")
        named = self._by_id.get(self._ids.find(name) or "")
        if (row := self._by_key.get(key) if key else named) is None:
            raise InputError(
                f"The folder has no document with the {'text and ' * bool(key)}id of {place}, "
                f"{quoted(name or key)}. Is the sheet from another fit? Correct the row, or "
                "remove it."
            )
        text = fingerprint(as_text(cells.get("text", "")))
        is_others_text = text != fingerprint(as_text(self._documents.texts[row]))
        is_others_id = named is not None and as_saved(name) != as_saved(self._documents.ids[row])
        if is_others_id or (cells.get("text") and is_others_text and text in self._texts):
            raise InputError(
                f"The cells in {place} belong to different documents, as if only some columns "
                "were sorted. Undo that, and sort whole rows."
            )
        return row


def _key(name: str, text: str) -> str:
    return "k" + _digest(f"{name} {fingerprint(text)}", 6)


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
