"""One seed is drawn from `random_state`. Every random number follows from it and its purpose."""

import numpy as np

from .checks import whole_number

RandomSource = int | np.random.RandomState | np.random.Generator | None


def random_state_of(source: RandomSource) -> np.random.RandomState:
    """A RandomState, as gensim's consumers expect, that shares any generator passed in."""
    if source is None or source is np.random:
        return np.random.mtrand._rand
    if isinstance(source, np.random.RandomState):
        return source
    if isinstance(source, np.random.Generator):
        return np.random.RandomState(source.bit_generator)
    return np.random.RandomState(whole_number("random_state", source, 0, 2**32 - 1))


def draw_seed(source: RandomSource) -> int:
    """All of one call's randomness derives from this single draw."""
    return int(random_state_of(source).randint(2**63, dtype=np.int64))


def generator(source: RandomSource) -> np.random.Generator:
    return np.random.default_rng(draw_seed(source))


def key_for(seed: int, purpose: int, *step: int) -> int:
    """A 64-bit key for the kernels' random numbers, such as that of one sweep of one round."""
    sequence = np.random.SeedSequence(seed, spawn_key=(purpose, *step))
    return int(sequence.generate_state(1, np.uint64)[0])


def generator_for(seed: int, purpose: int, step: int = 0, *part: int) -> np.random.Generator:
    return np.random.default_rng(key_for(seed, purpose, step, *part))
