"""One model for each of several numbers of topics, to choose among."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from guided_topics.core.checks import whole_number

from .predictions import score_name
from .topics import check_texts, coherence, distinct_words

if TYPE_CHECKING:
    from guided_topics.report.page import Report


@dataclass(frozen=True)
class Sweep:
    """Scores by number of topics. A notebook shows the plot.

    Parameters
    ----------
    rows : list of dict
        Each has ``topics``, the mean of each coherence measure, and ``distinct_words``.
    """

    rows: list[dict[str, float]]

    def save_plot(self, path: str | Path) -> None:
        """Write an HTML page that works offline.

        Parameters
        ----------
        path : path
            The file to write or replace.
        """
        self._plot().save(path)

    def _repr_html_(self) -> str:
        return self._plot()._repr_html_()

    def _plot(self) -> "Report":
        # A model that only scores its topics should not load the report's templates.
        from guided_topics.report.charts import Axis, Chart
        from guided_topics.report.page import Report, View

        charts = []
        for name in list(self.rows[0])[1:]:
            points = [(row["topics"], row[name]) for row in self.rows if np.isfinite(row[name])]
            if points:
                sizes, scores = zip(*points, strict=True)
                x = Axis.over([0, max(*sizes, 5)], "Topics")
                chart = Chart(score_name(name), x, Axis.over(scores))
                tips = (f"{size} topics: {score:.3f}" for size, score in points)
                charts.append(chart.line(sizes, scores).scatter(sizes, scores, tips))
        note = (
            "Higher is better in each chart. Look for where coherence stops rising, or where "
            "topics start to repeat each other's words, and then read the topics."
        )
        view = View.of("training", "Scores", charts=charts, note=note)
        return Report("How many topics?", "One fit for each number of topics.", {}, [view])


def sweep_topics(
    fit: Callable[[int], Any],
    sizes: Iterable[int],
    texts: Iterable[Sequence[str]],
    measures: str | Iterable[str] = ("npmi", "u_mass"),
    topn: int = 10,
) -> Sweep:
    """Score ``fit(k)`` for each k in `sizes`.

    Parameters
    ----------
    fit : callable
        Takes a number of topics, and returns a fitted model.
    sizes : iterable of int
        The numbers of topics.
    texts, measures, topn
        As in `coherence`.
    """
    sizes = sorted({whole_number("A number of topics", size, 1) for size in sizes})
    if not sizes:
        raise ValueError("A sweep needs at least one number of topics.")
    texts, rows = check_texts(texts), []
    measures = [measures] if isinstance(measures, str) else list(measures)
    for size in sizes:
        model = fit(size)
        means = mean_scores(coherence(model, texts, measures, topn))
        rows.append({"topics": size, **means, "distinct_words": distinct_words(model, topn)})
    return Sweep(rows)


def mean_scores(scores: dict[str, np.ndarray]) -> dict[str, float]:
    """Over the topics that have a score."""
    known = {name: values[~np.isnan(values)] for name, values in scores.items()}
    return {name: float(values.mean()) if len(values) else np.nan for name, values in known.items()}
