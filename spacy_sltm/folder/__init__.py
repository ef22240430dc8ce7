"""A fit on disk: made from a file, evaluated and reported."""

from .held_out import Explained, Trial
from .predicted import Predicted
from .sltm_folder import SltmFolder, open_folder

__all__ = ["SltmFolder", "open_folder"]

# Pickles then name only this path, and files can move.
SltmFolder.__module__ = Predicted.__module__ = Trial.__module__ = Explained.__module__ = __name__
