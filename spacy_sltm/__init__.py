"""Siamese labelled topic models: ``nlp.add_pipe("sltm")``, or `SltmModel` without a pipeline.

spaCy imports this package in every process that makes a pipeline, so nothing here may import
gensim, scikit-learn or a plotting library when it loads.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from guided_topics.core.moved import redirect_moved_modules

from .component import terms  # noqa: F401  (registers the factory that saved pipelines may name)
from .component.extensions import register_extensions
from .component.pipe import SltmComponent
from .core.model import SltmModel

if TYPE_CHECKING:
    from .folder.evaluate import evaluate_folder
    from .folder.from_file import fit_file
    from .folder.sltm_folder import open_folder

__all__ = [
    "SltmComponent",
    "SltmModel",
    "evaluate_folder",
    "fit_file",
    "open_folder",
    "register_extensions",
]
_ON_DEMAND = {
    "evaluate_folder": ".folder.evaluate",
    "fit_file": ".folder.from_file",
    "open_folder": ".folder",
}

# Pickles then name only public paths, and files can move.
SltmComponent.__module__ = SltmModel.__module__ = __name__
redirect_moved_modules(__name__)


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name], __name__), name)
