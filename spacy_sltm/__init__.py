"""Siamese labelled topic models: ``nlp.add_pipe("sltm")``, or `SltmModel` without a pipeline.

spaCy imports this package in every process that makes a pipeline, so nothing here may import
gensim, scikit-learn or a plotting library when it loads. Names load on first use, so that the
command's help need not wait for spaCy.
"""

import sys
from typing import TYPE_CHECKING

from guided_topics.core.imports import lazy_names

if TYPE_CHECKING:
    from .component.extensions import register_extensions
    from .component.pipe import SltmComponent
    from .core.model import SltmModel
    from .folder.evaluate import evaluate_folder
    from .folder.from_file import fit_file, fit_texts
    from .folder.sltm_folder import open_folder

__all__ = [
    "SltmComponent",
    "SltmModel",
    "evaluate_folder",
    "fit_file",
    "fit_texts",
    "open_folder",
    "register_extensions",
]
_MODULES = {
    "SltmComponent": ".component.pipe",
    "SltmModel": ".core.model",
    "evaluate_folder": ".folder.evaluate",
    "fit_file": ".folder.from_file",
    "fit_texts": ".folder.from_file",
    "open_folder": ".folder",
    "register_extensions": ".component.extensions",
}

__getattr__, __dir__ = lazy_names(__name__, _MODULES)

# A frozen program has no entry points, and registers the factories by importing this package.
if "spacy" in sys.modules:
    from . import component  # noqa: F401
