"""The settings that the model and the component share, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from guided_topics.core.checks import number, one_of, whole_number
from guided_topics.core.gibbs import MAX_COLUMNS

TASKS = ("classification", "multilabel", "regression")
METHODS = ("auto", "paper")

ClassWeight = str | Mapping[Any, float] | None


@dataclass
class SltmSettings:
    num_topics: int | None = None
    task: str = "classification"
    method: str = "auto"
    word_loss_weight: float = 0.5
    class_weight: ClassWeight = None
    seed: int = 0
    workers: int | None = None
    threshold: float | str | None = None
    abstain: float | None = None
    topic_sweeps: int | None = None

    def __post_init__(self) -> None:
        if self.num_topics is not None:
            self.num_topics = whole_number("num_topics", self.num_topics, 2, MAX_COLUMNS)
        if self.workers is not None:
            self.workers = whole_number("workers", self.workers, 1)
        if self.topic_sweeps is not None:
            self.topic_sweeps = whole_number("topic_sweeps", self.topic_sweeps, 1)
        one_of("task", self.task, TASKS)
        one_of("method", self.method, METHODS)
        self.word_loss_weight = number("word_loss_weight", self.word_loss_weight, 0, 1)
        self.seed = whole_number("seed", self.seed, 0)
        if isinstance(self.threshold, str):
            one_of("threshold, if it is not a number,", self.threshold, ["auto"])
        elif self.threshold is not None:
            self.threshold = number("threshold", self.threshold, 0, 1)
        if self.abstain is not None:
            self.abstain = number("abstain, an accuracy such as 0.95,", self.abstain, 0.01, 0.999)
            if self.task == "regression":
                raise ValueError("abstain is an accuracy, which numbers do not have. Leave it out.")
        self._check_class_weight()

    def _check_class_weight(self) -> None:
        if self.class_weight is None:
            return
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                number(f"class_weight[{label!r}]", weight, 1e-6, 1e6)
        elif not (isinstance(self.class_weight, str) and self.class_weight == "balanced"):
            raise ValueError(
                "class_weight must be None, 'balanced' or a dict of a weight for each label, "
                f"not {self.class_weight!r}."
            )
        if self.task == "regression":
            raise ValueError("class_weight does not apply to regression. Leave it unset.")

    def topics_for(self, num_labels: int) -> int:
        """The paper's 20 topics, or two for each label if that is more."""
        return self.num_topics or min(max(20, 2 * num_labels), MAX_COLUMNS)
