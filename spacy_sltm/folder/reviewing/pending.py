"""Labels given one at a time: a log that only ever grows, and that the next update reads."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from guided_topics.core.messages import counted, warn
from guided_topics.files.documents import Documents
from guided_topics.folder import storage
from guided_topics.folder.logs import append_line
from guided_topics.text.repeats import fingerprint

from .entries import entries_of, spell

LOG = storage.LABELS


class Pending(NamedTuple):
    entries: dict[int, Any]
    """By the documents' rows."""
    stamps: list[str]
    """Those of the lines that they come from."""
    reverted: dict[int, str]
    """The earlier cells of rows whose answers were taken back while an update was reading them."""


def log_label(path: Path, documents: Documents, row: int, entry: Any) -> None:
    label = {"date": str(entry)} if isinstance(entry, datetime) else entry
    append_line(path, _line(documents, row) | {"label": label})


def log_withdrawal(path: Path, documents: Documents, row: int) -> None:
    append_line(path, _line(documents, row))


def read_pending(
    path: Path, documents: Documents, read: Collection[str], earlier: Mapping[int, Collection[str]]
) -> Pending:
    """The lines whose stamps are not among those `read`.

    The log outlives a fit of another file, so a line counts only for the same text in the same
    column, and only if the label that the person saw is the present one or an `earlier` one.
    """
    pending, damaged = Pending({}, [], {}), []
    rows, present = {name: row for row, name in enumerate(documents.ids)}, entries_of(documents)
    for number, text in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            line = json.loads(text, object_hook=_dated)
            if line["stamp"] in read or (row := rows.get(line["id"])) is None:
                continue
            subject = fingerprint(documents.texts[row]), documents.reading.target_column
            has_seen = line["was"] in (spell(present[row]), *earlier.get(row, ()))
            if has_seen and (line["text"], line["column"]) == subject:
                pending.stamps.append(line["stamp"])
                pending.entries.pop(row, None)
                pending.reverted.pop(row, None)
                if "label" in line:
                    pending.entries[row] = line["label"]
                elif line["was"] != spell(present[row]):
                    pending.reverted[row] = line["was"]
        except (ValueError, TypeError, LookupError):
            if text.strip():
                damaged.append(number)
    if damaged:
        warn(f"Skipped {counted(len(damaged), 'damaged line')} of {path}, from line {damaged[0]}.")
    return pending


def _line(documents: Documents, row: int) -> dict[str, Any]:
    return {
        "stamp": token_hex(6),
        "id": documents.ids[row],
        "text": fingerprint(documents.texts[row]),
        "column": documents.reading.target_column,
        "was": spell(entries_of(documents)[row]),
    }


def _dated(saved: dict[str, Any]) -> Any:
    return datetime.fromisoformat(saved["date"]) if "date" in saved else saved
