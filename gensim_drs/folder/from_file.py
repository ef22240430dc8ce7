"""From a person's file to a folder of topics: the function behind `gensim-drs fit`."""

from collections.abc import Sequence

import numpy as np

from gensim_drs.core.hinge import check_triplets
from gensim_drs.lda.model import DrsLdaModel
from gensim_drs.triplets import triplets_from_labels, triplets_from_values
from guided_topics.core.checks import whole_number
from guided_topics.core.gibbs import MAX_COLUMNS
from guided_topics.core.messages import InputError, listed, quoted, warn
from guided_topics.files.documents import Documents
from guided_topics.files.guidance import read_seed_words, read_triplets
from guided_topics.files.reader import PathLike
from guided_topics.folder.source import Source
from guided_topics.folder.targets import suited_topics
from guided_topics.kernels.arrays import Longs
from guided_topics.sharding.placement import connected
from guided_topics.text.preparation import Preparation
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
        Named topics, in lines such as "billing: invoice, refund".
    topics : int, optional
        How many topics. By default, to suit the file.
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
    topics = None if topics is None else whole_number("--topics", topics, 1, MAX_COLUMNS - 1)
    source = Source(DrsFolder.command, locals())
    entries = read_seed_words(seed_words, encoding) if seed_words else {}
    seeds = _as_terms(entries, source.text_options.splitter())
    if topics and topics < len(seeds):
        raise ValueError(f"{seed_words} names {len(seeds)} topics. Raise --topics to that or more.")

    documents = source.read(subfolders=not triplets)
    given = read_triplets(triplets, documents) if triplets else None
    common = source.prepare(documents, keep=[word for words in seeds.values() for word in words])
    if given is None:
        given = _drawn_triplets(documents, np.diff(common.counts.indptr) > 0, source.seed)
    common.settings["seed_words"] = _in_vocabulary(seeds, common.preparation)

    unfitted = DrsLdaModel(
        num_topics=topics or max(suited_topics(documents), len(seeds) + 1),
        id2word=dictionary_of(common.preparation.vocabulary, common.counts),
    )
    checked = check_triplets(given, len(documents))
    folder = DrsFolder(*common, unfitted, checked, checked)
    with connected(scheduler) as client:
        folder = folder._fitted(progress=progress, client=client)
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
