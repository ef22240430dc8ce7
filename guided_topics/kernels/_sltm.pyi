from collections.abc import Callable, Iterable, Sized
from typing import Any

from .arrays import Assignments, Bits, Doubles, Floats, Ids, Longs, Weights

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
def estimate_mixtures(
    offsets: Longs,
    words: Ids,
    counts: Floats,
    word_topics: Floats,
    largest: Floats,
    priors: Floats,
    steps: int,
    mixtures: Floats,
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
    offsets: Longs,
    features: Ids,
    counts: Floats,
    feature_weights: Floats,
    is_tfidf: bool,
    weights: Floats,
) -> None: ...
def pool_rows(
    offsets: Longs,
    features: Ids,
    counts: Floats,
    feature_weights: Floats,
    is_tfidf: bool,
    table: Floats,
    pooled: Floats,
    start: int,
    stop: int,
) -> None: ...
def measure_novelty(
    offsets: Longs,
    features: Ids,
    counts: Floats,
    feature_weights: Floats,
    unknown_weight: float,
    token_offsets: Longs,
    num_words: int,
    logits: Doubles,
    novelty: Doubles,
) -> None: ...
def project_rows(
    rows: Floats, label_weights: Floats, bias: Floats, factor: float, logits: Doubles
) -> None: ...
def activate_rows(logits: Doubles, exclusive: bool, outputs: Doubles) -> None: ...
def approach_rows(rows: Floats, others: Floats, part: float) -> None: ...

class Descent:
    num_touched: int
    num_waiting: int
    loss_left: float
    def __init__(
        self,
        tables: list[tuple[Floats, Floats, Floats, float]],
        touched: Ids,
        places: Ids,
        scheme: tuple[int, bool, float, float],
        schedule: tuple[int, float, float, float],
        settling: tuple[int, float, float],
    ) -> None: ...
    def learn(
        self,
        rows: Longs,
        offsets: Longs,
        features: Ids,
        weights: Floats,
        targets: Floats,
        importance: Floats,
        dropout: float,
        key: int,
        steps: bool,
        loss: float,
    ) -> float: ...
    def step(self) -> None: ...

class KeyTable:
    size: int
    def number(self, keys: Bits) -> Longs: ...

class RunTable:
    characters: Sized
    texts: dict[int, str]
    def __init__(
        self,
        attrs: list[int],
        runs: Any,
        fold: Callable[[list[str]], list[str]],
        key_of: Callable[[str], int],
        boilerplate: Any,
    ) -> None: ...
    def __len__(self) -> int: ...
    def regroup(self, docs: list[Any]) -> tuple[Bits, Longs, Longs]: ...

class FeatureFinder:
    def __init__(
        self,
        words: list[str],
        keys: Bits,
        stem_features: dict[str, int],
        stem_length: int,
        pairs: Longs,
        first_pair: int,
    ) -> None: ...
    def find(self, keys: Bits, stores: list[Any]) -> Ids: ...
    def bags(
        self, keys: Bits, token_offsets: Longs, stores: list[Any]
    ) -> tuple[Longs, Ids, Floats]: ...

class NetworkTables:
    def __init__(
        self,
        pooling: tuple[Floats, bool],
        predictor: tuple[Floats, Floats, Floats, bool],
        embedding: tuple[Floats, Floats],
        inference: tuple[Floats, Floats, Floats, int],
        unknown_weight: float,
        num_topics: int,
    ) -> None: ...
    def apply(
        self,
        offsets: Longs,
        features: Ids,
        counts: Floats,
        token_offsets: Longs,
        num_words: int,
        sharpness: float,
        more_logits: Doubles | None,
    ) -> tuple[Doubles, Floats, Floats, Doubles]: ...
    def embed(self, offsets: Longs, features: Ids, counts: Floats) -> Floats: ...
    def explain(
        self,
        features: Ids,
        counts: Floats,
        found: Ids,
        ranges: Longs,
        sharpness: float,
        shares: Doubles,
    ) -> None: ...

def set_values(
    docs: Iterable[Any],
    cats: dict[str, None],
    keys: tuple[Any, ...],
    outputs: Doubles,
    topics: Floats,
    embeddings: Floats,
    novelty: Doubles,
    answers: list[Any],
) -> None: ...
