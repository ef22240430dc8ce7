"""From a person's file to a folder of topics: the function behind `gensim-drs fit`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gensim_drs.core.steps.hinge import check_triplets
from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.triplets import triplets_from_labels, triplets_from_values
from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, quoted
from guided_topics.files.documents import Documents
from guided_topics.files.guidance import read_seed_words, read_triplets
from guided_topics.files.reader import PathLike
from guided_topics.folder import storage
from guided_topics.folder.non_answers import read_non_answers
from guided_topics.folder.source import Source
from guided_topics.folder.spreadsheets import keep_copies
from guided_topics.folder.targets import distinct_labels
from guided_topics.kernels.arrays import Longs
from guided_topics.sharding.placement import connected
from guided_topics.text.vectors import EncoderLike

from .drs_folder import DrsFolder, open_folder
from .model_files import dictionary_of
from .seeds import Seeds
from .steering.sheets import read_edits

_TRIPLETS_PER_DOCUMENT, _MOST_TRIPLETS = 10, 500_000
_MOST_LABEL_TOPICS = 100


def fit_file(
    file: PathLike,
    out: PathLike,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    value_column: str | None = None,
    triplets: PathLike | None = None,
    multilabel: bool = False,
    seed_words: PathLike | None = None,
    topics: int | str | None = None,
    encoder: EncoderLike | None = None,
    embeddings: Any = None,
    non_answers: PathLike | None = None,
    by: str | Sequence[str] | None = None,
    lang: str = "en",
    stopwords: PathLike | None = None,
    min_df: int | None = None,
    max_df: float | None = None,
    phrases: bool = False,
    lemmas: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> DrsFolder:
    """Fit the documents in `file`, and write the folder `out`, as ``gensim-drs fit`` does.

    Answers that `out` holds are kept, and guide the new fit too. Bad input raises `ValueError`,
    and leaves `out` as it was.

    Parameters
    ----------
    file, out : path
        A table, one document a line, or a folder of text files; and the folder to write.
    text_column, id_column : str, optional
        By default "text" and "id".
    label_column, value_column : str, optional
        A column of labels, or of numbers or dates, to learn from. Cells may be empty.
    triplets : path, optional
        A table of anchor, closer and farther ids to learn from instead.
    multilabel : bool
        Whether a cell may hold several labels, as in "price; delivery".
    seed_words : path, optional
        Named topics, in lines such as "billing: invoice, refund". With an `encoder`, an entry may
        be a description, such as "problems with parking".
    topics : int or "auto", optional
        How many topics. By default "auto": as many as the texts suggest.
    encoder : str, path or an object with ``encode(texts)``, optional
        A sentence encoder, by whose vectors topics follow meaning as well as words.
    embeddings : path or array, optional
        In place of `encoder`, a vector for each document, such as in a .npy file.
    non_answers : path, optional
        Texts to set apart, one a line, in place of "N/A" and its like. An empty file sets none.
    by : str or list of str, optional
        Columns of groups or dates by which the report shows the topics.
    lang : str
        The language's code, or "xx" for any.
    stopwords : path, optional
        More words to leave out of topics.
    min_df, max_df : int and float, optional
        A word must be in at least this many documents, and in at most this share of them.
    phrases : bool
        Whether to join pairs such as "credit card".
    lemmas : str, optional
        The name or folder of a spaCy pipeline whose lemmas replace the words.
    encoding, decimal, dates : str, optional
        What a file leaves open: its encoding, "point" or "comma", "day-first" or "month-first".
    seed : int
        The same seed gives the same result.
    scheduler : str, optional
        The address of a Dask scheduler on whose cluster to fit.
    overwrite : bool
        Whether to replace an earlier fit in `out`.
    progress : bool, optional
        Whether to show bars. By default, only on a terminal.
    """
    if triplets and (label_column or value_column):
        raise ValueError("Pass only one of --label-column, --value-column and --triplets.")
    if topics not in (None, "auto"):
        topics = whole_number('--topics, unless "auto",', topics, 1, MAX_COLUMNS - 1)
    source = Source(DrsFolder.command, locals())
    entries = read_seed_words(seed_words, encoding) if seed_words else {}
    if isinstance(topics, int) and topics < len(entries):
        raise ValueError(
            f"{seed_words} names {len(entries)} topics. Raise --topics to that or more."
        )
    set_apart = read_non_answers(non_answers, lang, encoding)

    documents = source.read(subfolders=not triplets)
    given = read_triplets(triplets, documents) if triplets else None
    seeds = Seeds.of(entries, source.text_options, encoder is not None, documents.texts)
    common = source.prepare(documents, list(chain(*seeds.words.values())), set_apart)
    if given is None:
        given = _drawn_triplets(documents, np.diff(common.counts.indptr) > 0, source.seed)
    common.settings.update(seed_words=seeds.found_words(common), non_answers=set_apart)

    dictionary = dictionary_of(common.preparation.vocabulary, common.counts)
    checked = check_triplets(given, len(documents))
    unfitted = DrsLdaModel(num_topics=1, id2word=dictionary)
    folder = DrsFolder(*common, unfitted, checked, checked, seeds.embeddings(common))
    with connected(scheduler) as client:
        folder = _first_fit(folder, topics or "auto", progress=progress, client=client)
    folder.model.client = None
    if storage.revision_of(folder.path):
        keep_copies(_edited_tables(folder.path))
    folder._write()
    return folder


def _edited_tables(out: Path) -> list[Path]:
    """Those of the fit that is about to be replaced. If it is damaged, any may be."""
    with suppress(InputError):
        if not storage.touched_tables(out):
            return []
        typed = read_edits(open_folder(out))
        return storage.touched_tables(out) if typed else sorted(typed.unread)
    return [path for name in storage.TABLES if (path := out / name).is_file()]


def _first_fit(folder: DrsFolder, topics: int | str, **options: Any) -> DrsFolder:
    """A number of topics that the model chooses must leave room for every label."""
    triplets = folder.triplets()
    model = folder.new_model(triplets, num_topics=topics, **options)
    reason, labels = model.num_topics_reason, len(distinct_labels(folder.documents))
    if reason and model.num_topics < (least := min(labels, _MOST_LABEL_TOPICS)):
        reason = (
            f"Chose {least} topics, to leave room for the {labels:,} labels. "
            f"The texts alone suggest {model.num_topics}."
        )
        model = folder.new_model(triplets, num_topics=least, **options)
    settings = folder.settings | ({"num_topics_reason": reason} if reason else {})
    return replace(folder, settings=settings, model=model, fitted_triplets=triplets)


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
