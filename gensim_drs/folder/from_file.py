"""From a person's file to a folder of topics: the function behind `gensim-drs fit`."""

from pathlib import Path

import numpy as np

from gensim_drs.core.hinge import check_triplets
from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.triplets import triplets_from_labels, triplets_from_values
from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, listed, quoted, warn
from guided_topics.files.documents import Documents, Reading, read_documents, with_subfolder_labels
from guided_topics.files.guidance import read_seed_words, read_stop_words, read_triplets
from guided_topics.files.reader import PathLike
from guided_topics.folder.destinations import check_folder
from guided_topics.folder.targets import check_targets, suited_topics
from guided_topics.kernels.arrays import Longs
from guided_topics.sharding.placement import connected, require_scheduler
from guided_topics.text.preparation import Preparation, TextOptions
from guided_topics.text.repeats import warn_of_repeats
from guided_topics.text.words import Splitter

from .drs_folder import DrsFolder
from .model_files import dictionary_of

_TRIPLETS_PER_DOCUMENT, _MOST_TRIPLETS = 10, 500_000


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
    topics: int | None = None,
    by: str | None = None,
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
    """Fit the documents in `file`, and write the folder `out`.

    The arguments are the options of ``gensim-drs fit``. Answers that `out` holds are kept, and
    guide the new fit too. Bad input raises `ValueError`, and leaves `out` as it was.
    """
    if triplets and (label_column or value_column):
        raise ValueError("Pass only one of --label-column, --value-column and --triplets.")
    seed = whole_number("--seed", seed, 0, 2**32 - 1)
    topics = None if topics is None else whole_number("--topics", topics, 1, MAX_COLUMNS - 1)
    inputs = [file, triplets, seed_words, stopwords]
    require_scheduler(scheduler)
    check_folder(Path(out), DrsFolder.command, overwrite, inputs)
    more_stop_words = read_stop_words(stopwords, encoding) if stopwords else []
    options = TextOptions(lang, more_stop_words, min_df, max_df, phrases, lemmas)
    seeds = (
        _as_terms(read_seed_words(seed_words, encoding), options.splitter()) if seed_words else {}
    )
    if topics and topics < len(seeds):
        raise ValueError(f"{seed_words} names {len(seeds)} topics. Raise --topics to that or more.")

    reading = Reading(
        text_column, id_column, label_column, value_column, by, multilabel, encoding, decimal, dates
    )
    documents = read_documents(file, reading, progress)
    if not (triplets or label_column or value_column):
        documents = with_subfolder_labels(documents, file)
    given = read_triplets(triplets, documents) if triplets else None
    warn_of_repeats(documents.texts)
    keep = [word for words in seeds.values() for word in words]
    preparation, counts = Preparation.learn(documents.texts, options, keep, progress)
    check_targets(documents, has_words := np.diff(counts.indptr) > 0)
    if given is None:
        given = _drawn_triplets(documents, has_words, seed)

    seeds = _in_vocabulary(seeds, preparation)
    settings = {"source": Path(file).resolve().name, "seed": seed, "seed_words": seeds}
    unfitted = DrsLdaModel(
        num_topics=topics or max(suited_topics(documents), len(seeds) + 1),
        id2word=dictionary_of(preparation.vocabulary, counts),
    )
    checked = check_triplets(given, len(documents))
    folder = DrsFolder(
        Path(out).resolve(), settings, documents, preparation, counts, unfitted, checked, checked
    )
    with connected(scheduler) as client:
        folder = folder.refit(progress=progress, client=client)
    folder.model.client = None
    return folder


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


def _as_terms(seeds: dict[str, list[str]], splitter: Splitter) -> dict[str, list[str]]:
    """Two words between commas are a phrase. Without commas, each word stands alone."""
    terms: dict[str, list[str]] = {name: [] for name in seeds}
    for name, entries in seeds.items():
        for tokens in splitter.split(entries):
            words = [token for token in tokens if token[0].isalnum()]
            terms[name] += [" ".join(words)] if len(words) == 2 and len(entries) > 1 else words
    return terms


def _in_vocabulary(seeds: dict[str, list[str]], preparation: Preparation) -> dict[str, list[str]]:
    known = set(preparation.vocabulary)
    for name, words in seeds.items():
        if known.isdisjoint(words):
            raise InputError(
                f"No text has any of the seed words for {quoted(name)}: {listed(words)}. "
                "Give words that the texts use."
            )
        if absent := [word for word in words if word not in known]:
            warn(f"No text has these seed words for {quoted(name)}: {listed(absent)}.")
    return {name: [word for word in words if word in known] for name, words in seeds.items()}
