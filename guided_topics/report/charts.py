"""Charts laid out in percent of their box, so that they fit any width and text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

ACCENT, GREY = "#2f66b3", "#6b7480"
# White text has a contrast of at least 4.5 on each of these.
PALETTE = (
    "#2f66b3", "#b85c00", "#23804f", "#c83e4d", "#8456b8", "#8a5a44", "#bb3f93", "#0f7d8e",
    "#77730c", "#4a5568", "#4a5fe0", "#946600", "#4a7f1f", "#a32a1a", "#9a35cf", "#8c6a70",
    "#7a1f4f", "#0d5c5c", "#55610f", "#1b2a6b",
)  # fmt: skip
_EPOCH = datetime(1970, 1, 1)


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]
    """Positions in percent, with their labels."""
    title: str = ""

    @classmethod
    def over(
        cls,
        values: Any,
        title: str = "",
        spell: Callable[[float], str] | None = None,
        most: int = 5,
    ) -> Self:
        """An axis that covers `values`, and starts and ends on round numbers."""
        low, high = float(np.min(values)), float(np.max(values))
        span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
        unit = 10.0 ** math.floor(math.log10(span / most))
        step = next(unit * size for size in (1, 2, 5, 10) if span / (unit * size) <= most + 1e-9)
        first = math.floor(low / step + 1e-9)
        steps = max(math.ceil(high / step - 1e-9) - first, 1)
        spell = spell or "{:,.12g}".format
        ticks = [(100 * n / steps, spell((first + n) * step)) for n in range(steps + 1)]
        return cls(first * step, (first + steps) * step, ticks, title)

    @classmethod
    def of_shares(cls, values: Any, title: str = "", most: int = 5) -> Self:
        return cls.over(values, title, lambda share: f"{100 * share:.3g}%", most)

    def position(self, values: ArrayLike) -> np.ndarray:
        return 100 * (np.asarray(values, float) - self.low) / (self.high - self.low)


@dataclass
class Chart:
    """Shapes are kept as the lists of points that SVG takes, each with its CSS classes."""

    title: str
    x: Axis
    y: Axis
    lines: list[tuple[str, str]] = field(default_factory=list)
    bands: list[tuple[str, str]] = field(default_factory=list)
    dots: list[tuple[float, float, str, str]] = field(default_factory=list)

    def line(self, xs: ArrayLike, ys: ArrayLike, style: str = "line") -> Self:
        self.lines.append((self._path(xs, ys), style))
        return self

    def band(self, xs: ArrayLike, lows: np.ndarray, highs: np.ndarray, style: str = "") -> Self:
        self.bands.append((self._path(np.r_[xs, np.flip(xs)], np.r_[lows, highs[::-1]]), style))
        return self

    def scatter(self, xs: ArrayLike, ys: ArrayLike, tips: Iterable[str], style: str = "") -> Self:
        points = zip(self._points(xs, ys), tips, strict=True)
        self.dots += [(x, y, tip, style) for (x, y), tip in points]
        return self

    def _points(self, xs: ArrayLike, ys: ArrayLike) -> list[list[float]]:
        return np.column_stack([self.x.position(xs), 100 - self.y.position(ys)]).tolist()

    def _path(self, xs: ArrayLike, ys: ArrayLike) -> str:
        return " ".join(f"{x:.2f},{y:.2f}" for x, y in self._points(xs, ys))


class Scale(NamedTuple):
    """How a column of numbers or dates becomes plain numbers, and how those are spelled."""

    is_date: bool

    @classmethod
    def of(cls, values: Iterable[Any]) -> Self:
        return cls(any(isinstance(value, datetime) for value in values))

    def numbers(self, values: Sequence[Any]) -> np.ndarray:
        """Dates are in days, and a missing value is NaN."""
        if self.is_date:
            values = [value and (value - _EPOCH) / timedelta(1) for value in values]
        return np.array(values, float)

    def spell(self, number: float) -> str:
        if self.is_date:
            return str(np.datetime64(math.floor(number), "D"))
        return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"

    def axis(self, values: np.ndarray, title: str) -> Axis:
        return Axis.over(values, title, self.spell, 2) if self.is_date else Axis.over(values, title)


def blend(part: float) -> str:
    """From orange at 0 through grey to blue at 1."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in (PALETTE[1], GREY, ACCENT)])
    return "#" + bytes(round(np.interp(part, [0, 0.5, 1], shades)) for shades in stops.T).hex()
