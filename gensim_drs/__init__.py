"""A drop-in for gensim's LdaModel that can learn from "a is more like b than like c".

Names load on first use, so that the command's help need not wait for gensim.
"""

from typing import TYPE_CHECKING

from guided_topics.core.imports import lazy_names

if TYPE_CHECKING:
    from .core.settings import PAPER_SETTINGS
    from .folder.drs_folder import open_folder
    from .folder.evaluate import evaluate_folder
    from .folder.from_file import fit_file, fit_texts
    from .lda.coherence import CoherenceModel
    from .lda.model import DrsLdaModel
    from .lda.multicore import LdaMulticore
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
    "CoherenceModel",
    "DrsLdaModel",
    "DrsState",
    "LdaMulticore",
    "evaluate_folder",
    "fit_file",
    "fit_texts",
    "open_folder",
    "suggest_triplets",
    "triplets_from_embeddings",
    "triplets_from_labels",
    "triplets_from_links",
    "triplets_from_rankings",
    "triplets_from_ratings",
    "triplets_from_values",
]
_MODULES = {
    "PAPER_SETTINGS": ".core.settings",
    "CoherenceModel": ".lda.coherence",
    "DrsLdaModel": ".lda.model",
    "DrsState": ".lda.state",
    "LdaMulticore": ".lda.multicore",
    "evaluate_folder": ".folder.evaluate",
    "fit_file": ".folder.from_file",
    "fit_texts": ".folder.from_file",
    "open_folder": ".folder.drs_folder",
    "suggest_triplets": ".triplets.suggest",
} | {name: ".triplets" for name in __all__ if name.startswith("triplets_from_")}

__getattr__, __dir__ = lazy_names(__name__, _MODULES)
