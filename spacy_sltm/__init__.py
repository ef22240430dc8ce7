"""Siamese labelled topic models: ``nlp.add_pipe("sltm")``, or `SltmModel` without a pipeline.

spaCy imports this package in every process that makes a pipeline, so nothing here may import
gensim, scikit-learn or a plotting library when it loads.
"""

from .component import SltmComponent
from .extensions import register_extensions
from .model import SltmModel

__all__ = ["SltmComponent", "SltmModel", "register_extensions"]

# Pickles then name only public paths, and files can move.
SltmComponent.__module__ = SltmModel.__module__ = __name__
