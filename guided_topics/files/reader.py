"""The one way in for every file that a person gives us."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from guided_topics.core.messages import InputError

from .decoding import TextFile
from .formats.citations import read_citations
from .formats.delimited import read_delimited
from .formats.frames import read_frame
from .formats.json_records import read_json
from .formats.messages import read_chat, read_mails
from .formats.plain_text import read_folder, read_lines, suffix_of
from .formats.records import read_parquet
from .formats.word import is_word_document, word_paragraphs
from .formats.workbook import is_workbook, read_workbook
from .table import Row, Table, key

PathLike = str | os.PathLike[str]
Data = PathLike | Table | Iterable[Any]
"""A file or folder, or texts, records or a data frame that are in memory."""

_REFUSED = {
    ".doc": "a Word document of the old kind. Save it as .docx",
    ".msg": "an Outlook message. Save it as .eml, or export the mails as CSV",
    ".odt": "an OpenDocument text. Save it as .docx",
    ".srt": "a file of subtitles. Save the transcript as plain text or .docx",
    ".vtt": "a file of subtitles. Save the transcript as plain text or .docx",
}


def open_table(data: Data, expected: Collection[str] = (), encoding: str | None = None) -> Table:
    """Open a file, a folder or data as a table. `expected` column names help to find the header."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, str | os.PathLike):
        return read_frame(data, expected)
    path = Path(data)
    if path.is_dir():
        return read_folder(path, encoding)
    require_file(path)
    if kind := _REFUSED.get(suffix_of(path)):
        raise InputError(f"{path} is {kind}.")
    if is_word_document(path):
        rows = [Row(number, [text]) for number, text in enumerate(word_paragraphs(path), 1)]
        return Table(path, ["text"], lambda: rows, "paragraph")
    if mails := read_mails(path):
        return mails
    if is_workbook(path):
        return read_workbook(path, expected)
    with path.open("rb") as raw:
        if raw.read(5) == b"PAR1\x15" or suffix_of(path) == ".parquet":
            return read_parquet(path, expected)
    file, suffix = TextFile.of(path, encoding), suffix_of(path)
    first = next((line.strip() for line in file.lines() if line.strip()), None)
    if first is None:
        raise InputError(f"{path} is empty.")
    if suffix in (".jsonl", ".ndjson", ".json") or first.startswith('{"'):
        return read_json(file, expected)
    if citations := read_citations(file, first):
        return citations
    if suffix in (".xls", ".html", ".htm", ".xml") and first.startswith("<"):
        raise InputError(f"{path} is HTML or XML. Open it in Excel, and save it as xlsx or CSV.")
    if suffix in (".csv", ".tsv", ".tab", ".xls") or _is_header(first, expected):
        return read_delimited(file, expected)
    return read_chat(file) or read_lines(file)


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if not path.is_file():
        raise InputError(f"{path} is a folder, a pipe or a device. Name an ordinary file.")


def _is_header(line: str, expected: Collection[str]) -> bool:
    """Excel saves tables as .txt too, with tabs."""
    names = set(map(key, expected))
    return any(
        separator in line and names & {key(cell.strip('" ')) for cell in line.split(separator)}
        for separator in "\t,;"
    )
