"""The pages of `gensim-drs serve`: a thin layer over the folder's methods."""

from . import editing, questions  # noqa: F401  They add their routes.
from .browsing import pages

__all__ = ["pages"]
