"""What the gensim and spaCy plugins both stand on.

spaCy imports this package in every process that makes a pipeline, so nothing here may import
gensim, scikit-learn or a plotting library when it loads.
"""

from .core.moved import redirect_moved_modules

__all__: list[str] = []

redirect_moved_modules(__name__)
