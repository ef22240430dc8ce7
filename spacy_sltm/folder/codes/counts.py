"""How many texts have each label: by the model, and as a checked sample corrects that."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from guided_topics.codes.counts import estimate_counts
from guided_topics.core.messages import counted
from guided_topics.report.charts import Axis
from guided_topics.report.findings import Finding
from guided_topics.report.page import View
from spacy_sltm.folder.predicted import Predicted

from .samples import CheckedSample

COLUMNS = ["label", "predicted", "estimate", "low", "high"]
_MOST_IN_FINDINGS = 3


@dataclass(frozen=True)
class LabelCounts:
    rows: list[list[Any]]
    """The cells of `COLUMNS`, commonest label first. Without a sample, the last three are None."""
    checked: int = 0
    skipped: int = 0
    uncovered: int = 0

    @classmethod
    def without_sample(
        cls, predicted: Predicted, labels: list[Any], unverified: Collection[int]
    ) -> Self:
        if unverified or None in labels:
            return cls(_rows(predicted, [[None] * 3] * len(predicted.labels)))
        return cls(
            _rows(predicted, [[n] * 3 for n in predicted.indicators(labels).sum(0).tolist()])
        )

    @classmethod
    def of(
        cls,
        predicted: Predicted,
        labels: list[Any],
        unverified: Collection[int],
        sample: CheckedSample,
        unseeing: Predicted,
    ) -> Self:
        """`unseeing` is for all rows, from a fit that saw no label of the sample."""
        checked, others, uncovered, skipped = sample
        verified = [None if row in unverified else label for row, label in enumerate(labels)]
        truth, chances = predicted.indicators(verified), unseeing.probabilities_of(predicted.labels)
        known = truth.sum(axis=0)
        figures = np.array(estimate_counts(truth[checked], chances[checked], chances[others]))
        figures += known - truth[others].sum(axis=0)
        # The sample says nothing of later rows, of which none or all may have a label.
        figures[0] += chances[uncovered].sum(axis=0).round()
        figures[2] += len(uncovered)
        figures = figures.clip(known, known + verified.count(None)).astype(int)
        return cls(_rows(predicted, figures.T.tolist()), len(checked), skipped, len(uncovered))

    @property
    def are_estimated(self) -> bool:
        return self.rows[0][2] is not None

    @property
    def are_exact(self) -> bool:
        return self.are_estimated and all(low == high for *_, low, high in self.rows)

    @property
    def basis(self) -> str:
        """Say how far the counts can be trusted."""
        if not self.are_estimated:
            return (
                "These counts are the model's, and may be far off. For estimates with intervals, "
                "code a random sample: spacy-sltm review DIR --check 200"
            )
        if self.are_exact:
            return "People have labelled every text, so these counts are theirs."
        basis = (
            f"The estimates and their 95% intervals correct the model by a random sample of "
            f"{counted(self.checked, 'text')}, which a person checked."
        )
        if self.skipped:
            basis += f" They take the {self.skipped:,} that were skipped to be like the others."
        if self.uncovered:
            basis += (
                f" {counted(self.uncovered, 'row')} came after the sample, which widens the "
                "intervals by that many until you check more."
            )
        return basis

    @property
    def method(self) -> str:
        if not self.are_estimated or self.are_exact:
            return "Counts are of people's labels." if self.are_exact else "Counts are the model's."
        return (
            "Counts were estimated by prediction-powered inference (Angelopoulos et al., 2023), "
            f"from a random sample of {counted(self.checked, 'text')} that a person coded."
        )

    def table(self) -> tuple[list[str], list[list[str]]]:
        return COLUMNS, [["" if cell is None else str(cell) for cell in row] for row in self.rows]

    def finding(self) -> Finding:
        def spelled(name: str, size: int, estimate: Any, low: int, high: int) -> str:
            if estimate is None or low == high:
                return f"“{name}” ({size if estimate is None else estimate:,})"
            return f"“{name}” (about {estimate:,}, between {low:,} and {high:,})"

        commonest = ", ".join(spelled(*row) for row in self.rows[:_MOST_IN_FINDINGS])
        caveat = "" if self.are_estimated else "These counts are the model's, and are unchecked."
        return Finding("Counts", [[f"The labels with the most texts are {commonest}."]], caveat)

    def view(self, unsure: Collection[str]) -> View:
        axis = Axis.over([0, max(max(row[1], row[4] or 0) for row in self.rows)])
        return View.of("counts", "Counts", counts=self, axis=axis, unsure=unsure)


def _rows(predicted: Predicted, figures: list[list[Any]]) -> list[list[Any]]:
    sizes = predicted.indicators(predicted.answers).sum(axis=0).tolist()
    rows = [[*own, *more] for *own, more in zip(predicted.labels, sizes, figures, strict=True)]
    return sorted(rows, key=lambda row: (-(row[2] or 0), -row[1]))
