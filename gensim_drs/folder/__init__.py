"""A fit on disk: made from a file, evaluated and reported."""

from .asking import Outcome, Question
from .drs_folder import DrsFolder, open_folder
from .steering.record import Record, Topic

__all__ = ["DrsFolder", "Outcome", "Question", "Record", "Topic", "open_folder"]

# Pickles then name only this path, and files can move.
DrsFolder.__module__ = Outcome.__module__ = __name__
