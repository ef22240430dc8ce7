"""Which rows of a table are the folder's own. Both commands match rows here, and nowhere else."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

import numpy as np

from guided_topics.files.documents import Documents
from guided_topics.kernels.arrays import Longs

from .spreadsheets import Names, is_fragile, plain

# A table that has this share of the folder's unique texts is the same table, saved again or grown.
_SAME_TABLE = 0.9
# With fewer unique texts in common, a match may be chance: people do write the same things.
_FEW_TO_ENOUGH = 3, 10
# A column identifies rows if it agrees for this share of the texts that both sides have once.
_STABLE, _SAMPLE = 0.9, 500
_DISTINCTIVE_LENGTH = 6
_LIKE_A_CORRECTION, _MOST_COMPARED = 0.8, 100


class Matches(NamedTuple):
    rows: list[int | None]
    """For each row of the table, the folder's row that it is, or None if it is new."""
    altered: list[int]
    """The table's rows that are known, but whose text is not the folder's."""


def match_rows(
    own: Documents, cells: Mapping[str, Sequence[str]], labels: Collection[str] = ()
) -> Matches:
    """Match a table, whose columns are named as the folder's, by ids or else by texts and cells.

    People correct the columns of `labels`, so those only choose among rows that are otherwise
    alike.
    """
    matcher, text, id = _Matcher(own, cells), str(own.reading.text_column), own.reading.id_column
    if id and id in cells:
        if text not in cells:
            names, rows = Names(own.row_ids), {name: row for row, name in enumerate(own.row_ids)}
            return Matches([rows.get(names.find(cell) or "") for cell in cells[id]], [])
        matcher.pair([id, text])
        return Matches(matcher.rows, matcher.pair_altered_by_id(id))
    if text not in cells:
        return Matches(matcher.rows, [])

    shared = [name for name in own.columns if name in cells and name != text]
    others = [name for name in shared if name not in labels]
    matcher.pair_exactly([text, *shared])
    if None not in matcher.rows:
        return Matches(matcher.rows, [])

    mine, theirs = (_unique(list(map(matcher.plain, each))) for each in (own.texts, cells[text]))
    anchors = [(row, theirs[each]) for each, row in mine.items() if each in theirs]
    few, enough = _FEW_TO_ENOUGH
    is_same_table = len(anchors) >= max(_SAME_TABLE * len(mine), few)
    stable = others
    if is_same_table or len(anchors) >= max(min(len(mine), len(theirs)) / 2, enough):
        sample = anchors[:: len(anchors) // _SAMPLE + 1]
        stable = [name for name in others if matcher.agreement(name, sample) >= _STABLE]
        # This spares reading their other cells, which is slow for dates.
        for row, at in anchors:
            if is_same_table or is_distinctive(own.texts[row]):
                matcher.rows[at] = row
    for columns in dict.fromkeys(map(tuple, [shared, others, stable])):
        matcher.pair([text, *columns])
    if not is_same_table:
        return Matches(matcher.rows, [])
    matcher.pair([text])
    return Matches(matcher.rows, matcher.pair_corrected(text, stable))


def is_distinctive(text: str) -> bool:
    """Whether a text is so long that another person would hardly write it again."""
    return len(text.split(None, _DISTINCTIVE_LENGTH)) >= _DISTINCTIVE_LENGTH


class _Grouped(NamedTuple):
    """Rows of one side in their order, each with the number of its group."""

    rows: Longs
    groups: Longs

    def beside(self, other: "_Grouped") -> "_Grouped":
        """Keep the groups that the other side has too."""
        is_shared = np.isin(self.groups, other.groups)
        return _Grouped(self.rows[is_shared], self.groups[is_shared])

    def ranks(self) -> Longs:
        """How many rows of its group come before each."""
        order, ranks = np.argsort(self.groups, kind="stable"), np.empty_like(self.rows)
        groups = self.groups[order]
        ranks[order] = np.arange(len(order)) - groups.searchsorted(groups)
        return ranks

    def lists(self) -> list[list[int]]:
        order = np.argsort(self.groups, kind="stable")
        starts = np.flatnonzero(np.diff(self.groups[order])) + 1
        return [part.tolist() for part in np.split(self.rows[order], starts)]


class _Matcher:
    def __init__(self, own: Documents, cells: Mapping[str, Sequence[str]]) -> None:
        self._own, self._cells, self.plain = own, cells, cache(plain)
        self.rows: list[int | None] = [None] * len(next(iter(cells.values())))

    def pair(self, columns: list[str]) -> None:
        """Match the free rows that agree in these columns: exactly, and then as they were saved."""
        self.pair_exactly(columns)
        self._pair(*self._alike(columns, may_be_respelled=True))

    def pair_exactly(self, columns: list[str]) -> None:
        self._pair(*self._alike(columns, may_be_respelled=False))

    def _pair(self, mine: _Grouped, theirs: _Grouped) -> None:
        """In each group, the first row of one side goes with the first of the other, and so on."""
        size = len(mine.rows) + len(theirs.rows)
        own, other = (side.groups * size + side.ranks() for side in (mine, theirs))
        _, own, other = np.intersect1d(own, other, assume_unique=True, return_indices=True)
        for row, at in zip(mine.rows[own].tolist(), theirs.rows[other].tolist(), strict=True):
            self.rows[at] = row

    def pair_altered_by_id(self, id: str) -> list[int]:
        """Match the free rows whose id is known, although their text is another.

        Ids such as "001" and "1" are one only if the table has respelled other ids too.
        """
        own, cells = self._own.columns[id], self._cells[id]
        matched = [(own[row], cells[at]) for at, row in enumerate(self.rows) if row is not None]
        names, are_respelled = Names(own), any(plain(a) != plain(b) for a, b in matched)
        first = {name: row for row, name in reversed(list(enumerate(own)))}
        altered = []
        for at in self._free()[1]:
            name = names.find(cells[at]) if are_respelled else cells[at]
            if name in first:
                self.rows[at] = first[name]
                altered.append(at)
        return altered

    def pair_corrected(self, text: str, columns: list[str]) -> list[int]:
        """Match a row that the table lacks to a new one that differs from it as by a typo."""
        altered = []
        sides = self._alike(columns, may_be_respelled=True)
        for mine, theirs in zip(*(side.lists() for side in sides), strict=True):
            for row in mine[:_MOST_COMPARED]:
                for at in theirs[:_MOST_COMPARED]:
                    written, cell = self._own.texts[row], self._cells[text][at]
                    if self.rows[at] is None and _is_corrected(written, cell):
                        self.rows[at] = row
                        altered.append(at)
                        break
        return sorted(altered)

    def agreement(self, column: str, pairs: list[tuple[int, int]]) -> float:
        mine = [self._own.columns[column][row] for row, _ in pairs]
        theirs = [self._cells[column][at] for _, at in pairs]
        kinds = _kinds(mine, theirs, self.plain, may_be_respelled=True)
        return sum(kinds[a] == kinds[b] for a, b in zip(mine, theirs, strict=True)) / len(pairs)

    def _free(self) -> tuple[list[int], list[int]]:
        taken = set(self.rows)
        mine = [row for row in range(len(self._own)) if row not in taken]
        return mine, [at for at, row in enumerate(self.rows) if row is None]

    def _alike(self, columns: list[str], may_be_respelled: bool) -> tuple[_Grouped, _Grouped]:
        """Group the free rows of both sides. Each column is read only where the earlier agree."""
        free = (np.array(rows, np.int64) for rows in self._free())
        mine, theirs = (_Grouped(rows, np.zeros_like(rows)) for rows in free)
        for name in columns:
            mine, theirs = mine.beside(theirs), theirs.beside(mine)
            own = list(map(self._own.columns[name].__getitem__, mine.rows.tolist()))
            cells = list(map(self._cells[name].__getitem__, theirs.rows.tolist()))
            kinds = map(_kinds(own, cells, self.plain, may_be_respelled).__getitem__, own + cells)
            size = len(own) + len(cells)
            numbers = np.fromiter(map(dict[str, int]().setdefault, kinds, range(size)), np.int64)
            earlier = np.concatenate([mine.groups, theirs.groups])
            groups = np.unique(earlier * size + numbers, return_inverse=True)[1]
            mine = _Grouped(mine.rows, groups[: len(own)])
            theirs = _Grouped(theirs.rows, groups[len(own) :])
        return mine.beside(theirs), theirs.beside(mine)


def _kinds(
    mine: list[str], theirs: list[str], spell: Callable[[str], str], may_be_respelled: bool
) -> dict[str, str]:
    """Give each cell of either side a spelling that it shares with those that it may stand for."""
    spellings = {cell: spell(cell) for cell in dict.fromkeys([*mine, *theirs])}
    if not may_be_respelled:
        return spellings
    parents: dict[str, str] = {}

    def root(spelling: str) -> str:
        while spelling in parents:
            spelling = parents[spelling]
        return spelling

    mine, theirs = ([c for c in own if is_fragile(c, spellings[c])] for own in (mine, theirs))
    # The folder too may have been given a table that a spreadsheet had saved.
    for names, cells in [(Names(mine), theirs), (Names(theirs), mine)]:
        for cell in dict.fromkeys(cells):
            for name in names.find_all(cell):
                if (other := root(spellings[name])) != (own := root(spellings[cell])):
                    parents[other] = own
    return {cell: root(spelling) for cell, spelling in spellings.items()}


def _unique(spellings: Sequence[str]) -> dict[str, int]:
    """Return the rows of the texts that occur once."""
    uses = Counter(spellings)
    return {text: row for row, text in enumerate(spellings) if uses[text] == 1}


def _is_corrected(written: str, cell: str) -> bool:
    """A text with a new number, such as an order's, is another case. A redacted one has fewer."""
    one, other = plain(written), plain(cell)
    if not set(re.findall(r"\d+", other)) <= set(re.findall(r"\d+", one)):
        return False
    similarity = SequenceMatcher(None, one[:1000], other[:1000], autojunk=False)
    is_near = similarity.quick_ratio() >= _LIKE_A_CORRECTION  # an upper bound, and far cheaper
    return is_near and similarity.ratio() >= _LIKE_A_CORRECTION
