"""`apply` with a saved pipeline that has no folder around it, such as one from `spacy train`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import spacy

from guided_topics.core.messages import InputError
from guided_topics.files.documents import Reading
from guided_topics.files.loading import read_batches
from guided_topics.files.reader import open_table
from guided_topics.files.writer import Block, write_blocks
from guided_topics.folder import storage
from guided_topics.folder.base import warn_of_unknown
from guided_topics.folder.destinations import check_table
from guided_topics.folder.embeddings import given_embeddings
from guided_topics.report.charts import Scale
from guided_topics.report.results import Results, summarise_topics
from spacy_sltm.component.pipe import SltmComponent

from .pipelines import docs_of
from .predicted import Predicted


def saved_pipeline(path: Path) -> Path | None:
    """Find the pipeline, if `path` is one, or is the output of `spacy train`."""
    found = [each for each in (path, path / "model-best") if (each / "config.cfg").is_file()]
    return found[0] if found and not (path / storage.MANIFEST).exists() else None


def apply_pipeline(
    path: Path,
    file: Path,
    out: Path,
    text_column: str | None,
    encoding: str | None,
    encoder: str | None,
    embeddings: Path | None,
    overwrite: bool,
) -> int:
    """Write the table that a folder's `apply` would, and return the number of its rows."""
    check_table(out, filter(None, [file, embeddings]), path, overwrite)
    config = spacy.util.load_config(path / "config.cfg")["components"]
    if not (names := [name for name, own in config.items() if own.get("factory") == "sltm"]):
        raise InputError(f"The pipeline {path} has no sltm component. Name one that has.")
    name = "sltm" if "sltm" in names else names[0]
    nlp = spacy.load(path, config={f"components.{name}.encoder": encoder} if encoder else {})
    sltm: SltmComponent = nlp.get_pipe(name)  # type: ignore[assignment]
    model, scale = sltm.topic_model, Scale.of(())
    even = Results(np.ones((1, model.num_topics)), np.ones(1, bool))
    topics = summarise_topics(model.get_topics(), model.words, even)

    table, reading = open_table(file, [text_column or "text"], encoding), Reading(text_column)
    if text_column:
        table.require(text_column)
    vectors = None
    if embeddings:
        size = sum(map(len, read_batches(table, reading)))
        vectors = given_embeddings(embeddings, size, model.embedding_width)
    batches, unknown = read_batches(table, reading), 0
    first = next(batches, None)

    def blocks() -> Iterator[Block]:
        nonlocal unknown, vectors
        for batch in chain(filter(None, [first]), batches):
            docs = docs_of(nlp, batch.texts, vectors, name)
            results = Predicted.of(sltm, docs).results(scale)
            unknown += results.unknown
            vectors = None if vectors is None else vectors[len(batch) :]
            yield [*batch.columns.values(), *results.cells({t.id: t.name for t in topics})]

    columns = Predicted.of(sltm, []).results(scale).columns()
    count = write_blocks(out, [*(first.columns if first else table.columns), *columns], blocks())
    warn_of_unknown(unknown, count)
    return count
