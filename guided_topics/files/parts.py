"""Rows that hold several documents: the answers to several questions, or a long text's passages."""

from collections.abc import Iterator, Sequence
from statistics import median

import regex

UNITS = ("paragraphs", "sentences", "none")

_MOST_LONG_TEXTS, _LONG_TEXT, _CHARACTERS_PER_TEXT = 200, 1000, 60
# In characters. A longer paragraph is a text that was saved without its line breaks.
_LONGEST_PARAGRAPH, _PASSAGE = 2000, 400
_WRAPPED_LINE = range(50, 101)
_BLANK_LINE = regex.compile(r"\n\s*\n")
_CLOSED = regex.compile(r"[\p{Sentence_Terminal}:…][\p{Pe}\p{Pf}\"']*$")
_SENTENCE_GAP = regex.compile(
    r"""
    (?: \b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e|\p{Lu})\. | ^\d{1,2}\. ) (*SKIP)(*FAIL)
  | \p{Sentence_Terminal} [\p{Pe}\p{Pf}"']{0,3} \K \s++ (?!\p{Ll})
  | [。！？] [\p{Pe}\p{Pf}]{0,3}+ \K (?=\w)
    """,
    regex.X,
)


def are_few_and_long(texts: Sequence[str]) -> bool:
    """Whether there are too few texts to find topics in, though they have words enough.

    The more texts there are, the longer they must be.
    """
    least = max(_LONG_TEXT, _CHARACTERS_PER_TEXT * len(texts))
    return len(texts) <= _MOST_LONG_TEXTS and median(map(len, texts)) >= least


def passages(text: str, unit: str) -> list[str]:
    """Cut a text into paragraphs or sentences. An empty text gives one, and so keeps its row."""
    cut = _SENTENCE_GAP.split if unit == "sentences" else _short_enough
    found = (part.strip() for paragraph in _paragraphs(text) for part in cut(paragraph))
    return [part for part in found if any(map(str.isalnum, part))] or [text]


def _paragraphs(text: str) -> Iterator[str]:
    """Each line is a paragraph, unless the text was wrapped to a width."""
    blocks = [block.split("\n") for block in _BLANK_LINE.split(text)]
    inner = [line.strip() for lines in blocks for line in lines[:-1]]
    cut_off = sum(len(line) in _WRAPPED_LINE and not _CLOSED.search(line) for line in inner)
    # Lines that merely lack full stops are not all of one length.
    widths = sorted(map(len, inner))
    is_wrapped = 2 * cut_off > len(inner) and widths[len(inner) // 4] >= 0.8 * widths[-1]
    for lines in blocks:
        yield from [" ".join(map(str.strip, lines))] if is_wrapped else lines


def _short_enough(paragraph: str) -> list[str]:
    if len(paragraph) <= _LONGEST_PARAGRAPH:
        return [paragraph]
    parts = [""]
    for sentence in _SENTENCE_GAP.split(paragraph):
        # Transcribed speech may have no punctuation at all.
        for piece in sentence.split() if len(sentence) > _LONGEST_PARAGRAPH else [sentence]:
            if len(parts[-1]) >= _PASSAGE:
                parts.append("")
            parts[-1] += f" {piece}"
    return parts
