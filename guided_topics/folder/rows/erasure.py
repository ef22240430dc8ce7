"""Taking rows out of a folder, so that no file of it holds anything of them."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.messages import InputError
from guided_topics.files.documents import Documents
from guided_topics.files.writer import write_table
from guided_topics.folder import storage
from guided_topics.folder.base import Common, Folder
from guided_topics.kernels.arrays import Longs
from guided_topics.text.repeats import fingerprint

from .returning import Revision, digest
from .spreadsheets import plain, untexted
from .tables import open_documents, returned_documents

_WORD = re.compile(r"\w+")
# Columns in which we list words of the texts.
_LISTS_OF_WORDS = ("top_words", "words")


class Erasure:
    def __init__(self, folder: Folder, rows: list[int]) -> None:
        self._folder, self.rows = folder, rows
        self.kept: Longs = np.setdiff1d(np.arange(len(folder.documents)), rows)
        if not len(self.kept):
            raise InputError(f"That would leave no row. To erase them all, delete {folder.path}.")
        self.new_rows: Longs = np.full(len(folder.documents), -1)
        """Where each row will be, or -1."""
        self.new_rows[self.kept] = np.arange(len(self.kept))

    def fields(self, folder: Folder | Common) -> dict[str, Any]:
        """Return the common fields without the rows. Any that `folder` has gained since stay."""
        kept = np.setdiff1d(np.arange(len(folder.documents)), self.rows)
        erased = folder.documents.take(self.rows)
        removed = tombstones(erased, bool(erased.reading.id_column))
        settings = folder.settings | {"removed": [*folder.settings.get("removed", ()), *removed]}
        if first := settings.get("first_new_row"):
            settings["first_new_row"] = int(np.count_nonzero(kept < first))
        vectors = None if folder.embeddings is None else folder.embeddings[kept]
        documents = folder.documents.take(kept.tolist())
        if struck := set(settings.get("struck", ())):
            settings["struck"] = sorted(struck.intersection(map(fingerprint, documents.texts)))
        return {"settings": settings, "documents": documents, "embeddings": vectors}

    def betrays(self, text: str) -> bool:
        """Whether something that we wrote has a word that only the erased texts had."""
        return not self._own_words.isdisjoint(_WORD.findall(text.casefold()))

    def stage_other_files(self, stage: Path) -> None:
        """Stage the files that no fit rewrites, so that all change at once or none does."""
        path = self._folder.path
        for name in storage.LOGS:
            if (path / name).is_file():
                lines = (path / name).read_bytes().splitlines(keepends=True)
                (stage / name).write_bytes(b"".join(each for each in lines if self._may_stay(each)))
        for table in [*path.glob("*-edited-*.csv"), *path.glob(storage.SHEET)]:
            self._stage_table(table, stage)

        (stage / storage.HISTORY).mkdir()
        tags = {self._folder.tags[row] for row in self.rows}
        for name, revision in Revision.kept(path, Path(storage.SHEET).stem).items():
            revision.without(tags).keep(stage, name)

    @cached_property
    def _own_words(self) -> set[str]:
        texts = self._folder.documents.texts
        words = {word for row in self.rows for word in _WORD.findall(texts[row].casefold())}
        for row in self.kept:
            if words:
                words.difference_update(_WORD.findall(texts[row].casefold()))
        return words

    @cached_property
    def _own_texts(self) -> set[str]:
        texts = self._folder.documents.texts
        return {plain(texts[row]) for row in self.rows} - {plain(texts[row]) for row in self.kept}

    @cached_property
    def _marks(self) -> list[tuple[bytes, bytes]]:
        """A line about a text that others share is an erased row's only if it has its id too."""
        folder = self._folder
        shared = {folder.fingerprints[row] for row in self.kept}
        pairs = ((folder.fingerprints[row], folder.documents.ids[row]) for row in self.rows)
        return [(t.encode(), json.dumps(id).encode() if t in shared else b"") for t, id in pairs]

    def _may_stay(self, line: bytes) -> bool:
        return not any(text in line and id in line for text, id in self._marks)

    def _stage_table(self, path: Path, stage: Path) -> None:
        folder, erased = self._folder, set(self.rows)
        try:
            table = open_documents(folder, path)
            returned = returned_documents(folder, table, Revision("", 0, folder.tags, {}))
        except InputError as error:
            raise InputError(f"{error} It may hold the rows, so delete or move it first.") from None
        lists = [at for at, name in enumerate(table.columns) if name in _LISTS_OF_WORDS]
        rows = [
            ["" if at in lists and self.betrays(c) else untexted(c) for at, c in enumerate(cells)]
            for (_, cells), row in zip(returned.lines, returned.rows, strict=True)
            if (row not in erased or path.name.startswith("topics"))
            and self._own_texts.isdisjoint(plain(cell) for cell in cells if cell)
        ]
        write_table(stage / path.name, table.columns, rows)


def tombstones(documents: Documents, has_ids: bool) -> list[str]:
    """Short hashes by which `update` knows erased rows when an export brings them back."""
    ids = [plain(id).lstrip("0") if has_ids else "" for id in documents.row_ids]
    texts = map(fingerprint, documents.texts)
    return [digest(f"removed {id} {text}", 6) for id, text in zip(ids, texts, strict=True)]
