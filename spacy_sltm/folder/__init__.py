"""A fit on disk: made from a file, evaluated and reported."""

from .codes.counts import LabelCounts
from .explanation import Explanation
from .held_out import Explained, Trial
from .predicted import Predicted
from .reviewing.suggestions import Suggestion
from .reviewing.updates import Update
from .sltm_folder import SltmFolder, open_folder

__all__ = ["SltmFolder", "open_folder"]

# Pickles then name only this path, and files can move.
SltmFolder.__module__ = Predicted.__module__ = Trial.__module__ = Explained.__module__ = __name__
Explanation.__module__ = Suggestion.__module__ = Update.__module__ = LabelCounts.__module__ = (
    __name__
)
