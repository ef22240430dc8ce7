from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._drs import *  # noqa: F403
from ._sltm import *  # noqa: F403
from .arrays import Assignments, Bits, Doubles, Floats, Ids, Longs, Weights

GROUP_WIDTH: int
TOKEN_WEIGHT: int

class RunNumbers:
    runs: list[str]
    def of(self, text: str) -> array[int]: ...

class SignFinder:
    def __init__(self, groups: Iterable[Iterable[str]]) -> None: ...
    def of(self, text: str) -> int: ...
    def places(self, text: str) -> list[int]: ...

def single_spaced(text: str) -> str: ...
def cut_run(rule: Callable[[str], list[str]], run: str) -> list[str]: ...
def place_run(rule: Callable[[str, int], list[Any]], run: str, place: int) -> list[Any]: ...
def split_run(rule: Callable[..., list[Any]], run: str, tokens: Any = None) -> list[Any]: ...
def closed_up(text: str) -> str: ...
def number_tokens(texts: Iterable[Iterable[str]]) -> tuple[list[str], array[int]]: ...
def outer_letters(text: str, count: int) -> str: ...

class MixtureRows:
    def __init__(self, *arrays: np.ndarray) -> None: ...
    def fill(self, table: Floats, start: int, stop: int) -> None: ...

def supports_avx2() -> bool: ...
def pack_documents(
    documents: Any, id_limit: int, count_limit: float, refuse: Callable[[int, Any, Any], NoReturn]
) -> tuple[array[int], array[int], array[float], bool]: ...
def look_up_words(
    documents: Iterator[Any],
    numbers: dict[Any, int],
    sieve: NDArray[np.uint8],
    are_bags: bool,
    enough: int,
) -> tuple[array[int], array[int]]: ...
def count_windows(
    offsets: array[int],
    words: array[int],
    window_size: int,
    starts: Longs,
    partners: Ids,
    counts: Longs,
) -> int: ...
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
def sum_by_document(offsets: Longs, counts: Floats, rounds_up: bool, sums: Doubles) -> None: ...
def spell_shares(
    values: Doubles, is_shown: np.ndarray, letters: np.ndarray, ends: Longs
) -> bool: ...
def copy_fields(
    letters: np.ndarray, offsets: Longs, codes: Longs, cursors: Longs, lines: np.ndarray | None
) -> None: ...
def dot_rows(
    offsets: Longs, words: Ids, counts: Floats, values: Doubles, sums: Doubles
) -> None: ...
def copy_rows(
    starts: Longs,
    words: Ids,
    counts: Floats,
    new_offsets: Longs,
    new_words: Ids,
    new_counts: Floats,
) -> None: ...
def sum_by_word(words: Ids, counts: Floats | None, sums: Doubles) -> None: ...
def weigh_log_counts(words: Ids, counts: Floats, word_weights: Floats, values: Floats) -> None: ...
def divide_rows(offsets: Longs, divisors: Floats, values: Floats) -> None: ...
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
) -> int: ...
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
    counted: Bits | None,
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
    counted: Bits,
    prior: Floats,
    floors: Floats,
    favoured: Bits,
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
    longest: int,
    groups: Floats,
    first_groups: NDArray[np.uint32],
    slots: Assignments,
    assignments: Assignments,
    mixtures: MixtureRows,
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
def count_moves(words: Ids, before: Assignments, after: Assignments, changes: Ids) -> None: ...
def add_changes(counts: Longs, changes: Ids, changed: Longs, totals: Longs) -> None: ...
