"""A model of format 2 that was fitted with embeddings names this path in its pickle."""

from .centroids import Centroids as Meanings

__all__ = ["Meanings"]
