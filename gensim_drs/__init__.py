"""A drop-in for gensim's LdaModel that can learn from "a is more like b than like c"."""

from .builders import (
    triplets_from_embeddings,
    triplets_from_labels,
    triplets_from_links,
    triplets_from_rankings,
    triplets_from_ratings,
    triplets_from_values,
)
from .evaluate import evaluate_folder
from .folder import open_folder
from .from_file import fit_file
from .model import DrsLdaModel
from .settings import PAPER_SETTINGS
from .state import DrsState
from .suggest import suggest_triplets

__all__ = [
    "PAPER_SETTINGS",
    "DrsLdaModel",
    "DrsState",
    "evaluate_folder",
    "fit_file",
    "open_folder",
    "suggest_triplets",
    "triplets_from_embeddings",
    "triplets_from_labels",
    "triplets_from_links",
    "triplets_from_rankings",
    "triplets_from_ratings",
    "triplets_from_values",
]
