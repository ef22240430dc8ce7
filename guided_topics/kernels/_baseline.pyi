from array import array
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .arrays import Assignments, Doubles, Floats, Ids, Longs, Weights

GROUP_WIDTH: int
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
def multiply_sparse(
    offsets: Longs,
    columns: Ids,
    values: Floats,
    table: Floats,
    product: Floats,
    start: int,
    stop: int,
) -> None: ...
def multiply_transposed(
    offsets: Longs, columns: Ids, values: Floats, table: Floats, product: Floats
) -> None: ...
def count_tokens(words: Ids, counts: Floats, tokens_per_word: Longs) -> bool: ...
def lay_out_tokens(
    offsets: Longs,
    words: Ids,
    counts: Floats,
    blocks: Ids,
    cursors: Longs,
    token_words: Ids,
    token_documents: Ids,
    token_weights: Weights,
) -> None: ...
def count_word_topics(
    words: Ids, weights: Weights, assignments: Assignments, word_topic_counts: Longs
) -> None: ...
def add_rows(
    words: Ids, documents: Ids, weights: Weights, table: Floats, sums: Floats, start: int, stop: int
) -> None: ...
def move_counts(
    words: Ids,
    weights: Weights,
    before: Assignments,
    after: Assignments,
    word_topic_counts: Longs,
    totals: Longs,
    start: int,
    stop: int,
) -> None: ...
def count_document_topics(
    documents: Ids,
    weights: Weights,
    block_starts: Longs,
    assignments: Assignments,
    document_topic_counts: Floats,
    start: int,
    stop: int,
) -> None: ...
def list_block(
    words: Ids,
    topics: Assignments,
    first_word: int,
    stop_word: int,
    counts: Longs,
    prior: Floats,
    prior_ranges: Floats,
    num_columns: int,
    used: int,
    groups: Floats,
    first_groups: NDArray[np.uint32],
    slots: Assignments,
) -> int: ...
def sweep_listed_blocks(
    words: Ids,
    documents: Ids,
    weights: Weights,
    block_starts: Longs,
    groups: Floats,
    first_groups: NDArray[np.uint32],
    slots: Assignments,
    assignments: Assignments,
    mixtures: Floats,
    inverse_totals: Floats,
    key: int,
    first_place: int,
) -> int: ...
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
    steps: int,
    logits: Floats,
    topics: Floats,
    start: int,
    stop: int,
) -> None: ...
def squared_deviations(
    logits: Floats, mean: Floats, sums: Floats, start: int, stop: int
) -> None: ...
def pairs_at_least(values: np.ndarray, least: float, shown: np.ndarray) -> list[Any]: ...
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
def sweep_collapsed_block(
    words: Ids,
    documents: Ids,
    weights: Weights,
    start: int,
    stop: int,
    first_word: int,
    counts: Longs,
    prior: Floats,
    mixtures: Floats,
    inverse_totals: Floats,
    assignments: Assignments,
    num_columns: int,
    least_prior: float,
    key: int,
    first_place: int,
) -> None: ...
def expect_topic_counts(
    offsets: Longs,
    words: Ids,
    counts: Floats,
    word_topics: Floats,
    prior: Floats,
    steps: int,
    expected: Floats,
    start: int,
    stop: int,
) -> None: ...
def siamese_steps(
    documents: Ids,
    words: Ids,
    negatives: Ids,
    frequencies: Floats,
    target_offsets: Longs,
    target_rows: Ids,
    target_values: Floats,
    real_valued: bool,
    word_loss_weight: float,
    document_rate: float,
    word_rate: float,
    label_rate: float,
    batch_size: int,
    num_topics: int,
    document_topics: Floats,
    word_topics: Floats,
    totals: Doubles,
    label_topics: Floats,
) -> tuple[float, int]: ...
def draw_negatives(
    words: Ids,
    word_offsets: Longs,
    word_documents: Ids,
    num_documents: int,
    key: int,
    negatives: Ids,
    start: int,
    stop: int,
) -> None: ...
def weigh_rows(
    offsets: Longs, features: Ids, counts: Floats, feature_weights: Floats, weights: Floats
) -> None: ...
def project_rows(rows: Floats, label_weights: Floats, logits: Floats) -> None: ...
def gather_gradients(
    batch: Longs,
    offsets: Longs,
    features: Ids,
    weights: Floats,
    targets: Floats,
    importance: Floats,
    exclusive: bool,
    dropout: float,
    key: int,
    embeddings: Floats,
    label_weights: Floats,
    bias: Floats,
    embedding_gradients: Floats,
    label_gradients: Floats,
    bias_gradient: Floats,
    touched: Ids,
    is_touched: NDArray[np.uint8],
    num_touched: int,
) -> tuple[float, int]: ...
def rmsprop_rows(
    rows: Ids,
    rate: float,
    memory: float,
    damping: float,
    gradients: Floats,
    mean_squares: Floats,
    weights: Floats,
) -> None: ...
def find_keys(sorted_keys: NDArray[np.uint64], keys: NDArray[np.uint64], places: Longs) -> None: ...
def count_moves(words: Ids, before: Assignments, after: Assignments, changes: Ids) -> None: ...
def add_changes(counts: Longs, changes: Ids, changed: Longs, totals: Longs) -> None: ...
