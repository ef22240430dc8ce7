"""A fit on disk: made from a file, evaluated and reported."""

from .drs_folder import DrsFolder, open_folder

__all__ = ["DrsFolder", "open_folder"]
