"""The two fits behind a folder, and the options that make a later fit like the first."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language

from guided_topics.core.terminal import progress_bar
from guided_topics.files.documents import Documents
from guided_topics.folder.base import Common, Folder
from guided_topics.folder.targets import USUAL_TOPICS, check_targets, suited_topics
from guided_topics.kernels.arrays import Floats
from guided_topics.sharding.placement import connected

from .held_out import Trial
from .pipelines import Trainer
from .predicted import Predicted


class Trained(NamedTuple):
    """The fields that `SltmFolder` adds to the common ones."""

    nlp: Language
    predicted: Predicted
    trial: Trial | None
    history: list[dict[str, Any]]


def train(
    common: Common,
    held_out: list[int] | None,
    scheduler: str | None,
    progress: bool | None,
    unscored: Collection[int] = (),
) -> Trained:
    """One fit to score, without the rows `held_out` or else some of its choice; and one to keep."""
    documents, config = common.documents, config_of(common.settings, common.documents)
    trainer, rows = Trainer(common, progress), range(len(documents))
    with connected(scheduler) as trainer.client, progress_bar(3, "step", progress) as bar:
        bar.set_description_str("Training")
        trial = Trial.run(trainer, held_out, unscored, **config)
        bar.update()
        sltm = trainer.fit(rows, **config)
        bar.update()
        predicted = trainer.predict(sltm, rows)
        bar.update()
    return Trained(trainer.pipeline(sltm, **config), predicted, trial, sltm.topic_model.history)


def config_of(settings: dict[str, Any], documents: Documents) -> dict[str, Any]:
    return {"num_topics": settings["topics"] or _topics(documents), "seed": settings["seed"]}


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
    check_targets(documents, np.diff(counts.indptr) > 0)
    return Common(
        folder.path, settings, documents, preparation, counts, vectors, folder.encoder,
        folder.revision,
    )  # fmt: skip


def _topics(documents: Documents) -> int | None:
    """None leaves the number to the component, whose least is too many for a small file."""
    return topics if (topics := suited_topics(documents)) < USUAL_TOPICS else None
