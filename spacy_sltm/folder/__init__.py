"""A fit on disk: made from a file, evaluated and reported."""

from .folder import SltmFolder, open_folder

__all__ = ["SltmFolder", "open_folder"]
