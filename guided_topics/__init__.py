"""What the gensim and spaCy plugins both stand on.

spaCy imports this package in every process that makes a pipeline, so nothing here may import
gensim, scikit-learn, onnxruntime or a plotting library when it loads.
"""

from typing import TYPE_CHECKING

from .core.imports import lazy_names

if TYPE_CHECKING:
    from .text.encoder import Encoder

__all__ = ["Encoder"]

__getattr__, __dir__ = lazy_names(__name__, {"Encoder": ".text.encoder"})
