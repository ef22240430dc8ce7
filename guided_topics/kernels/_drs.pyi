from typing import Any

import numpy as np

from .arrays import Assignments, Doubles, Floats, Ids, Longs, Weights

def softmax_rows(logits: Floats, mask: Floats, topics: Floats, start: int, stop: int) -> None: ...
def step_logits(
    counts: Floats,
    prior_topics: Assignments | None,
    prior_weights: Floats | None,
    mean: Floats,
    mask: Floats,
    precision: float,
    gradients: Floats | None,
    dampings: Floats | None,
    steps: int,
    before: Floats,
    logits: Floats,
    topics: Floats,
    squares: Floats,
    start: int,
    stop: int,
) -> None: ...
def topic_pairs(topics: Floats, least: float, scalar: type) -> list[list[tuple[int, Any]]]: ...
def word_topic_pairs(words: Ids, counts: Doubles, least: float, scalar: type) -> Any: ...
def triplet_gaps(
    triplets: Ids, topics: Floats, points: Floats, gaps: Floats, start: int, stop: int
) -> None: ...
def triplet_pushes(
    link_offsets: Longs,
    link_ends: Ids,
    link_triplets: Ids,
    strengths: Floats,
    topics: Floats,
    logits: Floats,
    euclidean: bool,
    gradients: Floats,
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
    prior_shift: float,
    shifts: Floats | None,
    tolerance: float,
    max_steps: int,
    out: Floats,
    start: int,
    stop: int,
) -> None: ...

class BagInferrer:
    def __init__(
        self,
        word_topics: Floats,
        mean: Floats,
        mask: Floats,
        precision: float,
        prior_shift: float,
        max_steps: int,
        count_limit: float,
    ) -> None: ...
    def pairs(
        self, bag: list[Any], tolerance: float, least: float, scalar: type
    ) -> list[tuple[int, Any]] | None: ...

def word_probabilities(
    counts: Doubles, priors: Doubles, least: float, probabilities: np.ndarray
) -> None: ...
def step_listed_logits(
    documents: Ids,
    weights: Weights,
    block_starts: Longs,
    assignments: Assignments,
    prior_topics: Assignments | None,
    prior_weights: Floats | None,
    before: Any,
    base: Floats,
    num_topics: int,
    precision: float,
    steps: int,
    offsets: Longs,
    rests: Floats,
    sizes: Ids,
    topics: Assignments,
    shares: Floats,
    log_priors: Floats,
    start: int,
    stop: int,
) -> None: ...
def thin_counts(
    offsets: Longs, counts: Floats, power: float, longest: float, kept: Floats
) -> None: ...
def find_neighbours_among(
    offsets: Longs,
    words: Ids,
    weights: Floats,
    word_offsets: Longs,
    word_documents: Ids,
    word_weights: Floats,
    candidates: Ids,
    first: int,
    head_starts: Floats,
    neighbours: Ids,
    similarities: Floats,
) -> None: ...
def find_neighbours(
    offsets: Longs,
    words: Ids,
    weights: Floats,
    word_offsets: Longs,
    word_documents: Ids,
    word_weights: Floats,
    scores: Floats,
    neighbours: Ids,
    similarities: Floats,
    start: int,
    stop: int,
) -> None: ...
def keep_heavy_entries(
    offsets: Longs,
    words: Ids,
    weights: Floats,
    is_wanted: np.ndarray,
    least: Doubles,
    kept_offsets: Longs,
    kept_words: Ids,
    kept_weights: Floats,
) -> None: ...
def pick_nearest(
    cosines: Floats, labels: Longs, highest: Floats, seconds: Floats | None
) -> None: ...
def note_join_losses(
    products: Doubles,
    lengths: Doubles,
    penalties: Doubles,
    cluster: int,
    first: int,
    losses: Doubles,
    bounds: Doubles,
) -> None: ...
def join_by_ward(cosines: Floats, squares: Doubles, joins: Doubles) -> None: ...
def add_word_ratios(
    offsets: Longs, words: Ids, counts: Floats, word_topics: Floats, topics: Floats, ratios: Doubles
) -> None: ...
def measure_closeness(
    offsets: Longs,
    words: Ids,
    values: Floats,
    word_weights: Floats,
    centres: Floats,
    chosen: Longs,
    cosines: Doubles,
) -> None: ...
def join_cheapest(
    products: Doubles, lengths: Doubles, losses: Doubles, bounds: Doubles
) -> tuple[int, int]: ...
def spread_rare_words(counts: Doubles, topic_sums: Doubles, rare: float) -> None: ...
def settle_counts(
    counts: Doubles,
    topic_sums: Doubles,
    frequencies: Doubles,
    most_returned: float,
    least_return: float,
    sharpness: float,
) -> None: ...
def top_words(
    counts: Doubles, prior: Doubles, least: float, words: Longs, probabilities: Doubles
) -> None: ...
