"""Texts such as "N/A", which people write in order to say nothing."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from guided_topics.files.decoding import TextFile
from guided_topics.files.formats.workbook import is_workbook
from guided_topics.files.reader import PathLike, open_table, require_file

_IN_ANY_LANGUAGE = "n/a, na, nan, none, null, x, xx, xxx"
_IN_ENGLISH = """
    nil, no, nope, nothing, nowt, blank, empty, skip, skipped, unanswered, unsure, idk, dunno,
    did not answer, didn't answer, not answered, no answer, no response, no reply, left blank,
    not given, not provided, not stated, not specified, none given, not applicable, does not apply,
    no comment, no comments, no further comment, no further comments, no other comments,
    no opinion, no suggestion, no suggestions, no idea, not sure, i'm not sure, not really,
    don't know, do not know, i don't know, i do not know, prefer not to say, prefer not to answer,
    nothing at all, nothing really, nothing else, nothing more, nothing further, nothing to add,
    nothing to say, nothing to report, nothing in particular, nothing comes to mind, none at all,
    absolutely nothing, not a thing, nothing i can think of, not that i can think of,
    can't think of anything, cannot think of anything, i can't think of anything,
    as above, see above, same as above
"""
# Colons and semicolons stay, since a smiley is an answer.
_BETWEEN_WORDS = re.compile(r'[\s.,!?/\\*#"“”()\[\]<>_–—。、-]+')


def read_non_answers(path: PathLike | None, lang: str, encoding: str | None) -> list[str]:
    """A file's lines or a sheet's cells, or else the usual ones. An empty file gives none."""
    if path is None:
        is_english = lang.lower() == "en"
        entries = f"{_IN_ANY_LANGUAGE}, {_IN_ENGLISH * is_english}".split(",")
    else:
        require_file(path := Path(path))
        if is_workbook(path):
            table = open_table(path)
            entries = [*table.columns, *(cell for row in table for cell in row.cells)]
        else:
            entries = list(TextFile.of(path, encoding).lines()) if path.stat().st_size else []
    return sorted({_plain(entry) for entry in entries if entry.strip()})


def find_non_answers(texts: Sequence[str], listed: Collection[str]) -> np.ndarray:
    """Only a whole text counts, in any case and punctuation. With any list, so does a blank."""
    if not listed:
        return np.zeros(len(texts), bool)
    known, longest = {"", *listed}, 2 * max(map(len, listed)) + 40
    return np.array([len(text) <= longest and _plain(text) in known for text in texts], bool)


def blanked(texts: Sequence[str], marked: np.ndarray) -> list[str]:
    return ["" if is_marked else text for text, is_marked in zip(texts, marked, strict=True)]


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    return _BETWEEN_WORDS.sub(" ", text).strip()
