"""Whether the triplets may reshape the clusters, judged by how well they predict held-out ones.

Triplets that are noisy, or finer than topics can be, part documents that belong together. Those
that fail here still pull on their own documents in the rounds.
"""

import numpy as np

from guided_topics.kernels.arrays import Floats, Ids

from .space import Space
from .triplet_pairs import TripletPairs

# Triplets of which the texts alone bear out this share need no trial.
_BORNE_OUT = 0.87
_FOLDS, _MOST_TRIPLETS = 3, 30_000
# In standard errors.
_LEAST_GAIN = 1.5


def are_trusted(triplets: Ids, space: Space) -> bool:
    if not len(triplets):
        return False
    triplets = triplets[:: len(triplets) // _MOST_TRIPLETS + 1]
    if _hold(triplets, space.own_points).mean() >= _BORNE_OUT:
        return True
    unguided = _hold(triplets, space.points)
    if unguided.mean() >= _BORNE_OUT:
        return True
    # One anchor's triplets share their luck, so they are held out and counted together.
    anchors = np.unique(triplets[:, 0], return_inverse=True)[1]
    gains = -unguided
    for fold in range(_FOLDS):
        is_held_out = anchors % _FOLDS == fold
        if is_held_out.any() and not is_held_out.all():
            points = space.guided(TripletPairs(triplets[~is_held_out], len(space.points)))
            gains[is_held_out] += _hold(triplets[is_held_out], points)
    sums = np.bincount(anchors, gains)
    return bool(sums.sum() > _LEAST_GAIN * np.linalg.norm(sums))


def _hold(triplets: Ids, points: Floats) -> Floats:
    """1 for a triplet that holds among the points, and a half for a tie."""
    anchor, closer, farther = (points[rows] for rows in triplets.T)
    return (np.sign(np.einsum("ij,ij->i", anchor, closer - farther)) + 1) / 2
