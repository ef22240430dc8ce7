"""People's scores of how similar two words are, as in MEN or SimLex-999."""

from pathlib import Path

from guided_topics.core.messages import InputError, quoted, warn

from .decoding import TextFile
from .delimited import read_delimited
from .numbers import read_numbers
from .reader import PathLike, open_table, require_file
from .workbook import is_workbook


def read_word_pairs(path: PathLike, encoding: str | None = None) -> list[tuple[str, str, float]]:
    """From rows that start with two words and a score. The header is optional."""
    require_file(path := Path(path))
    table = (
        open_table(path) if is_workbook(path) else read_delimited(TextFile.of(path, encoding), ())
    )
    rows = [(0, table.columns), *table]
    # With nothing but spaces between them, the three are one cell.
    rows = [(number, cells if len(cells) > 1 else cells[0].split()) for number, cells in rows]
    scores = read_numbers(["".join(cells[2:3]) for _, cells in rows], None, "the scores")

    pairs = []
    for (number, cells), score in zip(rows, scores, strict=True):
        if score is not None and all(cells[:2]):
            pairs.append((cells[0], cells[1], score))
        elif number:
            raise InputError(
                f"There is {quoted(' '.join(cells))} in {table.place(number)}, "
                "where two words and a score belong."
            )
        else:
            warn(f"Took the row {quoted(' '.join(cells))} of {path} as its header.")
    if not pairs:
        raise InputError(f"{path} holds no pairs of words.")
    return pairs
