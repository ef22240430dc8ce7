"""Several labels in one cell, as forms, annotation tools and programs write them."""

import ast
import json
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from .table import clean

# A separator means nothing between brackets, or between quotes that hold a whole label.
_ENCLOSED = r"""\([^()]{0,200}\)|\[[^][]{0,200}\]|(?<!\w)"[^"]{0,200}"(?!\w)"""
_SEPARATORS = {";": ";", "|": r"\|", "\n": "\n", ",": ",", "#": r"#(?=\w)"}
_QUOTED_ITEM = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Python's lists, tuples and sets, NumPy's arrays, which have no commas, and R's vectors.
_QUOTED_LIST = re.compile(rf"(?:c?\(|[\[{{])\s*(?:{_QUOTED_ITEM}[,\s]*)*[\])}}]")
_WRAPPED = re.compile(r"\[[^][]*\]|\{[^{}:]*\}")


def literal(cell: str) -> Any:
    """Return the JSON or Python value that a cell spells, or None."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_int=str, parse_float=str)
    faults = ValueError, TypeError, SyntaxError, RecursionError, MemoryError
    with suppress(*faults), warnings.catch_warnings(action="ignore"):  # of stray backslashes
        return ast.literal_eval(cell)
    return None


def written_list(cell: str) -> list[str] | None:
    """Return the items of a list that a program wrote, or None if the cell is no such list."""
    if _QUOTED_LIST.fullmatch(cell):
        return [str(literal(item) or item[1:-1]) for item in re.findall(_QUOTED_ITEM, cell)]
    items = literal(cell) if cell.startswith(("[", "{")) else None
    if isinstance(items, dict) and len(items) == 1:  # Label Studio's {"choices": [...]}
        [items] = items.values()
    is_list = isinstance(items, list) and all(isinstance(item, str) for item in items)
    return items if is_list else None


def split_cells(cells: Collection[str]) -> dict[str, list[str]]:
    """Cut each cell into labels, at the first kind of separator that any of them uses."""
    lists = {cell: written_list(cell) for cell in cells}
    typed = {cell: cell for cell, items in lists.items() if items is None}
    if any("," in cell and _WRAPPED.fullmatch(cell) for cell in typed):
        typed = {cell: cell[1:-1] if _WRAPPED.fullmatch(cell) else cell for cell in typed}
    separator = _SEPARATORS[separator_of(typed.values()) or ","]
    piece = re.compile(rf"(?:{_ENCLOSED}|(?!{separator}).)+", re.S)
    for cell, text in typed.items():
        lists[cell] = [_unquoted(part.strip()) for part in piece.findall(text)]
    return {
        cell: list(dict.fromkeys(filter(None, (" ".join(clean(i).split()) for i in items or ()))))
        for cell, items in lists.items()
    }


def separator_of(cells: Collection[str]) -> str | None:
    outside = [re.sub(_ENCLOSED, "x", cell) for cell in cells]
    # doccano joins labels with "#", but "C#" and "Ward #3" are one label each.
    patterns = _SEPARATORS | {"#": r"\S#[^\W\d]"}
    return next((s for s, p in patterns.items() if any(re.search(p, c) for c in outside)), None)


def are_tick_boxes(cells: Collection[str]) -> bool:
    """Whether these different cells are choices from one set, and not names with punctuation."""
    typed = [cell for cell in cells if written_list(cell) is None]
    if len(typed) < len(cells):
        return True
    if not (separator := separator_of(typed)):
        return False
    lists = split_cells(typed).values()
    firsts, later = {own[0] for own in lists if own}, {item for own in lists for item in own[1:]}
    if separator == ";" and all(cell.endswith(";") for cell in typed):
        return True
    # In "Leeds, UK" and "York, UK", what comes later never comes first or alone.
    return bool(later) and 2 * len(later & firsts) >= len(later)


def _unquoted(label: str) -> str:
    is_quoted = len(label) > 1 and label[0] == label[-1] == '"' and '"' not in label[1:-1]
    return label[1:-1] if is_quoted else label
