"""A drop-in for gensim's LdaModel that can learn from "a is more like b than like c"."""

from guided_topics.core.moved import redirect_moved_modules

from .core.settings import PAPER_SETTINGS
from .folder.drs_folder import open_folder
from .folder.evaluate import evaluate_folder
from .folder.from_file import fit_file
from .lda.model import DrsLdaModel
from .lda.state import DrsState
from .triplets import (
    triplets_from_embeddings,
    triplets_from_labels,
    triplets_from_links,
    triplets_from_rankings,
    triplets_from_ratings,
    triplets_from_values,
)
from .triplets.suggest import suggest_triplets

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

redirect_moved_modules(__name__)
