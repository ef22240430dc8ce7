"""The two fits behind a folder, and the options that make a later fit like the first."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language

from guided_topics.core.messages import InputError
from guided_topics.core.terminal import progress_bar, watching
from guided_topics.files.documents import Documents
from guided_topics.folder.base import Common, Folder
from guided_topics.folder.targets import USUAL_TOPICS, check_targets, suited_topics
from guided_topics.kernels.arrays import Floats
from guided_topics.sharding.placement import connected

from .codes.counts import LabelCounts
from .codes.samples import CheckSampler
from .held_out import Trial, rows_to_score
from .pipelines import Trainer
from .predicted import Predicted
from .reviewing.updates import Update, model_labels

# A fit that is only scored never shows its topics, and scores the same if they are left as the
# labels' words start them. What one sweep averages is that start.
UNFITTED_TOPICS = {"topic_sweeps": 1}
_LEAST_TO_ABSTAIN = 200


class Trained(NamedTuple):
    """The fields that `SltmFolder` adds to the common ones."""

    nlp: Language
    predicted: Predicted
    trial: Trial | None
    history: list[dict[str, Any]]
    code_vectors: Floats | None
    estimates: LabelCounts | None


def train(
    common: Common,
    code_vectors: Floats | None,
    held_out: list[int] | None = None,
    updates: Sequence[Update] = (),
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Trained:
    """One fit to score, and one to keep.

    The first sees no label of the checked sample, nor of the rows `held_out`. Where there are
    neither, it holds out some of its choice.
    """
    documents, config = common.documents, config_of(common.settings, common.documents)
    trainer, rows = Trainer(common, code_vectors, progress), np.arange(len(documents))
    if accuracy := common.settings.get("abstain"):
        _require_labels_to_abstain(trainer)
        config["abstain"] = accuracy
    unverified = unverified_rows(common, updates)
    sample = CheckSampler(common.path, documents, config["seed"], unverified).sample(
        trainer.left_out
    )
    if sample.checked:
        # Beside names, labels are too few to spare. Those of topics are no measure of the truth.
        is_alone = trainer.codes or "topics_up_to" in common.settings
        held_out = sorted({*sample.checked, *(() if is_alone else held_out or ())})
    scored, is_held_out = rows_to_score(trainer, held_out, model_labels(updates), config["seed"])

    def score() -> tuple[Trial | None, Predicted | None]:
        if not scored:
            return None, None
        # A sample stands for the unlabelled texts, so the fit must meet it as it meets those.
        learned = rows if sample.checked or trainer.codes else rows[~is_held_out]
        sltm = trainer.fit(learned, is_held_out, **config, **UNFITTED_TOPICS)
        trial = Trial.of(trainer, sltm, scored)
        return trial, trainer.predict(sltm, rows) if sample.checked else None

    with connected(scheduler) as trainer.client, progress_bar(3, "step", progress) as bar:
        bar.set_description_str("Training")
        keep = partial(trainer.fit, rows, **config)
        if trainer.can_fit_two_at_once:
            sltm, (trial, unseeing) = _side_by_side(keep, score)
            bar.update(2)
        else:
            trial, unseeing = score()
            bar.update()
            sltm = keep()
            bar.update()
        predicted = trainer.predict(sltm, rows)
        bar.update()
    estimates = None
    if unseeing:
        estimates = LabelCounts.of(predicted, trainer.targets, unverified, sample, unseeing)
    nlp, history = trainer.pipeline(sltm, **config), sltm.topic_model.history
    return Trained(nlp, predicted, trial, history, code_vectors, estimates)


def _side_by_side(first: Callable[[], Any], second: Callable[[], Any]) -> tuple[Any, Any]:
    """Most of a fit runs on one thread, so two take little longer than one.

    If the first fails or is interrupted, the second stops too.
    """
    # An import can deadlock with another thread's search for BLAS. A fit's other imports are
    # within `single_threaded_libraries`, whose lock keeps that search away.
    import_module("scipy.optimize")
    is_over = Event()

    def stop_if_over(*_: object) -> None:
        if is_over.is_set():
            raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(watching(stop_if_over)(second))
        try:
            return first(), later.result()
        finally:
            is_over.set()


def unverified_rows(source: Common | Folder, updates: Sequence[Update]) -> set[int]:
    """Those whose labels are a language model's or a topic model's, and not a person's."""
    rows, documents = set(model_labels(updates)), source.documents
    if last := source.settings.get("topics_up_to"):
        answered = {row for update in updates for row, _, _ in update.answers}
        numbers = enumerate(documents.numbers or range(1, len(documents) + 1))
        rows |= {row for row, number in numbers if number <= last} - answered
    return rows


def _require_labels_to_abstain(trainer: Trainer) -> None:
    pairs = zip(trainer.groups.tolist(), trainer.targets, strict=True)
    count = len({group for group, target in pairs if target is not None})
    if count < _LEAST_TO_ABSTAIN and trainer.task != "regression":
        raise InputError(
            f"--abstain measures accuracy on held-out labels, which takes {_LEAST_TO_ABSTAIN} "
            f"different labelled texts, and there are {count:,}. Label more, or leave it out."
        )


def config_of(settings: dict[str, Any], documents: Documents) -> dict[str, Any]:
    topics = settings["topics"] or _topics(documents, len(settings.get("codes", ())))
    return {"num_topics": topics, "seed": settings["seed"]}


def settings_of(folder: Any) -> dict[str, Any]:
    """A folder of the first release did not record --topics, so that is told from its fit."""
    topics = folder.nlp.get_pipe_config("sltm")["num_topics"]
    return {"topics": None if topics == _topics(folder.documents) else topics} | folder.settings


def revised(folder: Folder, documents: Documents, vectors: Floats | None) -> Common:
    """The folder's common fields for these documents, of which any new ones come last."""
    preparation, counts, settings = folder.preparation, folder.counts, settings_of(folder)
    if more := documents.texts[len(folder.documents) :]:
        settings["first_new_row"] = len(folder.documents)
        preparation, counts = preparation.extended(folder.documents.texts, more)
    if "codes" not in settings:
        check_targets(documents, np.diff(counts.indptr) > 0)
    return Common(
        folder.path, settings, documents, preparation, counts, vectors, folder.encoder,
        folder.revision,
    )  # fmt: skip


def _topics(documents: Documents, codes: int = 0) -> int | None:
    """None leaves the number to the component, whose least is too many for a small file."""
    return topics if (topics := max(suited_topics(documents), codes)) < USUAL_TOPICS else None
