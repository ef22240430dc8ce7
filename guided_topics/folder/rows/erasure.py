"""Taking rows out of a folder, so that no file of it holds anything of them."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from guided_topics.core.messages import InputError, counted, listed, warn
from guided_topics.files.documents import Documents
from guided_topics.files.writer import write_table
from guided_topics.folder import storage
from guided_topics.folder.base import Common, Folder
from guided_topics.kernels.arrays import Longs
from guided_topics.storage.staging import PARTIAL, REMOVED
from guided_topics.text.preparation import Preparation
from guided_topics.text.repeats import fingerprint

from .returning import Revision, digest
from .spreadsheets import lasting, plain, untexted
from .tables import open_documents, removal, returned_documents

_WORD = re.compile(r"\w+")
# In these columns of our tables, we write words that come from other rows' texts.
_GENERATED = {"top_words", "words", "topic_name", "mentions"}
_GENERATED_FOR_TOPICS = {"top_words", "name", "description"}


class Erasure:
    def __init__(self, folder: Folder, rows: list[int]) -> None:
        self._folder, self.rows = folder, rows
        self.kept: Longs = np.setdiff1d(np.arange(len(folder.documents)), rows)
        if not len(self.kept):
            raise InputError(f"That would leave no row. To erase them all, delete {folder.path}.")
        self.new_rows: Longs = np.full(len(folder.documents), -1)
        """Where each row will be, or -1."""
        self.new_rows[self.kept] = np.arange(len(self.kept))
        self._staged: dict[str, str] = {}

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

    def without_stop_words(self, preparation: Preparation) -> Preparation:
        """A person may have hidden a name before they erased its rows."""
        words = [word for word in preparation.options.stop_words if not self.betrays(word)]
        if len(words) == len(preparation.options.stop_words):
            return preparation
        return replace(preparation, choices=replace(preparation.options, stop_words=words))

    def stage_other_files(self, stage: Path) -> None:
        """Stage the files that no fit rewrites, so that all change at once or none does."""
        path = self._folder.path
        for name in storage.LOGS:
            if (path / name).is_file():
                lines = (path / name).read_bytes().splitlines(keepends=True)
                (stage / name).write_bytes(b"".join(each for each in lines if self._may_stay(each)))
        for table in filter(_is_ours, path.glob("*.csv")):
            self._stage_table(table, stage)
            self._staged[table.name] = storage.digest_of(stage / table.name)
        (stage / (storage.SWEEP + REMOVED)).touch()

        (stage / storage.HISTORY).mkdir()
        tags = {self._folder.tags[row] for row in self.rows}
        for name, revision in Revision.kept(path, Path(storage.SHEET).stem).items():
            revision.without(tags).keep(stage, name)

    def clear_leftovers(self) -> None:
        """An interrupted step may have left files, which would stay until its process has ended."""
        for leftover in self._folder.path.glob(f"{PARTIAL}-*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def check_what_is_left(self) -> None:
        """Name the files that the erasure could not rewrite, or that are not ours to rewrite."""
        path, staged = self._folder.path, self._staged
        stale = [name for name in staged if storage.digest_of(path / name) != staged[name]]
        if stale := [*storage.touched_tables(path), *stale]:
            raise InputError(
                f"The rows are erased, but {listed(stale)} in {path} is in use and still holds "
                "them. Close it, delete it, and run update."
            )
        names = {each.name for each in path.glob("[!.]*")}
        if others := sorted(names.difference(storage.REPLACED, storage.LOGS, staged)):
            warn(f"Did not search {listed(others)} in {path}, which may still hold the rows.")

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
        erased = {plain(texts[row]) for row in self.rows}
        return erased.difference([""], (plain(texts[row]) for row in self.kept))

    @cached_property
    def _marks(self) -> list[tuple[bytes, bytes]]:
        """A line about a text that others share is an erased row's only if it has its id too."""
        folder = self._folder
        shared = {folder.fingerprints[row] for row in self.kept}
        pairs = ((folder.fingerprints[row], folder.documents.ids[row]) for row in self.rows)
        return [(t.encode(), json.dumps(id).encode() if t in shared else b"") for t, id in pairs]

    def _may_stay(self, line: bytes) -> bool:
        if any(text in line and id in line for text, id in self._marks):
            return False
        with suppress(ValueError, LookupError, TypeError):
            # A language model may have echoed a topic's words, whichever texts it was shown.
            return not self.betrays(json.loads(line)["reply"])
        return True

    def _stage_table(self, path: Path, stage: Path) -> None:
        folder, erased = self._folder, set(self.rows)
        try:
            table = open_documents(folder, path)
            returned = returned_documents(folder, table, Revision("", 0, folder.tags, {}))
        except InputError as error:
            raise InputError(f"{error} It may hold the rows, so delete or move it first.") from None
        is_of_topics = path.name.startswith("topics-edited-")
        names = _GENERATED_FOR_TOPICS if is_of_topics else _GENERATED - {*folder.documents.columns}
        generated = [name in names for name in table.columns]
        rows = []
        for row, *cells in zip(returned.rows, *returned.columns.values(), strict=True):
            is_unknown = row is None or is_of_topics
            if self._own_texts.intersection(map(plain, cells)) if is_unknown else row in erased:
                continue
            pairs = zip(cells, generated, strict=True)
            rows.append(
                ["" if is_ours and self.betrays(c) else untexted(c) for c, is_ours in pairs]
            )
        write_table(stage / path.name, table.columns, rows)


def _is_ours(path: Path) -> bool:
    """Whether a table is a copy that we kept, or a review sheet under any name."""
    if path.name == storage.SHEET or path.match("*-edited-*.csv"):
        return True
    with path.open("rb") as file:
        header = file.readline(1000)
    return b"suggestion" in header and b"new_label" in header and path.name not in storage.TABLES


def tombstones(documents: Documents, has_ids: bool) -> list[str]:
    """Short hashes by which `update` knows erased rows when an export brings them back."""
    ids = documents.row_ids if has_ids else [""] * len(documents)
    pairs = zip(map(lasting, ids), map(lasting, documents.texts), strict=True)
    return [digest(f"removed {id} {text}", 6) for id, text in pairs]


def find_removed(removed: Iterable[str], documents: Documents, has_ids: bool) -> list[int]:
    """List the documents that match the tombstones `removed`, of which each stands for one."""
    left, found = Counter(removed), []
    for at, tombstone in enumerate(tombstones(documents, has_ids) if left else ()):
        if left[tombstone] > 0:
            left[tombstone] -= 1
            found.append(at)
    return found


def warn_of_returned(fit: Folder) -> None:
    """A fresh fit takes its whole file, even rows that were erased from the earlier fit."""
    with suppress(InputError):  # there may be no such fit
        removed = storage.read_manifest(fit.path, fit.command).get("removed", ())
        documents, has_ids = fit.documents, bool(fit.documents.reading.id_column)
        if "removed" not in fit.settings and (rows := find_removed(removed, documents, has_ids)):
            warn(
                f"This fit has {counted(len(rows), 'text')} that you had removed from {fit.path}. "
                f"To erase them again, run {removal(fit, [documents.ids[row] for row in rows])}."
            )
