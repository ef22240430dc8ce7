"""Every random number follows from the seed and what it is for."""

from enum import IntEnum

import numpy as np

from guided_topics.core.gibbs import random_key


class Purpose(IntEnum):
    HOLDING_OUT = 0
    FIRST_TOPICS = 1
    LATENT_AXES = 2
    SWEEP = 3
    PAIRS = 4
    NEGATIVES = 5
    FIRST_WEIGHTS = 6
    BATCHES = 7
    DROPOUT = 8
    SAMPLE = 9
    DECKS = 10


def key_for(seed: int, purpose: Purpose, *step: int) -> int:
    return random_key(seed, purpose, *step or [0])


def generator_for(seed: int, purpose: Purpose, *step: int) -> np.random.Generator:
    return np.random.default_rng(key_for(seed, purpose, *step))
