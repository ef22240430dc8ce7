"""The steps that both kinds of folder take alike: recording one, undoing one, and erasing rows."""

import re
import shutil
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from guided_topics.core.messages import InputError, counted, listed, quoted
from guided_topics.files.table import clean

from . import history, locks, storage
from .base import report_settings, warn_of_unknown
from .history import Step
from .rows.erasure import Erasure, warn_of_returned
from .rows.tables import keep_copies
from .stored import StoredFolder
from .upgrade import names_before

_NUMBER = re.compile(r"[0-9][0-9,]{0,18}")


@dataclass
class TableEdits:
    """What was found in a folder's own tables. It is true if the model has something to learn."""

    seen: dict[str, str]
    """The SHA-256 of each table that was saved since we wrote it, from before it was read."""
    with_notes: list[Path] = field(default_factory=list)
    """Tables with changes that mean nothing to the model, such as a column of notes."""
    stamps: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True, repr=False, eq=False)
class EditableFolder(StoredFolder):
    @abstractmethod
    def _read_tables(self, erasing: Collection[int] = ()) -> TableEdits:
        """Read what was typed into the tables, whose rows may lack those that we are `erasing`."""

    @abstractmethod
    def _erased(self, erasure: Erasure, edits: Any, progress: bool | None) -> Self:
        """Take up the `edits`, and derive everything again from the rows that are left."""

    @abstractmethod
    def update(self) -> Any:
        """Take up what was typed into the tables. Each kind of folder takes more arguments."""

    def undo(self) -> Self:
        """Go back to before the last of the `steps`, and restore the tables exactly."""
        with self._newest() as folder, TemporaryDirectory() as scratch:
            if edits := folder._read_tables():
                raise InputError(
                    f"The tables in {self.path} have edits that an undo would lose. Take them up "
                    "with update; that is a step, which can be undone too."
                )
            if not folder.steps:
                raise InputError(f"There is no step to undo in {self.path}.")
            *steps, last = folder.steps
            if not last.kept_files:
                raise InputError("Removing rows cannot be undone, and nor can any step before it.")
            same = history.restore(folder.path, last.kept_files, Path(scratch))
            inputs = {name: folder._inputs[name] for name in same}
            names = names_before(folder._topic_names, last.summary)
            own = {name: getattr(folder, name) for name in ("path", "revision", "encoder")}
            earlier = self._open(scratch, names, inputs)._with(steps=tuple(steps), **own)
            earlier = earlier._after(folder)
            keep_copies(edits.with_notes)
            earlier._write(edits.seen, partial(_copy_tables, Path(scratch)), folder)
            return earlier

    def remove(self, *ids: Any, progress: bool | None = None) -> Self:
        """Erase documents from every file of the folder. This cannot be undone.

        Names, topics and labels of the other documents stay. The history goes, since it holds the
        documents too, so no earlier step can be undone either.

        Parameters
        ----------
        *ids : str or int, or a list of them
            As in ``documents.ids``: from the column of ids, or else row numbers from 1.
        progress : bool, optional
            Whether to show bars. By default, only on a terminal.
        """
        with self._newest() as folder:
            rows = folder.rows_of(ids)
            self._check_same(folder, [folder.documents.ids[row] for row in rows])
            edits, erasure = folder._read_tables(rows), Erasure(folder, rows)
            stamps = [*folder.stamps, *edits.stamps]
            summary = f"Removed {counted(len(rows), 'row')} for good. This cannot be undone."
            after = folder._erased(erasure, edits, progress)
            after = after._with(steps=(Step("remove", summary, kept_files={}, stamps=stamps),))
            keep_copies(edits.with_notes)
            after._write(edits.seen, erasure.stage_other_files)
            erasure.clear_leftovers()
            erasure.check_what_is_left()
            return after

    def strike(self, *rows: Any) -> Self:
        """Keep texts, and their repeats, out of the report's quotes. They are still counted.

        Parameters
        ----------
        *rows : int or str, or a list of them
            The row numbers under the quotes, which count from 1, or ids that are not numbers.
        """
        texts = {self.fingerprints[row] for row in self._quoted_rows(rows)}
        with self._newest() as folder:
            struck = texts.union(folder.settings.get("struck", ())) & set(folder.fingerprints)
            summary = f"Struck {counted(len(texts), 'text')} out of the report's quotes."
            return folder._set("strike", {"struck": sorted(struck)}, summary)

    def change_report(
        self,
        *,
        quotes: str | None = None,
        rating: str | None = None,
        rating_scale: str | Sequence[Any] | None = None,
    ) -> Self:
        """Change what the report shows, and keep the fit with all its edits.

        Parameters
        ----------
        quotes, rating, rating_scale : optional
            As in the fit. What is not given stays as it is.
        """
        with self._newest() as folder:
            settings = report_settings(folder.documents, quotes, rating, rating_scale)
            changed = " and ".join(name for name in ("quotes", "rating") if name in settings)
            return folder._set("report", settings, f"Changed the report's {changed}.")

    def _quoted_rows(self, rows: Iterable[Any]) -> list[int]:
        """Read "row 1,204", as a report prints it, or just its number, or else an id."""
        given = [clean(str(each)).removeprefix("row ") for each in flattened(rows)]
        given = [name.replace(",", "") if _NUMBER.fullmatch(name) else name for name in given]
        if not (given and self.documents.reading.id_column):
            return self.rows_of(given)
        numbers = [int(name) for name in given if _NUMBER.fullmatch(name)]
        if wrong := [str(number) for number in numbers if not 0 < number <= len(self.documents)]:
            raise InputError(
                f"There is no row {listed(wrong)}. Give the number under a quote in the report, "
                f"from 1 to {len(self.documents):,}."
            )
        ids = [name for name in given if not _NUMBER.fullmatch(name)]
        return [number - 1 for number in numbers] + (self.rows_of(ids) if ids else [])

    def _set(self, kind: str, settings: dict[str, Any], summary: str) -> Self:
        """Take a step that changes only settings on which no result depends."""
        folder, edits = self, self._read_tables()
        if edits:
            folder = self.update()
            edits = folder._read_tables()
        if folder.settings | settings == folder.settings:
            return folder
        after = folder._with(settings=folder.settings | settings)
        return folder._commit(after, Step(kind, summary), edits)

    def rows_of(self, ids: Iterable[Any]) -> list[int]:
        """Find the rows, counted from 0, of the documents with these ids.

        Parameters
        ----------
        ids : iterable of str or int, or of lists of them
            A row's id stands for all of its questions and passages.
        """
        if not (names := [clean(str(each)) for each in flattened(ids)]):
            raise InputError("Name the ids of some documents.")
        try:
            return self.documents.rows_named(names)
        except InputError as error:
            column, last = self.documents.reading.id_column, self.documents.last_number
            kind = f"the column {quoted(column)}" if column else f"row numbers, 1 to {last:,}"
            raise InputError(f"{error} Ids are {kind}.") from None

    @contextmanager
    def _newest(self) -> Iterator[Self]:
        """Keep other writers out for a step, and yield the newest fit, to make the step from."""
        with locks.writing(self.path):
            if not storage.revision_of(self.path):  # it was deleted
                self._write()
            yield self._open(self.path) if self.is_stale() else self

    def _check_same(self, newest: Self, ids: Iterable[Any]) -> None:
        """What a person says of one text and column must not pass to another that has its id."""
        if newest is self:
            return
        own, new = self.documents, newest.documents
        seen, now = (dict(zip(each.ids, each.texts, strict=True)) for each in (own, new))
        is_same_column = own.reading.target_column == new.reading.target_column
        for name in map(str, ids):
            if not is_same_column or (name in seen and seen[name] != now.get(name)):
                raise InputError(
                    f"{self.path} has been fitted anew, and {quoted(name)} is now another text or "
                    "has labels of another column. Open the folder again."
                )

    def _after(self, later: Self) -> Self:
        """Add to a restored state what must outlive the step that is undone."""
        return self

    def _commit(self, after: Self, step: Step, edits: TableEdits | None = None) -> Self:
        """Write the folder that a step has made of this one, and keep this one for `undo`."""
        are_edited = edits is not None and bool(edits or edits.with_notes)
        step = step._replace(kept_files=history.files_of(self.path, are_edited))
        after = after._with(steps=(*self.steps, step), revision=self.revision)
        if len(after.documents) > len(self.documents):
            warn_of_unknown(after.results.unknown, len(after.documents))
        keep_copies([] if edits is None else edits.with_notes)
        after._write({} if edits is None else edits.seen, stored=self, kept=step.kept_files)
        return after

    def _refresh(self, edits: TableEdits) -> None:
        """Write the tables again, where they were saved without any edit, or are gone."""
        if edits.seen or not all((self.path / name).exists() for name in storage.TABLES):
            keep_copies(edits.with_notes)
            self._write(edits.seen, stored=self)

    def _write_fit(self) -> None:
        """Write a fresh fit. Tables that were edited under an earlier one are copied first."""
        warn_of_unknown(self.results.unknown, len(self.documents))
        with storage.writing(self.path):
            warn_of_returned(self)
            seen = storage.touched_tables(self.path) if storage.revision_of(self.path) else {}
            edited = [self.path / name for name in seen]
            with suppress(InputError):  # if the earlier fit is damaged, any of them may be
                if seen and not (edits := self._open(self.path)._read_tables()):
                    edited = edits.with_notes
            keep_copies(edited)
            self._write(seen)
            for name in storage.TABLES:
                for path in (self.path / storage.HISTORY).glob(f"{Path(name).stem}-*.gz"):
                    path.unlink()  # their topics' ids now mean other topics
            history.prune(self.path, self.steps)


def flattened(items: Iterable[Any]) -> list[Any]:
    """Let a person write ``merge(3, 7)`` as well as ``merge([3, 7])``."""
    found = []
    for item in items:
        is_list = isinstance(item, Iterable) and not isinstance(item, str)
        found += flattened(item) if is_list else [item]
    return found


def _copy_tables(source: Path, stage: Path) -> None:
    """An earlier release wrote its tables otherwise, so its states were kept with them."""
    for table in source.glob("*.csv"):
        shutil.copyfile(table, stage / table.name)
