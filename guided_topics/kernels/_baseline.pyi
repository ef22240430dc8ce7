from array import array
from collections.abc import Callable
from typing import Any, NoReturn

from ..arrays import Assignments, Doubles, Floats, Ids, Longs, Weights

BATCH_SIZE: int
TOKEN_WEIGHT: int

def supports_avx2() -> bool: ...
def pack_documents(
    documents: Any, id_limit: int, count_limit: float, refuse: Callable[[int, Any, Any], NoReturn]
) -> tuple[array[int], array[int], array[float], bool]: ...
def draw_assignments(
    words: Ids,
    documents: Ids,
    word_weights: Floats,
    mixtures: Floats,
    num_columns: int,
    key: int,
    first_place: int,
    assignments: Assignments,
    start: int,
    stop: int,
) -> None: ...
def count_tokens(words: Ids, counts: Floats, tokens_per_word: Longs) -> bool: ...
def lay_out_tokens(
    offsets: Longs,
    words: Ids,
    counts: Floats,
    stream_ends: Longs,
    ranks: Longs,
    streams: Longs,
    cursors: Longs,
    token_words: Ids,
    token_documents: Ids,
    token_weights: Weights,
) -> None: ...
def count_word_topics(
    words: Ids, weights: Weights, assignments: Assignments, word_topic_counts: Longs
) -> None: ...
def move_counts(
    words: Ids,
    weights: Weights,
    before: Assignments,
    after: Assignments,
    word_topic_counts: Longs,
    start: int,
    stop: int,
) -> None: ...
def sum_columns(counts: Longs, totals: Longs) -> None: ...
def count_document_topics(
    documents: Ids,
    weights: Weights,
    block_starts: Longs,
    assignments: Assignments,
    document_topic_counts: Floats,
    start: int,
    stop: int,
) -> None: ...
def sweep_block(
    words: Ids,
    documents: Ids,
    weights: Weights,
    start: int,
    stop: int,
    first_word: int,
    counts: Longs,
    prior: Floats,
    mixtures: Floats,
    live_totals: Doubles | None,
    assignments: Assignments,
    num_columns: int,
    least_prior: float,
    key: int,
    first_place: int,
) -> float: ...
def softmax_rows(logits: Floats, mask: Floats, topics: Floats, start: int, stop: int) -> None: ...
def step_logits(
    counts: Floats,
    mean: Floats,
    mask: Floats,
    precision: float,
    pushes: Floats | None,
    dampings: Floats | None,
    logits: Floats,
    topics: Floats,
    log_priors: Floats,
    start: int,
    stop: int,
) -> None: ...
def triplet_gaps(
    triplets: Ids, topics: Floats, points: Floats, gaps: Floats, start: int, stop: int
) -> None: ...
def triplet_pushes(
    link_offsets: Longs,
    link_partners: Ids,
    link_triplets: Ids,
    strengths: Floats,
    topics: Floats,
    logits: Floats,
    euclidean: bool,
    pushes: Floats,
    dampings: Floats,
    start: int,
    stop: int,
) -> None: ...
def infer_topics(
    offsets: Longs,
    words: Ids,
    counts: Floats,
    word_topics: Floats,
    mean: Floats,
    mask: Floats,
    precision: float,
    tolerance: float,
    max_steps: int,
    out: Floats,
    start: int,
    stop: int,
) -> None: ...
