"""Numbers as spreadsheets write them in different countries."""

import math
import re
import unicodedata
from collections.abc import Sequence

from guided_topics.core.messages import InputError, quoted, warn

_UNITS = "$€£¥₹% "
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_FORMS = {
    decimal: re.compile(
        rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:\{group}\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)(?:[eE][-+]?\d+)?"
    )
    for decimal, mark, group in [("point", ".", ","), ("comma", ",", ".")]
}


def to_number(cell: str, decimal: str) -> float | None:
    """The number that `cell` spells with a decimal "point" or "comma", if it spells one."""
    if ":" in cell[:400] or "/" in cell[:400]:  # a quick way out for a column of dates
        return None
    text = unicodedata.normalize("NFKC", cell[:400]).replace("−", "-").strip(_UNITS)
    negative = text.startswith("-") or text.endswith("-") or text[:1] + text[-1:] == "()"
    if negative or text.startswith("+"):
        text = text[1:-1] if text[0] == "(" else text[:-1] if text[-1] == "-" else text[1:]
    text = _SPACED_THOUSANDS.sub("", text.strip(_UNITS))
    if not _FORMS[decimal].fullmatch(text):
        return None
    plain = text.replace(",", "") if decimal == "point" else text.replace(".", "").replace(",", ".")
    return None if math.isinf(number := float(plain)) else -number if negative else number


def read_numbers(cells: Sequence[str], decimal: str | None, column: str) -> list[float | None]:
    """Read a column in the one way that suits most of it; None marks a cell that does not fit."""
    if decimal:
        return [to_number(cell, decimal) for cell in cells]
    point, comma = ([to_number(cell, way) for cell in cells] for way in _FORMS)
    if point.count(None) != comma.count(None):
        return min(point, comma, key=lambda numbers: numbers.count(None))
    doubts = [
        cell
        for cell, one, other in zip(cells, point, comma, strict=True)
        if None not in (one, other) and one != other
    ]
    if with_comma := [cell for cell in doubts if "," in cell]:
        raise InputError(
            f"In {column}, the comma in {quoted(with_comma[0])} could mark decimals or thousands. "
            "Pass --decimal comma or --decimal point."
        )
    if doubts:
        warn(
            f"In {column}, {quoted(doubts[0])} was read with a decimal point. "
            "If the point marks thousands, pass --decimal comma."
        )
    return point
