"""A fit on disk: made from a file, evaluated and reported."""

from .sltm_folder import SltmFolder, open_folder

__all__ = ["SltmFolder", "open_folder"]
