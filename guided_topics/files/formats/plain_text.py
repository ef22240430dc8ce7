"""Plain text: a file of one document a line, or a folder of one document a file."""

import os
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from guided_topics.core.messages import InputError, counted, listed, warn
from guided_topics.files.decoding import TextFile
from guided_topics.files.table import HEAD_ROWS, Row, Table

from .messages import mail_cells
from .word import word_paragraphs

_COMPRESSED = (".gz", ".xz")
# Mail and news are often saved under a bare number.
_TEXT_SUFFIXES = (".txt", ".text", ".md", "", ".docx", ".eml")


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case: ".csv" for "Data.CSV.gz"."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def read_lines(file: TextFile) -> Table:
    tabs = [
        line.strip(" ").count("\t") for line in islice(filter(str.strip, file.lines()), HEAD_ROWS)
    ]
    if len(tabs) > 2 and min(tabs) == max(tabs) > 0:
        warn(
            f"Read each line of {file.path} as a text, though tabs part it into {tabs[0] + 1} "
            "cells. If it is a table, pass --text-column with a name from its header."
        )
    return Table(
        file.path, ["text"], lambda: (Row(n, [line]) for n, line in enumerate(file.lines(), 1))
    )


def read_folder(folder: Path, encoding: str | None) -> Table:
    """Each file's path is its id, and the subfolder that it lies under is its label."""
    found = sorted(_visible_files(folder), key=lambda path: path.parts)
    is_text = {
        path: suffix_of(path) in _TEXT_SUFFIXES and (folder / path).is_file() for path in found
    }
    paths = [path for path in found if is_text[path]]
    if not paths:
        raise InputError(
            f"{folder} holds no .txt, .md, .docx or .eml files. To read a table, name its file."
        )
    if others := [path.as_posix() for path in found if not is_text[path]]:
        files = counted(len(others), "file")
        warn(f"In {folder}, skipped {files} of other kinds: {listed(others, 3)}.")
    has_labels = any(len(path.parts) > 1 for path in paths)

    def read() -> Iterator[Row]:
        guessed = []
        for number, path in enumerate(paths, 1):
            with warnings.catch_warnings(record=True, action="always") as guesses:
                text = _text_of(folder / path, encoding)
            if guesses:
                guessed.append(path.as_posix())
            label = path.parts[0] if len(path.parts) > 1 else ""
            yield Row(
                number, [path.as_posix(), label, text] if has_labels else [path.as_posix(), text]
            )
        if guessed:
            warn(
                f"Read {counted(len(guessed), 'file')} in {folder} as Windows-1252: "
                f"{listed(guessed, 3)}. If that is wrong, pass --encoding."
            )

    return Table(folder, ["id", "label", "text"] if has_labels else ["id", "text"], read, "file")


def _text_of(path: Path, encoding: str | None) -> str:
    if path.suffix.lower() == ".docx":
        return "\n\n".join(word_paragraphs(path))
    if path.suffix.lower() == ".eml":
        return "\n".join(mail_cells(path.read_bytes())[2:])
    return TextFile.of(path, encoding).whole()


def _visible_files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    seen = {folder.resolve()}
    for parent, subfolders, names in os.walk(folder, onerror=fail, followlinks=True):
        for name in sorted(subfolders):
            real = Path(parent, name).resolve()
            if name.startswith(".") or name == "__MACOSX" or real in seen:
                subfolders.remove(name)
            seen.add(real)
        # Word keeps a "~$" file beside each document that it has open.
        visible = (name for name in names if not name.startswith((".", "~$")))
        yield from (Path(parent, name).relative_to(folder) for name in visible)
