"""A fit on disk: made from a file, evaluated and reported."""

from .drs_folder import DrsFolder, open_folder

__all__ = ["DrsFolder", "open_folder"]

# Pickles then name only this path, and files can move.
DrsFolder.__module__ = __name__
