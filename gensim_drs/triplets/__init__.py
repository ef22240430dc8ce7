"""Triplets from what people already have.

Every builder is called as ``(data, n, *, random_state)`` and returns an (n, 3) array of row
numbers (anchor, closer, farther). Triplets are drawn independently, so some may repeat. After
one pass over the data, time goes with `n`: no builder lists all pairs of documents.
"""

from .embeddings import triplets_from_embeddings
from .labels import triplets_from_labels
from .links import triplets_from_links
from .preferences import triplets_from_rankings, triplets_from_ratings
from .values import triplets_from_values

__all__ = [
    "triplets_from_embeddings",
    "triplets_from_labels",
    "triplets_from_links",
    "triplets_from_rankings",
    "triplets_from_ratings",
    "triplets_from_values",
]
