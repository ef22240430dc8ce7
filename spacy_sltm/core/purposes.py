"""What random numbers are for. These values are part of their keys, so they must not change."""

from enum import IntEnum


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
    CHUNKS = 10
