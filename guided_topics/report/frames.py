"""Our tables as pandas frames. Nothing else needs pandas, so it is imported only here."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from guided_topics.core.messages import distinct_names
from guided_topics.files.writer import Block, Shares

if TYPE_CHECKING:
    from pandas import DataFrame

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
# These hold names, even where every name looks like a number.
_NAMES = frozenset(["name", "top_words", "topic_name", "mentions", "by", "group", "label"])


def as_frame(
    columns: Sequence[str], blocks: Iterable[Block], texts: Collection[str] = ()
) -> "DataFrame":
    """A column becomes numbers or truth values if all its cells are such, unless it is in `texts`.

    An id such as "007" stays text, and so does a text such as "NA".
    """
    try:
        import pandas as pd
    except ImportError:
        raise ImportError("A table as a DataFrame needs pandas. Run: pip install pandas") from None

    def series(name: str, cells: Sequence[str] | np.ndarray) -> Any:
        if isinstance(cells, np.ndarray):
            return cells
        filled = set(cells) - {""}
        if filled and name not in texts and name not in _NAMES:
            if filled <= {"TRUE", "FALSE"} and "" not in cells:
                return pd.Series([cell == "TRUE" for cell in cells], dtype=bool)
            if all(map(_INTEGER.fullmatch, filled)):
                numbers = [int(cell) if cell else None for cell in cells]
                return pd.Series(numbers, dtype="Int64" if "" in cells else "int64")
            if all(map(_DECIMAL.fullmatch, filled)):
                decimals = {cell: float(cell) for cell in filled}
                # The versions 3.1 and 3.10 are not one number.
                if len(set(decimals.values())) == len(filled):
                    return pd.Series(map(decimals.get, cells), dtype=float)
        return pd.Series(cells, dtype=str)

    names = distinct_names(columns)
    by_column: list[Any] = []
    for parts in zip(*blocks, strict=True):
        if isinstance(parts[0], Shares):
            by_column += list(np.vstack([part.rounded() for part in parts]).T)
        else:
            by_column.append(list(chain(*parts)))
    by_column = by_column or [()] * len(names)
    return pd.DataFrame(
        {name: series(name, own) for name, own in zip(names, by_column, strict=True)}
    )


def index_of(data: Any) -> Any:
    """The index of a pandas frame or Series. Other data has none."""
    return data.index if hasattr(data, "iloc") else None
