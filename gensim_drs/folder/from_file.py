"""From a person's file to a folder of topics: the function behind `gensim-drs fit`."""

from itertools import chain
from typing import Any, Unpack

import numpy as np

from gensim_drs.core.start.topic_count import AtLeast
from gensim_drs.core.steps.hinge import check_triplets
from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.triplets import triplets_from_labels, triplets_from_values
from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, quoted
from guided_topics.files.documents import Documents
from guided_topics.files.guidance import read_seed_words, read_triplets
from guided_topics.files.reader import Data, PathLike
from guided_topics.folder.base import Common
from guided_topics.folder.non_answers import read_non_answers
from guided_topics.folder.source import FitOptions, Source
from guided_topics.folder.targets import distinct_labels
from guided_topics.kernels.arrays import Ids, Longs
from guided_topics.sharding.placement import connected

from .drs_folder import DrsFolder
from .model_files import dictionary_of
from .seeds import Seeds
from .steering.changes import with_fit
from .steering.record import NO_TOPIC, Record, Topic

_TRIPLETS_PER_DOCUMENT, _MOST_TRIPLETS = 10, 500_000
_MOST_LABEL_TOPICS = 100
# People expect the same topics from another seed, and can spare the time.
_CONSENSUS = 8


def fit_file(
    file: Data,
    out: PathLike | None,
    *,
    topics: int | str | None = None,
    triplets: PathLike | None = None,
    seed_words: PathLike | None = None,
    non_answers: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> DrsFolder:
    """Fit the documents in `file`, and write the folder `out`, as ``gensim-drs fit`` does.

    Answers that `out` holds are kept, and guide the new fit too. Bad input raises `ValueError`,
    and leaves `out` as it was.

    Parameters
    ----------
    file, out : path
        A table, one document a line, or a folder of text files; and the folder to write.
    topics : int or "auto", optional
        How many topics. By default "auto": as many as the texts suggest.
    triplets : path, optional
        A table of anchor, closer and farther ids to learn from, in place of labels or values.
    seed_words : path, optional
        Named topics, in lines such as "billing: invoice, refund". With an ``encoder``, an entry
        may be a description, such as "problems with parking".
    non_answers : path, optional
        Texts to set apart, one a line, in place of "N/A" and its like. An empty file sets none.
    **options
        How to read the file and prepare its words, as `FitOptions` lists.
    """
    if triplets and (options.get("label_column") or options.get("value_column")):
        raise ValueError("Pass only one of --label-column, --value-column and --triplets.")
    if topics not in (None, "auto"):
        topics = whole_number('--topics, unless "auto",', topics, 1, MAX_COLUMNS - 1)
    source = Source(DrsFolder.command, file, out, options, [triplets, seed_words, non_answers])
    encoding = source.reading.encoding
    entries = read_seed_words(seed_words, encoding) if seed_words else {}
    if isinstance(topics, int) and topics < len(entries):
        raise ValueError(
            f"{seed_words} names {len(entries)} topics. Raise --topics to that or more."
        )
    set_apart = read_non_answers(non_answers, source.text_options.lang, encoding)

    documents = source.read(has_triplets=bool(triplets))
    given = read_triplets(triplets, documents) if triplets else None
    seeds = Seeds.of(entries, source.text_options, source.encoder is not None, documents.texts)
    common = source.prepare(documents, list(chain(*seeds.words.values())), set_apart)
    common.settings["non_answers"] = set_apart
    if given is None:
        given = _drawn_triplets(documents, np.diff(common.counts.indptr) > 0, source.seed)

    folder = _unfitted(common, check_triplets(given, len(documents)), seeds)
    with connected(source.scheduler) as client:
        folder = _first_fit(folder, topics or "auto", progress=source.progress, client=client)
    folder.model.client = None
    folder._write_fit()
    return folder


def fit_texts(data: Data, out: PathLike | None = None, **options: Any) -> DrsFolder:
    """Fit texts that are in memory, as `fit_file` fits a file.

    Parameters
    ----------
    data : list, Series or DataFrame
        Texts, or a pandas or Polars frame with a column of them.
    out : path, optional
        The folder to write. Without it, the fit is kept in a temporary one until its ``save``.
    **options
        Any of `fit_file`'s.
    """
    return fit_file(data, out, **options)


def _unfitted(common: Common, triplets: Ids, seeds: Seeds) -> DrsFolder:
    """Make a folder whose only topics are the seeded ones, from which a model can be fitted."""
    found, described = seeds.found_words(common), seeds.embeddings(common)
    topics = tuple(
        Topic(id, name, True, words, described.get(name))
        for id, (name, words) in enumerate(found.items())
    )
    record = Record(topics, len(topics), np.full(len(common.documents), NO_TOPIC, np.int64))
    dictionary = dictionary_of(common.preparation.vocabulary, common.counts)
    return DrsFolder(*common, DrsLdaModel(None, 1, dictionary), triplets, triplets, record)


def _first_fit(folder: DrsFolder, topics: int | str, **options: Any) -> DrsFolder:
    """A number of topics that the model chooses must leave room for every label."""
    triplets = folder.triplets()
    labels = min(len(distinct_labels(folder.documents)), _MOST_LABEL_TOPICS)
    count = AtLeast(labels) if topics == "auto" else topics
    model = folder.new_model(triplets, num_topics=count, consensus=_CONSENSUS, **options)
    if model.num_topics_reason:
        folder.settings["num_topics_reason"] = model.num_topics_reason
    return with_fit(folder, model, triplets, counts_again=True)


def _drawn_triplets(documents: Documents, has_words: np.ndarray, seed: int) -> Longs | None:
    if (known := documents.labels or documents.values) is None:
        return None
    known = [item if usable else None for item, usable in zip(known, has_words, strict=True)]
    count = min(_TRIPLETS_PER_DOCUMENT * (len(known) - known.count(None)), _MOST_TRIPLETS)
    draw = triplets_from_labels if documents.labels else triplets_from_values
    try:
        return draw(known, count, random_state=seed)
    except ValueError as error:
        column = documents.reading.target_column
        raise InputError(f"The column {quoted(str(column))} cannot guide a fit. {error}") from None
